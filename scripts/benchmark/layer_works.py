"""The work of the rows for single layers, at the sizes of a small language model. Results are checked in float64."""

import math
from functools import cache

import numpy as np
from sides import Side
from works import Array, Work, normal, remove_files

INPUTS, OUTPUTS, MAX_ROWS = 576, 1536, 256
TOKENS, HEADS, KEY_HEADS, WIDTH = 2048, 9, 3, 64
TOLERANCE = 1e-5


@cache
def weight_and_bias() -> tuple[Array, Array]:
    return normal(OUTPUTS, INPUTS, seed=2, dtype="float32"), normal(OUTPUTS, seed=3, dtype="float32")


@cache
def all_rows() -> tuple[Array, Array]:
    x, (weight, bias) = normal(MAX_ROWS, INPUTS, dtype="float32"), weight_and_bias()
    return x, (x.astype("float64") @ weight.T + bias).astype("float32")


def linear(rows: int) -> Work:
    x, y = all_rows()
    return Work("linear", [x[:rows], *weight_and_bias()], [y[:rows]], TOLERANCE)


def worst_linear_ratio(ours: Side, theirs: Side) -> float:
    """The greatest of our time over theirs, at any row count. Each time is the least of a few short turns."""
    worst = 0.0
    for rows in range(1, MAX_ROWS + 1):
        work, calls = linear(rows), math.ceil(64 / rows)
        least = dict.fromkeys(ours + theirs, math.inf)
        for worker in least:
            work.prepare(worker)
        for worker in 5 * list(least):
            worker.ask("time", 1)
            least[worker] = min(least[worker], float(worker.ask("time", calls)))
        worst = max(worst, min(least[worker] for worker in ours) / min(least[worker] for worker in theirs))
        remove_files()
    return worst


def causal_attention() -> Work:
    q = normal(1, HEADS, TOKENS, WIDTH, dtype="float32")
    k, v = (normal(1, KEY_HEADS, TOKENS, WIDTH, seed=seed, dtype="float32") for seed in (2, 3))
    y = np.empty_like(q)
    for head in range(HEADS):
        shared = head // (HEADS // KEY_HEADS)
        weights = np.tril(np.exp(q[0, head].astype("float64") @ k[0, shared].T / math.sqrt(WIDTH)))
        y[0, head] = weights @ v[0, shared] / weights.sum(1, keepdims=True)
    return Work("causal_attention", [q, k, v], [y], TOLERANCE)
