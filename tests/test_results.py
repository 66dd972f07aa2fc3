"""Closed forms, exact numbers, derivatives and exported code all follow the one entry of an output."""

import pytest
import sympy

from wpca_sym import Model, exact
from wpca_sym.results import ALL_OUTPUTS, Output


def test_a_new_output_needs_only_its_entry(monkeypatch):
    monkeypatch.setitem(ALL_OUTPUTS, "inflation", Output(lambda at: at.C, "beta", None))
    signal = sympy.Symbol("s")
    model = Model(
        samples_per_dimension=1, proportions=[0.5, 0.5], noise_variances=[1, 3], signal_variance=signal
    )
    form, namespace = exact.closed_form(model, "uniform", "inflation"), {}
    exec(form.export("python"), namespace)
    beta = (12 + sympy.sqrt(68)) / 2
    expected = float(1 + 1 / (2 * (beta - 1)) + 3 / (2 * (beta - 3)))
    assert float(form.expression().subs(signal, 8)) == pytest.approx(expected)
    assert (namespace["inflation"](8), namespace["inflation"](1)) == (pytest.approx(expected), 0)
    numbers = model.replace(signal_variance=8)
    assert exact.minimal_polynomial(numbers, "uniform", "inflation").eval(expected) == pytest.approx(
        0, abs=1e-9
    )
    slope = exact.derivatives(numbers, "uniform", "inflation").signal_variance
    assert float(slope) == pytest.approx(float(form.expression().diff(signal).subs(signal, 8)))
