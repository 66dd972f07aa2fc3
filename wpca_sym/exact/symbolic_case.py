"""A case whose entries are SymPy expressions, which follows its weighting through any substitution."""

from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Self

import sympy
from sympy import Expr, Symbol, Tuple
from sympy.core.symbol import Str

from wpca_sym import formulas
from wpca_sym._algebra.conversion import Importable, as_import, to_sympy
from wpca_sym._algebra.poles import merge_poles
from wpca_sym.cases import Case
from wpca_sym.model import PARAMETERS, Model
from wpca_sym.results import ALL_OUTPUTS
from wpca_sym.weights import NAMED, Given, OfVariance, Weighting, read_weights

MAX_POLES = 100
"""Exact work takes at most this many distinct poles, so A's polynomial has degree at most 200."""
MAX_ENTRY_NODES = 1000


class Level(NamedTuple):
    """The groups that share a pole, with their Σ p and their Σ p w."""

    pole: Expr
    proportion: Expr
    weight: Expr

    def term(self, samples_per_dimension: Any, signal_variance: Any) -> formulas.Term:
        """As `formulas.term` gives it for each of its groups, summed."""
        noise_mass = samples_per_dimension * self.proportion * self.pole
        signal_mass = samples_per_dimension * signal_variance * self.weight
        return formulas.Term(self.pole, noise_mass * self.pole, signal_mass, noise_mass)


class Name(Str):
    """`factor` rebuilds every argument from its own arguments, which a plain `Str` does not survive."""

    def func(self) -> "Name":
        return self

    def _sympyrepr(self, printer: Any) -> str:
        return as_import(Name, repr(self.name))


class Entries(Importable, sympy.Basic):
    """As an atom they are closed to `cse`, which would pull out a derivative's step or a bound variable."""

    is_Atom = True


class SymbolicCase(Case):
    @classmethod
    def of(cls, case: Case) -> Self:
        if len(case.proportions) > MAX_POLES:
            raise ValueError(
                f"closed forms and derivatives take at most {MAX_POLES} groups, "
                f"not {len(case.proportions):,}; wpca_sym.precise and wpca_sym.fast take any number"
            )
        weighting = case.weighting
        if isinstance(weighting, OfVariance):
            weighting = weighting.in_symbols(case.noise_variances)
        symbolic = cls(**{name: getattr(case, name) for name in PARAMETERS}, weighting=weighting).map(
            to_sympy
        )
        if any(map(is_long, symbolic.entries())):
            raise ValueError(
                f"an entry of the model has more than {MAX_ENTRY_NODES:,} operations and operands, which is "
                "the limit; use a symbol for it, and substitute afterwards"
            )
        return symbolic

    @classmethod
    def from_tuple(cls, parameters: Tuple) -> Self:
        c, proportions, variances, signal, weights = parameters[0].args
        weighting: Weighting = Given(weights.args)
        if not isinstance(weights, Tuple):
            weighting = NAMED[weights.name] if isinstance(weights, Str) else OfVariance(weights)
        return cls(c, proportions.args, variances.args, signal, weighting)

    def as_tuple(self) -> Tuple:
        """As an argument of a SymPy expression, in which SymPy can substitute."""
        weighting = self.weighting
        weights = self.given_weights or getattr(weighting, "function", None) or Name(weighting.name)
        entries = Entries(*Tuple(*(getattr(self, name) for name in PARAMETERS), weights))
        # `cse` must still see the symbols, or it could give their names to its own.
        return Tuple(entries, *sympy.ordered(entries.atoms(Symbol) & entries.free_symbols))

    @cached_property
    def weights(self) -> list[Expr]:
        entries = self.proportions, self.noise_variances, self.signal_variance
        return list(map(to_sympy, self.weighting.in_exact_numbers(*entries)))

    @property
    def given_weights(self) -> tuple[Expr, ...]:
        return self.weighting.values if isinstance(self.weighting, Given) else ()

    def map(self, change: Callable[[Any], Any]) -> Self:
        """The case with `change` applied to each entry."""
        weighting = self.weighting
        if isinstance(weighting, OfVariance):
            weighting = OfVariance(change(weighting.function))
        return type(self)(
            change(self.samples_per_dimension),
            tuple(map(change, self.proportions)),
            tuple(map(change, self.noise_variances)),
            change(self.signal_variance),
            Given(tuple(map(change, self.given_weights))) if self.given_weights else weighting,
        )

    def replaced(self, values: dict[Any, Any]) -> Self:
        return self.map(lambda entry: to_sympy(entry.xreplace(values)))

    def entries(self) -> list[Expr]:
        entries = [self.samples_per_dimension, *self.proportions, *self.noise_variances, self.signal_variance]
        if isinstance(self.weighting, OfVariance):
            return [*entries, *(weight for weight in self.weights if not weight.is_Rational)]
        return [*entries, *self.given_weights]

    def positive(self) -> tuple[Expr, ...]:
        """The entries with symbols, which its formulas take to be positive."""
        return tuple(dict.fromkeys(entry for entry in self.entries() if entry.free_symbols))

    def symbols(self) -> tuple[Symbol, ...]:
        """In order of first appearance, and by name within one entry."""
        found = (symbol for entry in self.entries() for symbol in sympy.ordered(_symbols_in(entry)))
        return tuple(dict.fromkeys(found))

    def check(self) -> None:
        """Raise the error that `Model` and the engines give for these values, if any."""
        model = Model(**{name: getattr(self, name) for name in PARAMETERS})
        read_weights(model, self.given_weights or self.weighting)

    def levels(self) -> list[Level]:
        """The non-empty groups with weight, merged where their poles have the same form."""
        groups = ((_product(w, v), p, _product(p, w)) for p, v, w in self.weighted_groups())
        return list(map(Level._make, merge_poles(groups, sympy.factor_terms)))

    def relevant_to(self, output: str) -> Self:
        """The case with 1 in place of each entry on which the output cannot depend."""
        one, signal = sympy.S.One, self.signal_variance
        if ALL_OUTPUTS[output].is_of_noise:
            follows = self.weighting.follows_signal and output != "critical_signal_variance"
            signal = signal if follows else one
        weights = self.given_weights or [one] * len(self.proportions)
        groups = zip(self.proportions, self.noise_variances, weights, strict=True)
        variances = tuple(one if 0 in (p, w) else v for p, v, w in groups)
        return self.replace(noise_variances=variances, signal_variance=signal)


def _product(first: Expr, second: Expr) -> Expr:
    """With v v⁻ᵏ as one power, which SymPy forms by itself only for numeric exponents."""
    product = first * second
    has_free_exponent = any(power.exp.free_symbols for power in product.atoms(sympy.Pow))
    return sympy.powsimp(product, combine="exp") if has_free_exponent else product


def _symbols_in(entry: Expr) -> set[Symbol]:
    """An indexed symbol such as v[1] counts as one, without its base."""
    if isinstance(entry, Symbol | sympy.Indexed):
        return {entry}
    return entry.free_symbols & set().union(*map(_symbols_in, entry.args))


def is_long(expression: Expr) -> bool:
    return any(True for _ in islice(sympy.preorder_traversal(expression), MAX_ENTRY_NODES, None))
