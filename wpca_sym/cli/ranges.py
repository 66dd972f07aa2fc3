"""`wpca-sym predict` with ranges such as 3..5: proven bounds on each weighting's results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from sympy import Expr, Rational, Symbol

from wpca_sym import exact
from wpca_sym._support.scalars import describe, read_scalar
from wpca_sym.bounds.extremes import extremes
from wpca_sym.cli import options
from wpca_sym.cli.output import Record, progress, respond, table
from wpca_sym.model import Model
from wpca_sym.precise.enclosure import Enclosure

_TITLES = {"component_recovery": "recovery", "score_recovery": "score recovery", "eigenvalue": "eigenvalue"}
_DIGITS, _MAX_DIGITS = 4, 15
_SECONDS_FOR_A_RESULT = 10


class Range(NamedTuple):
    low: Rational
    high: Rational


class _Symbols(dict[Symbol, Range]):
    """The range of each symbol that stands for an input."""

    def entry(self, name: str, ends: Range) -> Expr:
        if ends.low == ends.high:
            return ends.low
        self[Symbol(name)] = ends
        return Symbol(name)

    def entries(self, name: str, ranges: Sequence[Range]) -> list[Expr]:
        return [self.entry(f"{name} {number}", ends) for number, ends in enumerate(ranges, start=1)]


@dataclass(frozen=True)
class _Inputs:
    samples_per_dimension: Range
    proportions: list[Range]
    noise_variances: list[Range]
    signal_variance: Range


def predict(
    samples_per_dimension: str,
    proportions: str,
    noise_variances: str,
    signal_variance: str,
    weights: list[str] | None,
    digits: int | None,
    as_json: bool,
) -> None:
    digits = _DIGITS if digits is None else digits
    if not 1 <= digits <= _MAX_DIGITS:
        raise ValueError(f"digits: with ranges there can be 1 to {_MAX_DIGITS}, not {digits}")
    samples = _read(samples_per_dimension, "samples_per_dimension")
    shares, notes = _feasible(_read_list(proportions, "proportions"))
    variances = _read_list(noise_variances, "noise_variances")
    signals = {text: _read(text, "signal_variance") for text in options.parse_list(signal_variance)}
    weightings = options.compared_weightings(weights)
    if samples.low == 0:
        raise ValueError("samples_per_dimension: 0 is not positive")

    # Every model is built, and so checked, before the long work starts.
    models = {
        (text, name): _models(_Inputs(samples, shares, variances, signals[text]), weighting)
        for text, (name, weighting) in product(signals, weightings.items())
    }
    rows: dict[str, Record] = {text: {name: {} for name in weightings} for text in signals}
    with progress("Proving bounds") as report:
        for done, ((text, name), output) in enumerate(product(models, _TITLES)):
            report(done, len(models) * len(_TITLES))
            rows[text][name][output] = _bounds(models[text, name], output, digits)
    components = [
        {"signal_variance": text, "bounds": rows[text]} for text in options.parse_list(signal_variance)
    ]
    respond(as_json, {"components": components, "notes": notes}, _lines(components, notes))


def _read(text: str, name: str) -> Range:
    ends = text.split("..")
    if len(ends) > 2 or "..." in text or not all(map(str.strip, ends)):
        raise ValueError(f"{name}: {describe(text)} is not a number or a range such as 3..5")
    try:
        low, high = (Rational(read_scalar(end.strip())) for end in (ends[0], ends[-1]))
    except ValueError as error:
        raise ValueError(f"{name}: {describe(text)} has a part that {error}") from None
    if low > high:
        raise ValueError(f"{name}: the range {describe(text)} must give its lower end first")
    return Range(low, high)


def _read_list(text: str, name: str) -> list[Range]:
    return [_read(part, name) for part in options.parse_list(text)]


def _feasible(shares: list[Range]) -> tuple[list[Range], list[str]]:
    """Narrow the ranges to where they can sum to 1. The widest will be what the others leave."""
    varying = sum(low != high for low, high in shares)
    if varying == 0:
        return shares, []
    if varying == 1:
        raise ValueError("proportions: they sum to 1, so one cannot vary alone; give another the range 0..1")
    spare, excess = 1 - sum(low for low, _ in shares), sum(high for _, high in shares) - 1
    if spare < 0 or excess < 0:
        raise ValueError("proportions: no values in these ranges sum to 1")
    shares = [Range(max(low, high - excess), min(high, low + spare)) for low, high in shares]

    place = _widest(shares)
    others = shares[:place] + shares[place + 1 :]
    left = Range(1 - sum(high for _, high in others), 1 - sum(low for low, _ in others))
    if left.low < 0:
        raise ValueError(f"proportions: without group {place + 1} they can sum to over 1; narrow the ranges")
    note = f"Proportion {place + 1} is what the others leave, {float(left.low):g} to {float(left.high):g}."
    return shares, [] if left == shares[place] else [note]


def _widest(shares: list[Range]) -> int:
    return max(range(len(shares)), key=lambda place: shares[place].high - shares[place].low)


def _models(inputs: _Inputs, weighting: str | list[str]) -> list[tuple[Record, _Symbols]]:
    """Predictions in symbols, with their ranges, which together reach the weighting's extremes."""
    symbols = _Symbols()
    shares = symbols.entries("proportion", inputs.proportions)
    if symbols:
        place = _widest(inputs.proportions)
        del symbols[shares[place]]
        shares[place] = 1 - sum(shares[:place] + shares[place + 1 :])
    samples = symbols.entry("samples per dimension", inputs.samples_per_dimension)
    signal = symbols.entry("signal variance", inputs.signal_variance)
    model = Model(
        samples_per_dimension=samples,
        proportions=shares,
        noise_variances=symbols.entries("noise variance", inputs.noise_variances),
        signal_variance=signal,
    )
    if isinstance(weighting, list):
        weights = symbols.entries("weight", [_read(text, "weights") for text in weighting])
        return [(exact.predict(model, weights).as_dict(), symbols)]
    if weighting != "cleanest":
        return [(exact.predict(model, weighting).as_dict(), symbols)]

    found = []
    for groups, least in _cleanest_groups(inputs):
        with_least = _Symbols(symbols)
        variance = with_least.entry("least noise variance", least)
        variances = [variance if group in groups else variance + 1 for group in range(len(shares))]
        prediction = exact.predict(model.replace(noise_variances=variances), weighting)
        found.append((prediction.as_dict(), with_least))
    return found


def _cleanest_groups(inputs: _Inputs) -> set[tuple[tuple[int, ...], Range]]:
    """The smallest and the largest sets of groups that can share the least variance, and its range.

    Each result is monotone in the share of the samples that is kept, so the sets between add nothing.
    """
    variances = {n: ends for n, ends in enumerate(inputs.noise_variances) if inputs.proportions[n].high > 0}
    ceiling = min(high for _, high in variances.values())
    found = set()
    for group, (least, _) in variances.items():
        if least <= ceiling:
            must_tie = tuple(n for n, ends in variances.items() if n == group or ends.high <= least)
            can_tie = tuple(n for n, ends in variances.items() if ends.low <= least)
            found |= {(must_tie, Range(least, ceiling)), (can_tie, Range(least, ceiling))}
    return found


def _bounds(models: list[tuple[Record, _Symbols]], output: str, digits: int) -> Record:
    """One result that is out of reach should not hide the others."""
    found = []
    for prediction, ranges in models:
        value = prediction[output]
        try:
            size = 1
            if output == "eigenvalue":  # it has units, so its tolerance is relative
                size = value.subs({symbol: (low + high) / 2 for symbol, (low, high) in ranges.items()}).n(3)
            tolerance = Rational(size or 1) / 10 ** (digits + 1)
            found.append(extremes(value, ranges, tolerance, timeout=_SECONDS_FOR_A_RESULT))
        except ValueError as reason:
            return {"refused": str(reason).removeprefix("ranges: ")}
    whole = Enclosure(min(one.least.lower for one in found), max(one.greatest.upper for one in found))
    return dict(zip(("lower", "upper"), whole.to_text(digits).strip("[]").split(", "), strict=True))


def _lines(components: list[Record], notes: list[str]) -> Iterator[str]:
    def cell(bounds: Record) -> str:
        return "no bounds" if "refused" in bounds else f"{bounds['lower']} to {bounds['upper']}"

    for number, entry in enumerate(components, start=1):
        rows = entry["bounds"]
        yield from (f"Component {number}: signal variance {entry['signal_variance']}", "")
        cells = ([name, *map(cell, row.values())] for name, row in rows.items())
        yield from (*table(["weighting", *_TITLES.values()], cells), "")
        for name, row in rows.items():
            for reason in dict.fromkeys(bounds["refused"] for bounds in row.values() if "refused" in bounds):
                yield from (f"No bounds for {name}: {reason}.", "")
    yield from notes
    yield "The bounds are proven for all values in the ranges, and rounded outwards."
