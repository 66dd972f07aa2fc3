"""Z3's complete method for real polynomials.

It runs as a script in a process of its own, because Z3 can overrun its time limit and takes over Ctrl-C. For
each problem that it settles, the script prints a line of JSON.
"""

import json
import subprocess
import sys


def solve(
    problems: list[str], turn: int, seconds_each: float, time_left: float
) -> dict[int, dict[str, str] | None]:
    """Try SMT-LIB problems, with another order of the variables on each turn.

    Returns:
        By the place of each problem that was settled: fractions at or beside a solution, or None if it is
        proved to have none.
    """
    command = [sys.executable, "-P", __file__]  # -P keeps this folder off the path
    request = json.dumps([problems, turn, seconds_each]).encode()
    limit = min(time_left, len(problems) * seconds_each + 2)
    try:
        run = subprocess.run(command, input=request, capture_output=True, timeout=limit)
    except subprocess.TimeoutExpired as late:
        output = late.stdout or b""
    else:
        if run.returncode > 0:
            raise RuntimeError(f"Z3 failed: {run.stderr.decode().strip()[-300:]}")
        output = run.stdout
    return dict(map(json.loads, output.split(b"\n")[:-1]))


def _main(problems: list[str], turn: int, seconds_each: float) -> None:
    import z3

    # The time varies enormously with the order of the variables. Try Z3's rules for it, and then shuffle.
    orders: list[dict[str, int]] = [{}, *({"variable_ordering_strategy": rule} for rule in (4, 1, 5))]
    order = orders[turn] if turn < len(orders) else {"shuffle_vars": True, "seed": turn}
    for place, problem in enumerate(problems):
        context = z3.Context()  # or the earlier problems would disturb the order
        nlsat = z3.With(z3.Tactic("qfnra-nlsat", context), **order)
        solver = z3.TryFor(nlsat, int(1000 * seconds_each), context).solver()
        solver.from_string(problem)
        verdict = solver.check()
        if verdict == z3.unsat:
            print(json.dumps([place, None]), flush=True)
        elif verdict == z3.sat:
            model, values = solver.model(), {}
            for name in model.decls():
                value = model[name].approx(40) if z3.is_algebraic_value(model[name]) else model[name]
                if z3.is_rational_value(value):
                    values[str(name)] = str(value.as_fraction())
            print(json.dumps([place, values]), flush=True)


if __name__ == "__main__":
    _main(*json.load(sys.stdin))
