"""Sums over groups as expectations, for a quantity that follows a `sympy.stats` distribution.

SymPy's own integration hangs on many of these means, and drops the conditions of others. So a summand is
split into powers and partial fractions, whose means are known for the usual families.
"""

from collections.abc import Callable, Iterator, Mapping

import sympy
from sympy import Dummy, Expr, Piecewise, oo
from sympy.logic.boolalg import Boolean

from wpca_sym._algebra.conversion import exact_floats
from wpca_sym._support.scalars import describe
from wpca_sym.exact.identities.sums import GroupSum, GroupSymbol, read_expression, read_summed

_X = Dummy("x", positive=True)

_Provided = tuple[Expr, Boolean | bool]
"""A mean, and the condition on which it exists."""

# The shape and the scale, from each family's own parameters.
_AS_GAMMA: dict[str, Callable[..., tuple[Expr, Expr]]] = {
    "Gamma": lambda shape, scale: (shape, scale),
    "Exponential": lambda rate: (sympy.S.One, 1 / rate),
    "ChiSquared": lambda degrees: (degrees / 2, sympy.S(2)),
}
# The mean of the j-th power.
_POWER_MEANS: dict[str, Callable[..., _Provided]] = {
    "LogNormal": lambda j, mean, deviation: (sympy.exp(j * mean + (j * deviation) ** 2 / 2), True),
    "GammaInverse": lambda j, shape, scale: (scale**j * sympy.rf(shape, -j), j < shape),
    "Pareto": lambda j, least, index: (least**j * index / (index - j), j < index),
    "Beta": lambda j, first, second: (sympy.rf(first, j) / sympy.rf(first + second, j), first + j > 0),
    "Weibull": lambda j, scale, shape: (scale**j * sympy.gamma(1 + j / shape), shape + j > 0),
}


def expect_sums(expression: Expr, values: Mapping[sympy.Symbol, Expr]) -> Expr:
    """The expression with each Σ p f as the expectation of f.

    Where a mean exists only for some values of the symbols, it is a `Piecewise` that says which. One without
    a known closed form stays an `Integral`, which `evalf` or `doit` may settle.

    Args:
        expression: its sums have one group symbol besides those in `values`, which is the proportion p.
        values: each other group symbol, as an expression in one non-negative `sympy.stats` variable.

    >>> from sympy.stats import Uniform
    >>> from wpca_sym.exact import per_group
    >>> p, v = per_group("p v", positive=True)
    >>> expect_sums(1 / GroupSum(p / v), {v: Uniform("V", 1, 4)})
    3/log(4)
    """
    expression = read_summed(expression, values, "values")
    values = {symbol: read_expression(value, f"the value of {symbol}") for symbol, value in values.items()}
    variable = random_variable(sympy.Tuple(*values.values()), "values")
    others = sorted(expression.atoms(GroupSymbol) - set(values), key=str)
    if len(others) > 1:
        raise ValueError(f"values must give all but one of {', '.join(map(str, others))}: the proportion")
    values = {symbol: exact_floats(value.xreplace({variable: _X})) for symbol, value in values.items()}

    def mean(summand: Expr) -> Expr:
        function = sympy.factor_terms(summand / others[0]) if others else summand
        if not others or function.has(others[0]):
            raise ValueError(
                f"{describe(GroupSum(summand))} is no mean: its terms are not a proportion times f"
            )
        result = _mean(exact_floats(function.xreplace(values)), variable)
        if result.has(sympy.nan, sympy.zoo) or result.is_infinite:
            raise ValueError(f"{describe(function)} has no finite mean under this distribution")
        return result

    return expression.replace(GroupSum, mean)


def random_variable(expression: sympy.Basic, name: str) -> Expr:
    """The one `sympy.stats` variable in the expression."""
    from sympy.stats.rv import RandomSymbol

    if len(variables := expression.atoms(RandomSymbol)) != 1:
        raise ValueError(
            f"{name} needs one sympy.stats variable, such as Uniform('V', 1, 4), not {len(variables)}"
        )
    (variable,) = variables
    if support(variable)[0].is_extended_negative:
        raise ValueError(f"{name}: {variable} can be negative; use one that cannot, and shift it if need be")
    return variable


def support(variable: Expr) -> tuple[Expr, Expr]:
    """The least and the greatest value."""
    values = variable.pspace.distribution.set
    values = values if isinstance(values, sympy.Set) else sympy.FiniteSet(*values)
    return exact_floats(values.inf), exact_floats(values.sup)


def _mean(function: Expr, variable: Expr) -> Expr:
    """It is NaN if it does not exist."""
    if not variable.pspace.is_Continuous:
        return exact_floats(sympy.stats.E(function.xreplace({_X: variable})))
    law, (low, high) = variable.pspace.distribution, support(variable)
    law = law.func(*map(exact_floats, law.args))
    density = law.pdf(_X)
    if isinstance(density, Piecewise) and [piece.expr for piece in density.args[1:]] == [0]:
        density = density.args[0].expr
    is_elementary = high != oo and density.is_polynomial(_X)
    means, conditions = [], []
    for factor, term in _terms(function * density if is_elementary else function):
        known = _integral(term, low, high) if is_elementary else _known_mean(term, law)
        if known:
            means.append(factor * known[0])
            conditions.append(known[1])
        else:
            means.append(factor * sympy.Integral(term if is_elementary else term * density, (_X, low, high)))
    return Piecewise((sympy.factor_terms(sympy.Add(*means)), sympy.And(*conditions)))


def _terms(function: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Constant factors, each with a power of x, a power of x − pole, or a part that is neither."""
    # `apart` takes only rational coefficients, and an inner mean may hold anything.
    atoms = function.atoms(sympy.Function, sympy.Integral, sympy.NumberSymbol, sympy.Pow)
    names = {x: Dummy() for x in atoms if not x.has(_X) and not (x.is_Pow and x.exp.is_Integer)}
    function, values = function.xreplace(names), {name: x for x, name in names.items()}
    split = sympy.apart(function, _X) if function.is_rational_function(_X) else sympy.expand(function)
    for part in sympy.Add.make_args(split):
        factor, term = sympy.powsimp(part).xreplace(values).as_independent(_X, as_Add=False)
        base, exponent = term.as_base_exp()
        if base.is_Add and exponent.is_Integer and not base.diff(_X).has(_X):
            slope = base.diff(_X)
            factor, term = factor * slope**exponent, (_X + sympy.cancel(base.subs(_X, 0) / slope)) ** exponent
        yield factor, term


def _as_power(term: Expr) -> tuple[Expr, Expr] | None:
    """The shift and the exponent, if the term is x to any power or x + shift to a whole one."""
    base, exponent = (_X, sympy.S.Zero) if term == 1 else term.as_base_exp()
    is_power = base == _X and not exponent.has(_X)
    return (base - _X, exponent) if is_power or (exponent.is_Integer and not (base - _X).has(_X)) else None


def _integral(term: Expr, low: Expr, high: Expr) -> _Provided | None:
    if (power := _as_power(term)) is None:
        return None
    shift, order = power[0], power[1] + 1
    start, end = (sympy.factor(x + shift) for x in (low, high))
    if start == 0:
        return end**order / order, order > 0
    integral = Piecewise(
        (sympy.log(end / start), sympy.Eq(order, 0)), ((end**order - start**order) / order, True)
    )
    avoids_pole = (start > 0) | (end < 0) if shift != 0 else True
    return integral, avoids_pole


def _known_mean(term: Expr, law: sympy.Basic) -> _Provided | None:
    if (power := _as_power(term)) is None:
        return None
    (shift, j), family = power, type(law).__name__.removesuffix("Distribution")
    if j == 0:
        return sympy.S.One, True
    if family in _AS_GAMMA:
        shape, scale = _AS_GAMMA[family](*law.args)
        if shift == 0:
            return scale**j * sympy.rf(shape, j), shape + j > 0
        # E 1/(x + q) is an exponential integral, and higher powers are its derivatives in q.
        q = Dummy(positive=True)
        first = sympy.exp(q / scale) * sympy.expint(shape, q / scale) / scale
        mean = first.diff(q, -j - 1) * (-1) ** (-j - 1) / sympy.factorial(-j - 1)
        return mean.subs(q, shift), sympy.factor(shift) > 0
    return _POWER_MEANS[family](j, *law.args) if family in _POWER_MEANS and shift == 0 else None
