import ctypes
import random
import re
import shutil
import subprocess
from fractions import Fraction

import pytest
import sympy

from tests import reference
from tests.exact.models import WEIGHTINGS, c, draw, general, model_at, one_level, q, signal, v, values_for
from wpca_sym import Model, exact, precise
from wpca_sym.results import ALL_OUTPUTS, RECOVERIES, THRESHOLD_OUTPUTS

AWKWARD_NAMES = [
    *["lambda", "E", "gamma", "x", "sqrt", "math", "max", "range", "float", "double", "end", "function", "I"],
    *[
        "pi",
        "beta",
        "A",
        "a",
        "a1",
        "A1",
        "m1",
        "top",
        "result",
        "step",
        "t_low",
        "hypot",
        "pow",
        "Inf",
        "M_PI",
    ],
    *[
        "lambda_",
        "λ",
        "σ₁",
        "_",
        "2nd",
        "a b",
        r"\sigma^2",
        "*/ exit(1); /*",
        '"""\nraise',
        "component_recovery",
    ],
]


def compile_python(source, name, _):
    namespace = {}
    exec(source, namespace)
    return namespace[name]


def compile_c(source, name, folder):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    library = folder / f"{len(list(folder.iterdir()))}.so"
    flags = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-shared", "-fPIC", "-x", "c", "-", "-lm"]
    subprocess.run(["cc", *flags, "-o", library], input=source, text=True, check=True)
    function = getattr(ctypes.CDLL(str(library)), name)
    function.restype = ctypes.c_double
    return lambda *arguments: function(*map(ctypes.c_double, arguments))


each_language = pytest.mark.parametrize(
    ("language", "build"), [("python", compile_python), ("c", compile_c)], ids=["python", "c"]
)


def as_floats(entry):
    """The nearest floats, as the Fractions that they are."""
    if isinstance(entry, list | tuple):
        return list(map(as_floats, entry))
    return entry if isinstance(entry, str) else Fraction(float(entry))


def truth(point, output):
    engine = precise.threshold if output in THRESHOLD_OUTPUTS else precise.predict
    return float(getattr(engine(model_at(point), point[4], digits=20), output))


def assert_close(got, point, output):
    """Within the change that a few ulps in the signal variance make, which is large near the threshold."""
    expected = truth(point, output)
    if got != pytest.approx(expected, rel=1e-13, abs=0):
        assert output in RECOVERIES, point
        nearby = [
            truth([*point[:3], point[3] * (1 + Fraction(k, 10**14)), point[4]], output) for k in (-1, 1)
        ]
        assert nearby[0] <= got <= nearby[1], point


@each_language
@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("groups", [1, 2, 3])
def test_general_models_match_precise(language, build, weighting, groups, tmp_path):
    rng = random.Random(f"{language} {weighting} {groups}")
    model, weights = general(groups, weighting, positive=True)
    points = [as_floats(draw(rng, groups, weighting, decades=decades)) for decades in [1] * 25 + [30] * 25]
    for output in ALL_OUTPUTS:
        form = exact.closed_form(model, weights, output)
        function = build(form.export(language), output, tmp_path)
        for point in points:
            values = values_for(model, weights, point)
            assert_close(function(*(float(values[symbol]) for symbol in form.parameters)), point, output)


@each_language
@pytest.mark.parametrize("seed", range(25))
def test_any_mix_of_numbers_and_symbols(language, build, seed, tmp_path):
    rng = random.Random(seed)
    groups, weighting, output = (
        rng.randint(1, 5),
        rng.choice([*WEIGHTINGS, "cleanest"]),
        rng.choice(list(ALL_OUTPUTS)),
    )
    model, weights = general(groups, weighting)
    point = draw(rng, groups, weighting)
    values = values_for(model, weights, point)
    mixed = {symbol: rng.choice([symbol, value]) for symbol, value in values.items()}
    if weighting == "cleanest":
        mixed |= {symbol: values[symbol] for symbol in model.noise_variances}
    p, variances = (
        [mixed[symbol] for symbol in entries] for entries in (model.proportions, model.noise_variances)
    )
    used = weights if isinstance(weights, str) else [mixed[symbol] for symbol in weights]
    form = exact.closed_form(model_at((mixed[c], p, variances, mixed[signal])), used, output)
    function = build(form.export(language), output, tmp_path)
    assert_close(function(*(float(values[symbol]) for symbol in form.parameters)), point, output)


@each_language
def test_arithmetic_and_constants_in_entries(language, build, tmp_path):
    variances = [v / 3, 10**30 * v ** sympy.Rational(1, 3), sympy.pi * sympy.exp(-v) + 1 / sympy.sqrt(v)]
    point = [c**2, [q / 2, q / 2, 1 - q], variances, sympy.sqrt(2) * 9, [1, 10**-30 / v, v**-c]]
    form = exact.closed_form(model_at(point), point[4], "eigenvalue")
    assert form.parameters == (c, q, v)
    values = {c: sympy.Rational(3, 2), q: sympy.Rational(1, 4), v: 2}
    at_values = [
        sympy.Array(entry).subs(values).tolist() if isinstance(entry, list) else entry.subs(values)
        for entry in point
    ]
    got = build(form.export(language), "eigenvalue", tmp_path)(1.5, 0.25, 2)
    assert got == pytest.approx(truth(at_values, "eigenvalue"), rel=1e-13)


@each_language
@pytest.mark.parametrize("scale", [1e-290, 1e290])
def test_a_common_scale_does_not_overflow(language, build, scale, tmp_path):
    for weighting in ("uniform", "optimal"):
        function = build(
            exact.closed_form(*general(3, weighting)).export(language), "component_recovery", tmp_path
        )
        point = [2, [0.25, 0.25, 0.5], [scale, 2 * scale, 5 * scale], 9 * scale, weighting]
        assert_close(function(2, *point[1], *point[2], point[3]), as_floats(point), "component_recovery")


def awkward_model():
    symbols = [sympy.Symbol(name) for name in AWKWARD_NAMES]
    return model_at(
        (symbols[0], [0.5, 0.25, 0.25], [symbols[1], symbols[2], 3], sympy.Add(*symbols[3:]))
    ), symbols


@each_language
def test_any_name_works_in_code(language, build, tmp_path):
    model, symbols = awkward_model()
    form = exact.closed_form(model, "optimal")
    values = {symbol: 1 + place for place, symbol in enumerate(symbols)}
    function = build(form.export(language), "component_recovery_limit", tmp_path)
    point = [1, [0.5, 0.25, 0.25], [2, 3, 3], sum(range(4, len(symbols) + 1)), "optimal"]
    assert_close(function(*(values[symbol] for symbol in form.parameters)), point, "component_recovery")


@each_language
def test_indexed_symbols(language, build, tmp_path):
    variances = sympy.IndexedBase("v")
    form = exact.closed_form(
        model_at((1, [0.2, 0.8], [variances[1], 2 * variances[2]], 16)), "inverse_variance"
    )
    assert build(form.export(language), "component_recovery", tmp_path)(1, 2) == pytest.approx(27 / 32)


def test_legal_names_are_kept():
    names = sympy.symbols("lambda lambda_ E")
    source = exact.closed_form(model_at((names[0], [1], [names[1]], names[2])), "uniform").export("python")
    assert "def component_recovery(lambda_2, lambda_, E):" in source


@pytest.mark.parametrize(
    ("language", "keywords"), [("julia", {"end", "function"}), ("matlab", {"end", "function"})]
)
def test_julia_and_matlab_get_distinct_legal_names_and_closed_blocks(language, keywords):
    source = exact.closed_form(awkward_model()[0], "optimal", "eigenvalue").export(language)
    names = re.search(r"eigenvalue\((.*)\)", source)[1].replace("::Real", "").split(", ")
    assert len(set(names)) == len(AWKWARD_NAMES)
    assert all(re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) for name in names)
    assert not {*keywords, "sqrt", "max"} & set(names)
    code = "\n".join(line for line in source.splitlines() if "Written by" not in line)
    assert len(re.findall(r"\b(?:function|if|for)\b", code)) == len(re.findall(r"\bend\b", code))


def test_latex_keeps_names_as_text_and_apart():
    names = [r"\input{secret}", "lambda", "v1", "v_1", "100%", "beta"]
    symbols = sympy.symbols(names, cls=sympy.Symbol, seq=False)
    model = Model(
        samples_per_dimension=symbols[0],
        proportions=[0.5, 0.5],
        noise_variances=symbols[2:4],
        signal_variance=symbols[1],
    )
    latex = exact.closed_form(model, symbols[4:]).export("latex")
    assert (
        r"\mathit{\backslash{}input\{secret\}},\ v_{1},\ {v_{1}'},\ \lambda,\ \mathit{100\%},\ \beta" in latex
    )
    assert r"{\beta'} = " in latex


def test_latex_shows_a_variance_named_as_a_square():
    assert r"{\sigma_{1}^{2}}" in exact.closed_form(model_at((c, [1], [sympy.Symbol("σ₁²")], 1)), [1]).export(
        "latex"
    )


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("v_{1,2}", "v_{1,2}"),
        (r"\sigma^2_2", r"{\sigma_{2}^{2}}"),
        (r"\hat{\sigma}_1", r"\hat{\sigma}_{1}"),
        (r"v_\ell", r"v_{\ell}"),
        ("vbar^2", r"{{}\bar{v}^{2}}"),
        ("a-b", r"[\mathit{a-b}]"),
        ("é噪", r"\mathit{eu566A}"),
    ],
)
def test_latex_for_a_name(name, latex):
    form = exact.closed_form(model_at((1, [1], [sympy.Symbol(name)], 1)), [1])
    assert rf"\text{{for positive }} {latex}" + "\n" in form.export("latex")


def awkward_forms():
    indexed, function = sympy.IndexedBase("my_v%")[1, sympy.Symbol("i_#")], sympy.Function("f_a%")(c)
    names = [["vbar", "vbar_", "vbar^2"], ["a_b_c", "#&$", "{"], ["x", "beta", "A"], ["шум", "v'", "~^"]]
    for variances in [[indexed, function, 1], *(list(map(sympy.Symbol, row)) for row in names)]:
        for weights in ("uniform", "inverse_variance"):
            yield exact.closed_form(model_at((c, [0.2, 0.3, 0.5], variances, 9)), weights, "eigenvalue")


def test_latex_escapes_every_kind_of_name():
    for form in awkward_forms():
        assert not re.search(r"(?<!\\)[%#$]|[^\x00-\x7f]", form.export("latex"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    body = "".join(rf"\[{form.export('latex')}\]" for form in awkward_forms())
    source = rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "forms.tex").write_text(source)
    subprocess.run(["pdflatex", "-interaction=nonstopmode", "forms.tex"], cwd=tmp_path, check=True)


def test_a_root_prints_its_polynomial_in_order():
    form = exact.closed_form(model_at((1, [0.2, 0.3, 0.5], [1, 2, 4], 9)), "uniform", "beta")
    assert "5*x**3 - 80*x**2 + 259*x - 211" in form.export("text")
    assert "5 x^{3} - 80 x^{2} + 259 x - 211" in form.export("latex")


@pytest.mark.parametrize(("power", "expected"), [(1, 0), (-1, 5e-201)])
def test_constants_that_cancel_are_exported_with_their_digits(power, expected):
    signal = sympy.cos(sympy.Rational(1, 10**100)) ** power
    namespace = {}
    exec(exact.closed_form(model_at((1, [1], [1], signal)), "uniform").export("python"), namespace)
    assert namespace["component_recovery"]() == pytest.approx(expected, rel=1e-14, abs=0)


def test_the_function_can_be_named():
    assert "double recovery(" in exact.closed_form(one_level(), "uniform").export("c", name="recovery")


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"format": "rust"}, "format: 'rust' is not one of"),
        ({}, {"format": "c", "name": "f(); int g"}, "cannot name a c function"),
        ({"signal_variance": sympy.gamma(signal)}, {"format": "python"}, "cannot export gamma"),
        ({"signal_variance": "1e400"}, {"format": "python"}, "float64 cannot hold"),
    ],
)
def test_refusals(changes, options, message):
    with pytest.raises(ValueError, match=message):
        exact.closed_form(one_level().replace(**changes), "uniform").export(**options)


@pytest.mark.parametrize(
    ("language", "names"), [("c", ["erf", "round", "gamma", "y1", "sqrtf"]), ("matlab", ["deal", "beta"])]
)
def test_library_names_are_avoided(language, names):
    for name in names:
        form = exact.closed_form(one_level().replace(signal_variance=sympy.Symbol(name)), "uniform", "beta")
        assert f"{name}_" in form.export(language)
        with pytest.raises(ValueError, match="cannot name"):
            form.export(language, name=name)


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs Octave")
def test_octave_works_on_each_element(tmp_path):
    model = model_at((c, [q, 1 - q], [v, 4], sympy.Symbol("deal")))
    (tmp_path / "beta_limit.m").write_text(exact.closed_form(model, "optimal", "beta").export("matlab"))
    script = "printf('%.17g\\n', beta_limit(2, [0 0.5 1], [0; 1], 3))"
    run = subprocess.run(["octave-cli", "--eval", script], cwd=tmp_path, capture_output=True, text=True)
    expected = [
        float(reference.predict(2, [share, 1 - share], [variance, 4], 3, "optimal")["beta"])
        for share in (0, 0.5, 1)
        for variance in (0, 1)
    ]
    assert list(map(float, run.stdout.split())) == pytest.approx(expected, rel=1e-13)
    assert "shadows" not in run.stderr


@each_language
@pytest.mark.parametrize(
    "rule",
    [lambda x, k: x**-k, lambda x, k: x**k, lambda x, k: 3 / (x * (1 + x) ** k), lambda x, k: x**-20 * k],
)
def test_weights_may_be_out_of_range_before_they_are_scaled(language, build, rule, tmp_path):
    k, u = sympy.symbols("k u")
    model = model_at((2, [q, 1 - q], [v, u], signal))
    for output in ("component_recovery", "eigenvalue"):
        form = exact.closed_form(model, lambda x: rule(x, k), output)
        function = build(form.export(language), output, tmp_path)
        for first, second in [(1e-18, 1.1e-18), (1.1e18, 1e18), (1e-18, 1e18), (1e18, 1e-18)]:
            for share in (0, 0.25, 1):
                values = {q: share, v: first, u: second, signal: 30 * max(first, second), k: 20}
                point = as_floats((2, [share, 1 - share], [first, second], values[signal]))
                got = function(*(values[symbol] for symbol in form.parameters))
                assert_close(got, [*point, lambda x: rule(x, 20)], output)


@each_language
def test_exponential_weights_do_not_underflow(language, build, tmp_path):
    form = exact.closed_form(
        model_at((2, [0.5, 0.5], [v, v + 1], 9000)), lambda x: sympy.exp(-x), "eigenvalue"
    )
    point = [2, [0.5, 0.5], [1000, 1001], 9000, lambda x: sympy.exp(1000 - x)]
    assert_close(build(form.export(language), "eigenvalue", tmp_path)(1000), point, "eigenvalue")
