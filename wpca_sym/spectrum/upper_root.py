"""Prove where the root of x C(x) = target lies, in complex balls.

`descent` supplies a guess. With the slope A(guess) held fixed, Newton's map is x − (x C(x) − target)/slope.
If its derivative stays under 1/2 on the disc of twice the first step, it maps that disc into itself, so the
disc holds exactly one root. Near the real line one more test tells the wanted root from the others.
"""

from collections.abc import Sequence

import numpy as np
from flint import acb, arb, ctx

from wpca_sym import formulas
from wpca_sym.cases import object_array
from wpca_sym.spectrum.descent import descend
from wpca_sym.spectrum.equations import terms_of

_UNSETTLED = acb(arb.nan(), arb.nan())


def enclose_root(sizes: Sequence[arb], poles: Sequence[arb], target: acb) -> acb:
    """The root of x C(x) = target, on or above the real line, or NaN if the precision is too low.

    Its imaginary part is exactly 0 if it is proved to be real.
    """
    terms = terms_of(sizes, poles)

    def function(x: acb) -> tuple[acb, acb]:
        point = formulas.Point(x, terms, 1)
        return x * point.C, point.A

    guesses = descend(
        np.frompyfunc(function, 1, 2),
        object_array([target.mid()]),
        noise_mass=arb(sum(term.noise_mass for term in terms)).mid(),
        radius=arb(sum(term.edge_mass for term in terms)).sqrt().mid(),
        tolerance=arb(2) ** -ctx.prec,
        i=acb(0, 1),
        imaginary=np.frompyfunc(lambda x: x.imag, 1, 1),
        midpoints=np.frompyfunc(acb.mid, 1, 1),
    )
    guess = guesses[0].mid()
    value, slope = function(guess)
    radius = 2 * ((value - target) / slope).abs_upper()
    region = guess + acb(arb(0, radius), arb(0, radius))
    # Newton's map with a fixed slope then contracts the disc of that radius into itself.
    if not 2 * abs(1 - function(region)[1] / slope) < 1:
        return _UNSETTLED
    if region.imag > 0:
        return region
    # Im x C(x) is Im x times this, so its sign tells the root from all the others.
    if not formulas.A(terms, [abs(region - pole) for pole in poles]) > 0:
        return _UNSETTLED
    return acb(region.real) if target.imag.is_zero() else region
