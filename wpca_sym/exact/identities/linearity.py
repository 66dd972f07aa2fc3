"""The equations that hold between sums because they hold between the summands, term by term.

For example p/(1 + v) + p v/(1 + v) = p, so the three sums obey the same equation. Over a common denominator
each summand is a vector, with a coordinate for each monomial in the group symbols. Gaussian elimination finds
the linear dependencies between those vectors, and makes the same row operations on the sums.
"""

from collections.abc import Iterator, Sequence
from operator import itemgetter, sub

from wpca_sym._algebra.rational_functions import (
    Field,
    Polynomial,
    Ratio,
    Rule,
    collect,
    multiply,
    over_one_denominator,
)
from wpca_sym.exact.identities.elimination import Branch, apply_rules
from wpca_sym.exact.identities.sums import varying_indices


def equations_between_sums(
    field: Field, sums: Sequence[Polynomial], summands: Sequence[Ratio], known: Branch
) -> Iterator[Polynomial]:
    """Each Σ kᵢ sumᵢ whose Σ kᵢ summandᵢ vanishes in every group. The kᵢ are the same in all groups."""
    varying = varying_indices(field)
    rules, multiples = _termwise_rules(known, varying)
    numerators, _ = over_one_denominator(summands)
    numerators, _ = over_one_denominator([apply_rules(rules, Ratio(each)) for each in numerators])
    rows = list(zip(numerators, sums, strict=True))
    yield from _dependencies(rows, varying, [])
    # Subtracting these can scale a row by zero, so the plain dependencies are needed as well.
    if multiples:
        yield from _dependencies(rows, varying, multiples)


def _dependencies(
    rows: list[tuple[Polynomial, Polynomial]], varying: set[int], zeros: list[Polynomial]
) -> Iterator[Polynomial]:
    """Gaussian elimination without fractions. A row is a summand and its sum, and `zeros` vanish termwise."""
    pivots: dict[tuple[int, ...], tuple[Polynomial, Polynomial, Polynomial]] = {}
    leading = [(*max(collect(zero, varying).items(), key=itemgetter(0)), zero) for zero in zeros]
    for numerator, total in rows:
        while terms := collect(numerator, varying):
            monomial = max(terms)
            for exponents, lead, zero in leading:
                shift = tuple(map(sub, monomial, exponents))
                if monomial not in pivots and min(shift) >= 0:  # a multiple of the zero has this lead
                    pivots[monomial] = lead, zero * zero.context().term(exp_vec=shift), zero * 0
            if monomial not in pivots:
                pivots[monomial] = terms[monomial], numerator, total
                break
            lead, pivot_numerator, pivot_total = pivots[monomial]
            ratio = Ratio(terms[monomial], lead)
            numerator = multiply(ratio.denominator, numerator) - multiply(ratio.numerator, pivot_numerator)
            total = multiply(ratio.denominator, total) - multiply(ratio.numerator, pivot_total)
        else:
            yield total


def _termwise_rules(known: Branch, varying: set[int]) -> tuple[list[Rule], list[Polynomial]]:
    """The equations as rules that are safe in every group, and those that can only be subtracted.

    Branching is no option here, because each group may take another branch.
    """
    rules: list[Rule] = []
    multiples = []
    for equation in known.equations:
        equation = apply_rules(rules, Ratio(equation)).numerator
        if variables := {index for index, degree in enumerate(equation.degrees()) if degree > 0}:
            rule, safe = known.best_rule([equation], variables & varying or variables)
            if safe:
                rules.append(rule)
            elif variables & varying:
                multiples.append(equation)
    return rules, multiples
