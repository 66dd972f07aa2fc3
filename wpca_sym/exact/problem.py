"""One set of parameters in SymPy terms, which keeps the name of its weighting."""

from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple, Self

import sympy
from sympy import Expr, Symbol

from wpca_sym._algebra.conversion import to_sympy
from wpca_sym._support.scalars import describe
from wpca_sym.cases import Case, single_case
from wpca_sym.model import Model
from wpca_sym.results import OUTPUTS
from wpca_sym.weights import relative_weights

THRESHOLD_OUTPUTS = ("critical_signal_variance", "bulk_edge")
ALL_OUTPUTS = (*OUTPUTS, *THRESHOLD_OUTPUTS)
RECOVERIES = ("component_recovery", "score_recovery")
NOISE_OUTPUTS = ("alpha", *THRESHOLD_OUTPUTS)
"""The outputs that come from α alone."""

MAX_POLES = 100
"""Exact work takes at most this many distinct poles, so A's polynomial has degree at most 200."""
MAX_ENTRY_NODES = 1000


class Level(NamedTuple):
    """The groups that share a pole, with their Σ p and their Σ p w."""

    pole: Expr
    proportion: Expr
    weight: Expr


class Problem(NamedTuple):
    """Unlike a `Case`, it follows its weighting when a substitution empties a group or removes its noise."""

    samples_per_dimension: Expr
    proportions: tuple[Expr, ...]
    noise_variances: tuple[Expr, ...]
    signal_variance: Expr
    weights: str | tuple[Expr, ...]

    @classmethod
    def of(cls, case: Case, weights: Any) -> Self:
        """The case that `cases.split` made from this `weights` argument."""
        if len(case.proportions) > MAX_POLES:
            raise ValueError(
                f"closed forms and derivatives take at most {MAX_POLES} groups, "
                f"not {len(case.proportions):,}; wpca_sym.precise and wpca_sym.fast take any number"
            )
        problem = cls._make([*case[:4], weights if isinstance(weights, str) else case.weights]).map(to_sympy)
        if any(map(is_long, problem.entries())):
            raise ValueError(
                f"an entry of the model has more than {MAX_ENTRY_NODES:,} operations and operands, which is "
                "the limit; use a symbol for it, and substitute afterwards"
            )
        return problem

    def map(self, change: Callable[[Any], Any]) -> Self:
        """The problem with `change` applied to each entry."""
        return type(self)(
            change(self.samples_per_dimension),
            tuple(map(change, self.proportions)),
            tuple(map(change, self.noise_variances)),
            change(self.signal_variance),
            self.weights if isinstance(self.weights, str) else tuple(map(change, self.weights)),
        )

    def replaced(self, values: dict[Any, Any]) -> Self:
        return self.map(lambda entry: to_sympy(entry.xreplace(values)))

    def entries(self) -> list[Expr]:
        weights = () if isinstance(self.weights, str) else self.weights
        return [
            self.samples_per_dimension,
            *self.proportions,
            *self.noise_variances,
            self.signal_variance,
            *weights,
        ]

    def symbols(self) -> tuple[Symbol, ...]:
        """In order of first appearance, and by name within one entry."""
        found = (symbol for entry in self.entries() for symbol in sympy.ordered(_symbols_in(entry)))
        return tuple(dict.fromkeys(found))

    def case(self) -> Case:
        c, proportions, variances, signal, weights = self
        named = isinstance(weights, str)
        used = relative_weights(str(weights), proportions, variances, signal) if named else weights
        entries = (c, list(proportions), list(variances), signal, list(map(to_sympy, used)))
        return Case(*entries, normalise=named, optimal=weights == "optimal")

    def checked_case(self) -> Case:
        """The case, or the error that `Model` gives for these values."""
        parameters = self._asdict()
        weights = parameters.pop("weights")
        return single_case(Model(**parameters), weights)

    def levels(self) -> list[Level]:
        """The non-empty groups with weight, merged where their poles have the same form."""
        merged: dict[Expr, list[Level]] = {}
        for p, v, w in self.case().weighted_groups():
            merged.setdefault(sympy.factor_terms(w * v), []).append(Level(w * v, p, p * w))
        return [
            Level(
                groups[0].pole,
                sympy.Add(*(group.proportion for group in groups)),
                sympy.Add(*(group.weight for group in groups)),
            )
            for groups in merged.values()
        ]

    def relevant_to(self, output: str) -> Self:
        """The problem with 1 in place of each entry on which the output cannot depend."""
        one, problem = sympy.S.One, self
        if output == "critical_signal_variance" or (output in NOISE_OUTPUTS and self.weights != "optimal"):
            problem = problem._replace(signal_variance=one)
        weights = [one] * len(self.proportions) if isinstance(self.weights, str) else self.weights
        groups = zip(self.proportions, self.noise_variances, weights, strict=True)
        return problem._replace(noise_variances=tuple(one if 0 in (p, w) else v for p, v, w in groups))


def check_output(output: str) -> None:
    if output not in ALL_OUTPUTS:
        raise ValueError(f"output: {describe(output)} is not one of {', '.join(ALL_OUTPUTS)}")


def _symbols_in(entry: Expr) -> set[Symbol]:
    """An indexed symbol such as v[1] counts as one, without its base."""
    if isinstance(entry, Symbol | sympy.Indexed):
        return {entry}
    return entry.free_symbols & set().union(*map(_symbols_in, entry.args))


def is_long(expression: Expr) -> bool:
    return any(True for _ in islice(sympy.preorder_traversal(expression), MAX_ENTRY_NODES, None))
