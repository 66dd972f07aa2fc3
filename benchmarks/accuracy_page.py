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

What the [checks](validation.md) find in this package and in the usual alternatives. After `pip install wpca`,
`python -m benchmarks.accuracy_page` writes this page, with seed {seed} and
{versions}.

## Weighted PCA

`check_pca` on components and eigenvalues, with {pca_cases} cases in each region. scikit-learn gets whole
weights, as repeated rows. The adapters are in `benchmarks/pca_routines.py`.

| Routine | Fail in float64 | Fail in float32 | Regions with failures | Worst ulps elsewhere |
|---|--:|--:|---|--:|
{routines}

The last column is the largest error of a component in float64, in ulps of the largest eigenvalue, over the
regions that pass but `large_offset` and `dominant_row`, where rounding the data costs more.

- scikit-learn's `covariance_eigh` centres after the product, so a large mean cancels the digits of the
  spread. Its default, `auto`, picks that solver for tall data.
- `randomized` stops after a fixed number of iterations, and `arpack` refuses to find all min(n, d)
  components.
- `wpca` weights the mean by 1/σ and the covariance by 1/σ², so it solves a slightly different problem. It
  runs here with two keywords renamed, without which today's SciPy and scikit-learn refuse it.

## The limit formulas

How far `fast` and three usual ways of finding the roots are from the truth, on {cases:,} cases from the
[regions](validation.md#regions). The true values come from `precise`, proven to 20 digits for the binary
values of the inputs. `fast` is never its own reference here.

| Method | Component recoveries that fail | Of those, exceptions |
|---|--:|--:|
{totals}

A result fails if it is outside [the tolerance](validation.md#the-tolerance), or if the call raises.
`brentq` and `find_root` solve for α and β in brackets from the theory, with tolerances at the last bit
(`benchmarks/baselines.py`). They break down only where a bracket rounds onto the pole. `numpy.roots` takes
the largest real root of the numerators of A and B.

![The error of the component recovery against its condition number, for each method](images/accuracy.png)

Points near the line are as good as an error of 1 ulp in the inputs allows. Exceptions and NaN lie on the
top edge, ties on the right, and other true values of 0 on the left. `fast` stays flat because it finishes in
double-double arithmetic.

### `fast`: worst error in ulps

{worst}

A correctly rounded result is off by at most 0.50.

### Component recovery: median ulps / worst ulps / share that fails

{comparison}

`inf` is an exception or NaN. Near the threshold a large error can still pass, because the recovery is
ill-conditioned there. Where the true value is 0, the ulp is that of 1.

## Limits

These are measurements on samples, not bounds. Plain floats can pass every region of the limit formulas:
`tests/testing/limits/implementations.py` has such functions, which solve for the distance from the largest
pole or bisect down to neighbouring floats.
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
