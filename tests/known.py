"""The known answers: 40 digits for each input, from a bisection that shares no code with the package."""

import json
from fractions import Fraction
from pathlib import Path

import mpmath
import pytest

from wpca_sym import Model
from wpca_sym.model import PARAMETERS

ANSWERS = [
    json.loads(line) for line in Path(__file__).with_name("known_answers.jsonl").read_text().splitlines()
]
each_answer = pytest.mark.parametrize("answer", ANSWERS, ids=lambda answer: answer["name"])


def as_fractions(value):
    return [Fraction(entry) for entry in value] if isinstance(value, list) else Fraction(value)


def exact_inputs(answer):
    weights = answer["weights"]
    model = Model(**{name: as_fractions(answer[name]) for name in PARAMETERS})
    return model, weights if isinstance(weights, str) else as_fractions(weights)


def relative_error(got, expected):
    """Zero must be matched exactly."""
    with mpmath.workdps(1200):
        got, expected = mpmath.mpmathify(got), mpmath.mpmathify(expected)
        return abs(got / expected - 1) if expected else mpmath.inf if got else mpmath.mpf(0)
