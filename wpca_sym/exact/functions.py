"""A, B and C as SymPy rational functions, and the polynomials that A and B reduce to."""

import math
from typing import Any, NamedTuple

import sympy
from sympy import Expr, Float, Poly, Symbol

from wpca_sym import formulas
from wpca_sym.cases import Case, single_case
from wpca_sym.exact.real_root import X
from wpca_sym.exact.ties import roots_coincide
from wpca_sym.model import Model
from wpca_sym.scalars import as_exact, is_symbolic, read_scalar

MAX_DIGITS = 150_000
"""In the poles and signal masses together. With more poles it falls, as their number's square root."""
MAX_POLES = 100
"""Exact work takes at most this many distinct poles, so A's polynomial has degree at most 200."""
MAX_EXPANSION = 700
"""A bound on poles² × symbols, counting the poles with symbols, for an expanded polynomial."""


class RationalFunctions(NamedTuple):
    """The theory's three functions of x."""

    A: Expr
    B: Expr
    C: Expr


class Polynomials(NamedTuple):
    """The monic numerators of A and B in lowest terms. Their largest real roots are α and β."""

    A: Poly
    B: Poly


def rational_functions(model: Model, weights: Any, x: Symbol = X) -> RationalFunctions:
    """A, B and C as sums of partial fractions in `x`, with equal poles merged."""
    terms = _terms_free_of(x, model, weights)
    distances = [x - term.pole for term in terms]
    return RationalFunctions(
        *(function(terms, distances) for function in (formulas.A, formulas.B, formulas.C))
    )


def polynomials(model: Model, weights: Any, x: Symbol = X) -> Polynomials:
    """The polynomials in `x` that have the same roots as A and B."""
    return numerators(_terms_free_of(x, model, weights), x)


def to_sympy(number: Any) -> Expr:
    """A number of a Case, which is never text."""
    return sympy.sympify(number, strict=True)


def exact_floats(expression: Any) -> Any:
    """The expression with each float read as `Model` reads it: a float64 as the decimal it prints as."""
    return expression.xreplace(
        {
            number: sympy.sign(number) * to_sympy(as_exact(read_scalar(abs(number))))
            for number in expression.atoms(Float)
        }
    )


def weight_scale(case: Case) -> Expr:
    """What the case's weights, α, β and the eigenvalue must be multiplied by."""
    return 1 / to_sympy(sum(p * w for p, _, w in case.weighted_groups())) if case.normalise else sympy.S.One


def merged_terms(case: Case) -> list[formulas.Term]:
    """One term for each distinct pole."""
    by_pole: dict[Expr, list[formulas.Term]] = {}
    for term in case.terms(to_sympy):
        by_pole.setdefault(term.pole, []).append(term)
        if len(by_pole) > MAX_POLES:
            raise ValueError(
                f"exact arithmetic takes at most {MAX_POLES} groups with distinct weight × noise variance; "
                "wpca_sym.precise and wpca_sym.fast take any number"
            )
    return [
        formulas.Term(pole, *(sympy.Add(*masses) for masses in list(zip(*terms, strict=True))[1:]))
        for pole, terms in by_pole.items()
    ]


def rational_terms(case: Case) -> list[formulas.Term]:
    """The merged terms of a rational case, if they are short enough to solve within about a minute."""
    terms = merged_terms(case)
    numbers = (number for term in terms for number in (term.pole, term.signal_mass))
    digits = sum(number.p.bit_length() + number.q.bit_length() for number in numbers) * 3 // 10
    if digits > (limit := round(MAX_DIGITS / math.sqrt(len(terms)))):
        raise ValueError(
            f"this model's fractions have about {digits:,} digits in all, and the size limit for exact "
            f"results with its groups is {limit:,}; use shorter numbers, or wpca_sym.precise"
        )
    return terms


def numerators(terms: list[formulas.Term], x: Symbol = X) -> Polynomials:
    poles = [term.pole for term in terms]
    return Polynomials(
        numerator([term.edge_mass for term in terms], poles, 2, x),
        numerator([term.signal_mass for term in terms], poles, 1, x),
    )


def numerator(masses: list[Expr], poles: list[Expr], power: int, x: Symbol) -> Poly:
    """Of 1 − Σ mass/(x − pole)^power. Poles that differ only in form merge here, in the domain."""
    _check_expansion(poles)
    numbers = [*masses, *poles]
    # SymPy finds no number field for a RealRoot.
    extension = not any(number.has(sympy.CRootOf) for number in numbers)
    domain, _ = sympy.construct_domain(numbers, field=True, extension=extension or None)
    merged: dict[Poly, Poly] = {}
    for mass, pole in zip(masses, poles, strict=True):
        if mass != 0:
            distance = Poly([1, -pole], x, domain=domain)
            merged[distance] = Poly([mass], x, domain=domain) + merged.get(distance, 0)
    top = bottom = Poly(1, x, domain=domain)
    for distance, mass in merged.items():
        top, bottom = top * distance**power - mass * bottom, bottom * distance**power
    return top


def is_tie(case: Case) -> bool:
    """Whether α = β exactly, for a case in numbers with a positive signal."""
    return roots_coincide(merged_terms(case))


def _check_expansion(poles: list[Expr]) -> None:
    symbolic = list(filter(is_symbolic, poles))
    symbols = set().union(*(pole.free_symbols for pole in symbolic))
    # Every step on fractions needs a greatest common divisor.
    limit = MAX_EXPANSION // (28 if any(is_symbolic(sympy.denom(pole)) for pole in symbolic) else 1)
    if len(symbolic) ** 2 * len(symbols) > limit:
        raise ValueError(
            f"{len(symbolic)} poles in {len(symbols)} symbols are too many to expand: the limit on "
            f"poles² × symbols is {limit}; exact.rational_functions and exact.closed_form take more"
        )


def _terms_free_of(x: Symbol, model: Model, weights: Any) -> list[formulas.Term]:
    case = single_case(model, weights)
    scale = weight_scale(case)
    terms = merged_terms(case._replace(weights=[scale * weight for weight in case.weights], normalise=False))
    if any(symbol.name == x.name for term in terms for number in term for symbol in number.free_symbols):
        raise ValueError(f"x: the model already has a symbol named {x}; pass another symbol as x")
    return terms
