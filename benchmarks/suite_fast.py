"""Floats."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

from benchmarks.baselines import with_brentq, with_find_root
from benchmarks.harness import Row, compare, peak_bytes, seconds, within
from wpca_sym import Model, fast

_BASELINE_CHUNK = 20_000  # find_root is quickest on pieces that stay in the cache


def draw(rng, groups, *shape):
    return {
        "samples_per_dimension": 10 ** rng.uniform(-1, 2, shape),
        "proportions": rng.dirichlet(np.ones(groups), shape),
        "noise_variances": 10 ** rng.uniform(-1, 1, (*shape, groups)),
        "signal_variance": 10 ** rng.uniform(-1, 1, shape),
        "weights": 10 ** rng.uniform(-1, 1, (*shape, groups)),
    }


def model_of(inputs):
    return Model(**{name: value for name, value in inputs.items() if name != "weights"})


def build_and_predict(*, weights, **parameters):
    return fast.predict(Model(**parameters), weights)


def find_root_in_chunks(inputs):
    for start in range(0, len(inputs["weights"]), _BASELINE_CHUNK):
        with_find_root(**{name: value[start : start + _BASELINE_CHUNK] for name, value in inputs.items()})


def one_set(rng, groups):
    inputs = {name: value.tolist() for name, value in draw(rng, groups).items()}
    baseline = seconds(partial(with_brentq, **inputs))
    name = f"`fast.predict`, one set of {groups} groups"
    yield compare(name, partial(fast.predict, model_of(inputs), inputs["weights"]), "`brentq`", baseline)
    yield compare(
        "the same, building the `Model`", partial(build_and_predict, **inputs), "`brentq`", baseline, target=3
    )


def batch(rng, sets, groups, target, target_with_model):
    inputs = draw(rng, groups, sets)
    baseline = seconds(partial(find_root_in_chunks, inputs))
    predict = partial(fast.predict, model_of(inputs), inputs["weights"])
    yield compare(
        f"`fast.predict`, {sets:,} sets of {groups} groups", predict, "`find_root`", baseline, target=target
    )
    build = partial(build_and_predict, **inputs)
    yield compare("the same, building the `Model`", build, "`find_root`", baseline, target=target_with_model)


def memory(rng):
    inputs = draw(rng, 2, 10_000_000)
    build = partial(build_and_predict, **inputs)
    given = sum(array.nbytes for array in inputs.values())
    returned = sum(array.nbytes for array in build().as_dict().values())
    peak = given + peak_bytes(build)
    ratio = peak / (given + returned)
    name = "`Model` and `fast.predict`, 10,000,000 sets of 2 groups"
    return Row(
        name, seconds(build), peak, "inputs and outputs", f"{ratio:.2f}× the memory", "1.5×", ratio <= 1.5
    )


def many_groups(rng, groups):
    inputs = draw(rng, groups)

    def baseline():
        from scipy.optimize import brentq

        c, p, v, signal, w = inputs.values()
        poles, top = w * v, np.argmax(w * v)
        edge, masses = c * p * poles**2, c * signal * p * w
        tolerances = {"xtol": 1e-300, "rtol": 1e-15}
        low, high = poles[top] + 0.999 * np.sqrt(edge[top]), poles[top] + 1.001 * np.sqrt(edge.sum())
        brentq(lambda x: 1 - edge @ (x - poles) ** -2.0, low, high, **tolerances)
        low, high = poles[top] + 0.999 * masses[top], poles[top] + 1.001 * masses.sum()
        brentq(lambda x: 1 - masses @ (1 / (x - poles)), low, high, **tolerances)

    predict = partial(fast.predict, model_of(inputs), inputs["weights"])
    return compare(
        f"`fast.predict`, one set of {groups:,} groups", predict, "`brentq` on arrays, roots only", baseline
    )


def start_up():
    line = [sys.executable, "-c", "import wpca_sym.fast"]

    def compile_afresh():
        with tempfile.TemporaryDirectory() as cache:
            subprocess.run(line, check=True, env={**os.environ, "NUMBA_CACHE_DIR": cache})

    first = seconds(compile_afresh)
    yield Row("`import wpca_sym.fast`, first time on a machine", first, target="under 3 s", met=first < 3)
    yield Row("`import wpca_sym.fast`, later", seconds(partial(subprocess.run, line, check=True)))


def run(rng):
    for groups in (2, 10):
        yield from one_set(rng, groups)
    yield from batch(rng, 1_000, 2, 2, 2)
    yield from batch(rng, 1_000_000, 2, 50, 25)
    yield from batch(rng, 1_000_000, 10, 60, 25)
    yield memory(rng)
    model = model_of(draw(rng, 2, 1_000_000))
    yield within('`fast.predict`, 1,000,000 sets, `"optimal"`', partial(fast.predict, model, "optimal"))
    for groups in (1_000, 100_000, 1_000_000):
        yield many_groups(rng, groups)
    yield from start_up()
