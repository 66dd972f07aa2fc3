"""A, B and C as SymPy rational functions, and the polynomials that A and B reduce to."""

from typing import Any, NamedTuple

import sympy
from sympy import Expr, Poly, Symbol

from wpca_sym import formulas
from wpca_sym.cases import Case, single_case
from wpca_sym.model import Model

X = Symbol("x")
MAX_POLES = 100
"""Exact work takes at most this many distinct poles, so A's polynomial has degree at most 200."""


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


def numerators(terms: list[formulas.Term], x: Symbol = X) -> Polynomials:
    domain, _ = sympy.construct_domain(
        [number for term in terms for number in term], field=True, extension=True
    )

    def numerator(fractions: list[tuple[Expr, Expr]], power: int) -> Poly:
        """Of 1 − Σ mass/(x − pole)^power. Poles that differ only in form merge here, in the domain."""
        masses: dict[Poly, Poly] = {}
        for mass, pole in fractions:
            if mass != 0:
                distance = Poly([1, -pole], x, domain=domain)
                masses[distance] = Poly([mass], x, domain=domain) + masses.get(distance, 0)
        top = bottom = Poly(1, x, domain=domain)
        for distance, mass in masses.items():
            top, bottom = top * distance**power - mass * bottom, bottom * distance**power
        return top

    return Polynomials(
        numerator([(term.edge_mass, term.pole) for term in terms], 2),
        numerator([(term.signal_mass, term.pole) for term in terms], 1),
    )


def is_tie(case: Case) -> bool:
    """Whether α = β exactly, for a case in numbers with a positive signal.

    B's roots are real and simple, and β is the only one right of the largest pole. So a monic divisor of
    B's numerator is negative at that pole exactly when β is among its roots.
    """
    terms = merged_terms(case)
    A, B = numerators(terms)
    return bool(A.gcd(B).monic().eval(max(term.pole for term in terms)) < 0)


def _terms_free_of(x: Symbol, model: Model, weights: Any) -> list[formulas.Term]:
    case = single_case(model, weights)
    scale = weight_scale(case)
    terms = merged_terms(case._replace(weights=[scale * weight for weight in case.weights], normalise=False))
    if any(symbol.name == x.name for term in terms for number in term for symbol in number.free_symbols):
        raise ValueError(f"x: the model already has a symbol named {x}; pass another symbol as x")
    return terms
