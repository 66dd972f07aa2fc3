"""Write docs/accuracy.md and its image: pip install wpca; python -m benchmarks.accuracy_page"""

import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np

from benchmarks.baselines import with_brentq, with_find_root
from benchmarks.pca_routines import ROUTINES
from wpca_sym import Model, fast, plot, testing
from wpca_sym.plot.style import saved_figure
from wpca_sym.results import OUTPUTS
from wpca_sym.testing.harness.report import format_share, format_ulps

DOCS = Path(__file__).parent.parent / "docs"
CASES_PER_REGION = 500
PCA_CASES_PER_REGION = 100
SEED = 0
PACKAGES = ("numpy", "scipy", "scikit-learn", "statsmodels", "wpca")

PAGE = """\
# Accuracy

How many digits can you trust, in this package and in the usual alternatives? This page runs the
[checks](validation.md) on both. For example, `weighted_pca` passes every case below, while scikit-learn's
default PCA solver fails on some data with a large mean.

Errors are in *ulps*, or units in the last place. One ulp is the spacing between floats at the true value, so
a correctly rounded result is off by at most 0.50. A *region* is a family of test cases that are hard in the
same way.

To repeat the measurements, run `pip install wpca` and then `python -m benchmarks.accuracy_page`, which writes
this page. These figures are for seed {seed}, with
{versions}.

## Weighted PCA

[`check_pca`](validation.md#a-weighted-pca-routine) tests each routine's components and eigenvalues, on
{pca_cases} cases from each region. scikit-learn's PCA takes no weights, so it gets integer weights as
repeated rows. `benchmarks/pca_routines.py` shows how each routine is called.

| Routine | Fail in float64 | Fail in float32 | Regions with failures | Worst ulps elsewhere |
|---|--:|--:|---|--:|
{routines}

The last column is the largest error of a component in float64, measured in ulps of the largest eigenvalue.
It covers only the regions that the routine passes. It also leaves out `large_offset` and `dominant_row`,
because there the rounding of the data itself causes larger errors.

The failures have these causes:

- scikit-learn's `covariance_eigh` subtracts the mean after multiplying the data by their transpose. With a
  large mean, that subtraction cancels most digits. The default, `auto`, picks this solver for data with many
  more rows than columns.
- `randomized` stops after a fixed number of iterations, whether or not it has converged.
- `arpack` refuses to find all min(n, d) components of an n × d matrix.
- `wpca` solves a slightly different problem. For a sample with noise variance σ², it uses the weight 1/σ in
  the mean but 1/σ² in the covariance. The benchmark renames two keywords in its calls to SciPy and
  scikit-learn, whose current versions would otherwise refuse them.

## The limit formulas

The theory predicts the *component recovery*: the squared cosine between the true and the estimated
component, in the limit of many samples and many dimensions. [Its formulas](notation.md) need α and β, the
largest real roots of two rational functions A and B. Both roots lie to the right of the functions' largest
pole, and can be very close to it. This section compares four ways to find them in float64:

- `fast` is this package's floating-point engine.
- SciPy's `brentq` and `find_root` search an interval that the theory shows to contain the root. Their
  tolerances are set to the last bit (`benchmarks/baselines.py`).
- `numpy.roots` finds all roots of the numerators of A and B, and the largest real one is taken.

Each method runs on {cases:,} cases from the [regions](validation.md#regions). The true values come from
`precise`, the arbitrary-precision engine, and never from `fast`. They are proved to 20 digits, for the exact
binary values of the inputs. A result fails if it is outside [the tolerance](validation.md#the-tolerance), or
if the call raises an exception.

| Method | Component recoveries that fail | Of those, exceptions |
|---|--:|--:|
{totals}

`brentq` and `find_root` fail only where an end of the search interval rounds to the pole itself.

![The error of the component recovery against its condition number, for each method](images/accuracy.png)

Each point in the plot is one case. The condition number says how much the recovery magnifies a relative
error in the inputs. The line shows the effect of an error of 1 ulp in the inputs, so a point near it is as
accurate as plain float64 can be expected to be. The error of `fast` does not grow with the condition number,
because its last steps use double-double arithmetic, which has about 32 digits.

Some cases are drawn on the edges. Exceptions and NaN are at the top. Cases exactly on the threshold, where
α = β, are at the right. Other cases with a true recovery of 0 are at the left.

### `fast`: worst error in ulps

{worst}

### Component recovery: median ulps / worst ulps / share that fails

{comparison}

`inf` stands for an exception or NaN. If the true value is 0, an ulp is the spacing of floats at 1. Near the
threshold a large error can still pass, because the recovery is ill-conditioned there.

## Limits

- These figures are measured on samples of cases. They are not bounds on the error.
- Extra precision is not needed to pass: plain float64 code can pass every region of the limit formulas.
  `tests/testing/limits/implementations.py` has examples. They solve for the root's distance from the largest
  pole, or they bisect until the ends of the interval are neighbouring floats.
"""


def with_fast(*, weights, **parameters):
    return fast.predict(Model(**parameters), weights)


def with_roots(*, samples_per_dimension, proportions, noise_variances, signal_variance, weights):
    """Equal poles are merged and the largest is scaled to 1, without which the coefficients overflow."""
    kept = proportions * weights > 0
    samples, poles = samples_per_dimension * proportions[kept], (weights * noise_variances)[kept]
    masses, unit = samples * signal_variance * weights[kept], poles.max() or 1.0

    def root(numerators, power):
        distinct, group = np.unique(poles / unit, return_inverse=True)
        polynomial = np.poly(distinct.repeat(power))
        for at, numerator in enumerate(np.bincount(group, numerators / unit**power)):
            polynomial = np.polysub(polynomial, numerator * np.poly(np.delete(distinct, at).repeat(power)))
        roots = np.roots(polynomial)
        return unit * roots[roots.imag == 0].real.max()

    alpha = root(samples * poles**2, 2)
    beta = root(masses, 1) if signal_variance else poles.max()
    largest, above = max(alpha, beta), beta > alpha
    C = 1 + (samples * poles / (largest - poles)).sum()
    A, slope = 1 - (samples * (poles / (beta - poles)) ** 2).sum(), (masses / (beta - poles) ** 2).sum()
    return {
        "alpha": alpha,
        "beta": beta,
        "component_recovery": A / (beta * slope) if above else 0.0,
        "score_recovery": A / (masses.sum() * C * slope) if above else 0.0,
        "eigenvalue": largest * C / samples_per_dimension,
    }


METHODS = {"fast": with_fast, "brentq": with_brentq, "find_root": with_find_root, "numpy.roots": with_roots}


def by_region(columns, cell):
    header = [
        "| Region | " + " | ".join(f"`{name}`" for name in columns) + " |",
        "|---|" + "--:|" * len(columns),
    ]
    rows = (
        f"| {region} | {' | '.join(cell(region, name) for name in columns)} |" for region in testing.REGIONS
    )
    return "\n".join([*header, *rows])


def routine_row(label, routine, weights):
    options = {
        "weights": weights,
        "eigenvalues": True,
        "cases_per_region": PCA_CASES_PER_REGION,
        "seed": SEED,
    }
    double, single = (testing.pca_report(routine, dtype=dtype, **options) for dtype in ("float64", "float32"))
    failing = dict.fromkeys(row.region for row in double.rows + single.rows if row.failures)
    rest = [row for row in double.rows if row.region not in (*failing, "large_offset", "dominant_row")]
    worst = max((row.worst_ulps for row in rest if row.output == "components"), default=None)
    counts = " | ".join(f"{report.failures:,} of {report.cases:,}" for report in (double, single))
    regions = ", ".join(f"`{region}`" for region in failing) if rest else "All"
    return f"| {label} | {counts} | {regions} | {format_ulps(worst)} |"


def page(reports):
    rows = {
        (method, row.region, row.output): row for method, report in reports.items() for row in report.rows
    }

    def comparison(region, method):
        row = rows[method, region, "component_recovery"]
        return " / ".join(
            [*map(format_ulps, (row.median_ulps, row.worst_ulps)), format_share(row.failing_share)]
        )

    def failures(method, output):
        return sum(row.failures for row in reports[method].rows if row.output == output)

    return PAGE.format(
        cases=reports["fast"].cases,
        seed=SEED,
        versions=", ".join(f"{name} {version(name)}" for name in PACKAGES),
        pca_cases=PCA_CASES_PER_REGION,
        routines="\n".join(routine_row(label, *entry) for label, entry in ROUTINES.items()),
        totals="\n".join(
            f"| `{method}` | {failures(method, 'component_recovery'):,} | {failures(method, 'call'):,} |"
            for method in reports
        ),
        worst=by_region(OUTPUTS, lambda region, output: format_ulps(rows["fast", region, output].worst_ulps)),
        comparison=by_region(METHODS, comparison),
    )


def draw(reports, path):
    with saved_figure(path, 9, 2.9) as figure:
        axes = figure.subplots(1, len(reports))
        for ax, (method, report) in zip(axes, reports.items(), strict=True):
            plot.error_by_conditioning(ax, report).set_title(method)
            ax.label_outer()
        figure.legend(
            *axes[-1].get_legend_handles_labels(), loc="outside lower center", ncols=3, markerscale=2
        )


def main():
    warnings.simplefilter("ignore", RuntimeWarning)
    reports = {
        method: testing.accuracy_report(function, cases_per_region=CASES_PER_REGION, seed=SEED)
        for method, function in METHODS.items()
    }
    draw(reports, DOCS / "images" / "accuracy.png")
    (DOCS / "accuracy.md").write_text(page(reports), encoding="utf-8")


if __name__ == "__main__":
    main()
