"""Times every public function against NumPy, on 8 elements and on a million, after checking that the two agree."""

import argparse
import math
import statistics
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg
import scipy.ndimage
import scipy.signal
import scipy.spatial
import scipy.special
from function_cases import CASES, INDEX_OPERANDS, NOT_TIMED, Case, Results, operands
from sides import HERE, Worker

SIZES = {"small": 8, "large": 1_000_000}
# A ratio of NumPy's time to ours below this is slower by more than a fifth.
MIN_RATIO = 1 / 1.2
TRIALS, ROUNDS = 4, 5
ROUND_SECONDS, ENOUGH_SECONDS = 0.003, 0.15


@dataclass(frozen=True)
class Row:
    case: Case
    size: int
    ours: float
    numpy: float

    @property
    def ratio(self) -> float:
        return self.numpy / self.ours

    def __str__(self) -> str:
        return f"{self.ratio:7.2f} {self.ours * 1e6:11.2f} {self.numpy * 1e6:11.2f} {self.size:8} {self.case.lua}"


def seconds_per_call(run: Callable[[int], float]) -> float:
    """The median of some rounds, after trials that find a round's length."""
    calls, least = 1, math.inf
    for _ in range(TRIALS):
        least = min(least, run(calls) / calls)
        calls = math.ceil(ROUND_SECONDS / least)
        if least > ENOUGH_SECONDS / ROUNDS:
            break
    times = [run(calls)]
    while len(times) < ROUNDS and sum(times) < ENOUGH_SECONDS:
        times.append(run(calls))
    return statistics.median(times) / calls


def wait_for_idle_threads() -> None:
    """NumPy's BLAS threads spin for a while after a call, on processors that the next timing needs."""
    while True:
        before = time.process_time()
        time.sleep(0.002)
        if time.process_time() - before < 0.001:
            return


def disagreement(case: Case, ours: Results, value: Any) -> str | None:
    theirs = [np.asarray(result) for result in (value if isinstance(value, tuple | list) else [value])]
    if len(ours) != len(theirs):
        return f"{len(ours)} results, not {len(theirs)}"
    ours = [result - 1 if place in case.indices else result for place, result in enumerate(ours)]
    for actual, expected in zip(case.compared(ours), case.compared(theirs), strict=True):
        if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            return f"{actual.dtype} {actual.shape}, not {expected.dtype} {expected.shape}"
        if np.array_equal(actual, expected):
            continue
        if expected.dtype.kind not in "fc":
            return "other values"
        # Half of the digits, and for what cancels, of a typical element's.
        tolerance = float(np.finfo(expected.dtype).eps) ** 0.5
        if not np.allclose(actual, expected, tolerance, tolerance * np.abs(expected).mean()):
            return f"values that differ by up to {np.abs(actual - expected).max():.3g}"
    return None


def measure(lua: Worker, cases: list[Case], size: int, folder: Path) -> list[Row]:
    values = operands(size)
    path = folder / "tensors.npz"
    np.savez(path, **{name: value + 1 if name in INDEX_OPERANDS else value for name, value in values.items()})
    lua.ask("operands", path)
    names = {"np": np, "scipy": scipy, "rng": np.random.default_rng(2), **values}
    rows = []
    for case in cases:
        if case.large_only and size == SIZES["small"]:
            continue
        lua.ask("case", path, case.lua)
        with np.load(path) as saved:
            results = [saved[name] for name in sorted(saved, key=int)]
        if fault := disagreement(case, results, eval(case.python, dict(names))):
            sys.exit(f"{case.lua} on {size} elements gives {fault}")
        numpy = seconds_per_call(timeit.Timer(f"({case.python})", globals=names).timeit)
        wait_for_idle_threads()
        rows.append(Row(case, size, seconds_per_call(lambda calls: float(lua.ask("time", calls))), numpy))
    return rows


def require_every_function(lua: Worker) -> None:
    covered = {name for case in CASES for name in case.functions} | set(NOT_TIMED.split())
    missing = [names for names in lua.ask("functions").split() if covered.isdisjoint(names.split(","))]
    if missing:
        sys.exit(f"function_cases.py has no case for {' '.join(missing)}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench functions", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help="functions, such as sum or linalg.qr, or whole cases, such as 'x[mask]'"
    )
    parser.add_argument("--size", choices=SIZES, help="only 8 elements, or only a million")
    options = parser.parse_args()
    chosen = set(options.names)
    if unknown := chosen - {name for case in CASES for name in [case.lua, *case.functions]}:
        parser.error(f"no case for {', '.join(sorted(unknown))}")
    cases = [case for case in CASES if not chosen or chosen & {case.lua, *case.functions}]

    lua = Worker("Moontensor", ["lua5.4", str(HERE / "functions.lua")])
    with closing(lua), tempfile.TemporaryDirectory() as folder:
        require_every_function(lua)
        sizes = [size for name, size in SIZES.items() if options.size in (None, name)]
        rows = [row for size in sizes for row in measure(lua, cases, size, Path(folder))]
    print(f"{'ratio':>7} {'ours, µs':>11} {'NumPy, µs':>11} {'elements':>8} case")
    print(*sorted(rows, key=lambda row: -row.ratio), sep="\n")
    slower = sum(row.ratio < MIN_RATIO for row in rows)
    print(f"{slower} of {len(rows)} are slower than NumPy {np.__version__} by more than a fifth")


if __name__ == "__main__":
    main()
