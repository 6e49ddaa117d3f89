"""What is computed: each case's inputs, and the results that every side must give."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from peers import kalman_filter
from sides import Worker

Array = Any
BATCH_ELEMENTS = 1_600_000
LONG = 10_000_000
KALMAN_STEPS = 100
FILES = tempfile.TemporaryDirectory(prefix="moontensor-bench-")


def new_file(suffix: str = "") -> Path:
    with tempfile.NamedTemporaryFile(dir=FILES.name, suffix=suffix, delete=False) as file:
        return Path(file.name)


def remove_files() -> None:
    for path in Path(FILES.name).iterdir():
        path.unlink()


@dataclass
class Work:
    case: str
    inputs: Sequence[Array | Path]
    expected: Sequence[Array]
    # Of each matrix's largest element, or of each element where there are no matrices.
    tolerance: float = 0
    # The matrices or steps that one run does.
    units: int = 1

    @cached_property
    def words(self) -> list[str]:
        def written(array: Array) -> str:
            array.tofile(path := new_file())
            return f"{path}|{array.dtype}|{','.join(map(str, array.shape))}"

        return [str(item) if isinstance(item, Path) else written(item) for item in self.inputs]

    def results(self, worker: Worker) -> list[Array]:
        worker.ask("prepare", self.case, path := new_file(), *self.words)
        with path.open("rb") as file:
            results = [np.fromfile(file, like.dtype, like.size).reshape(like.shape) for like in self.expected]
            if file.read(1):
                raise SystemExit(f"bench: {worker.name}'s result of {self.case} is too long")
        path.unlink()
        return results

    def prepare(self, worker: Worker) -> None:
        for actual, expected in zip(self.results(worker), self.expected, strict=True):
            if np.array_equal(actual, expected):
                continue
            scale = abs(expected).max((-2, -1), keepdims=True) if expected.ndim > 1 else abs(expected)
            if self.tolerance == 0 or not np.all(abs(actual - expected) <= self.tolerance * scale):
                raise SystemExit(f"bench: {worker.name} gives a wrong result for {self.case}")


def normal(*shape: int, seed: int = 1, dtype: str = "float64") -> Array:
    return np.random.default_rng(seed).standard_normal(shape, dtype)


def matrices(n: int, count: int | None, seed: int = 1) -> Array:
    """Normal elements, so that pivots fall anywhere, at a scale that keeps determinants in range."""
    return normal(*(() if count is None else (count,)), n, n, seed=seed) * np.sqrt(np.e / n)


def on_matrices(case: str, n: int, count: int | None) -> Work:
    functions: dict[str, Callable[..., Array]] = {
        "inverse": np.linalg.inv,
        "det": np.linalg.det,
        "solve": np.linalg.solve,
        "matmul": np.matmul,
    }
    inputs = [matrices(n, count, seed) for seed in ((1, 2) if case in ("solve", "matmul") else (1,))]
    # Among a hundred thousand random matrices, some have a condition number of ten million.
    tolerance = 1e-12 if case == "matmul" else 1e-7
    return Work(case, inputs, [np.asarray(functions[case](*inputs))], tolerance, count or 1)


def copy_of(work: Work) -> Work:
    return Work("copy", work.inputs, work.inputs, units=work.units)


def single_inverse(a: Array) -> Work:
    a = a.astype("float32")
    return Work("inverse", [a], [np.linalg.inv(a.astype("float64")).astype("float32")], 1e-5, a[..., 0, 0].size)


def poses(count: int) -> Array:
    a = np.tile(np.eye(4), (count, 1, 1))
    rotations = np.linalg.qr(normal(count, 3, 3))[0]
    a[:, :3, :3] = rotations * np.linalg.det(rotations)[:, None, None]
    a[:, :3, 3] = np.random.default_rng(2).uniform(-1e5, 1e5, (count, 3))
    return a


def add() -> Work:
    a, b = normal(4), normal(4, seed=2)
    return Work("add", [a, b], [a + b])


def elementwise(case: str) -> Work:
    a = normal(LONG, dtype="float32")
    if case == "trunc":
        return Work(case, [100 * a], [np.trunc(100 * a)])
    if case == "exp":
        return Work(case, [a], [np.exp(a.astype("float64")).astype("float32")], 1e-6)
    if case == "sum":
        return Work(case, [abs(a)], [np.asarray(abs(a).sum(dtype="float64"), "float32")], 1e-4)
    if case == "allclose":
        return Work(case, [a, a * np.float32(1 + 1e-6)], [np.asarray(True)])
    # Sixty-fourths have exact products, so that a fused multiply-add cannot move a number across an integer.
    a, b = np.round(256 * a) / 64, np.round(256 * normal(LONG, seed=2, dtype="float32")) / 64
    return Work(case, [a, b], [np.trunc(a * b + a) * 0.5 - b])


def kalman(case: str) -> Work:
    motion = np.eye(4) + 0.1 * np.eye(4, k=2)
    inputs = [
        motion,
        np.eye(2, 4),
        0.01 * np.eye(4),
        4 * np.eye(2),
        np.eye(4),
        normal(4, 1),
        normal(KALMAN_STEPS, 2, 1),
    ]
    return Work(case, inputs, kalman_filter(*inputs), 1e-10, KALMAN_STEPS)


def gradient(case: str) -> Work:
    count = BATCH_ELEMENTS // 16
    a = matrices(4, count)
    inverse = np.linalg.inv(a)
    if case == "inverse":
        seed = normal(count, 4, 4, seed=2)
        expected = [inverse, -inverse.mT @ seed @ inverse.mT]
    else:
        seed, det = normal(count, seed=2), np.linalg.det(a)
        expected = [det, (seed * det)[:, None, None] * inverse.mT]
    return Work(f"{case}_gradient", [a, seed], expected, 1e-7, count)


def training_step() -> Work:
    """Two hidden layers, ten classes, cross-entropy and plain descent. The results are the new weights."""
    batch, width, classes, rate = 32, 64, 10, 0.01
    x, labels = normal(batch, width), np.arange(batch) % classes
    weights = [normal(width, columns, seed=2 + i) / 8 for i, columns in enumerate((width, width, classes))]
    biases = [normal(1, w.shape[1], seed=5 + i) / 8 for i, w in enumerate(weights)]
    layers = [x]
    for w, b in zip(weights[:2], biases, strict=False):
        layers.append(np.maximum(layers[-1] @ w + b, 0))
    odds = np.exp(layers[2] @ weights[2] + biases[2])
    error = (odds / odds.sum(1, keepdims=True) - np.eye(classes)[labels]) / batch
    stepped: list[Array] = []
    for layer, w, b in reversed(list(zip(layers, weights, biases, strict=True))):
        stepped[:0] = [w - rate * layer.T @ error, b - rate * error.sum(0)]
        error = error @ w.T * (layer > 0)
    parameters = [p.astype("float32") for w, b in zip(weights, biases, strict=True) for p in (w, b[0])]
    return Work("train", [x.astype("float32"), labels, *parameters], [p.astype("float32") for p in stepped], 1e-6)


def load(extension: str) -> Work:
    path = new_file(f".{extension}")
    if extension == "csv":
        # Half the columns have every digit, as programs write them, and half have a few, as people do.
        data = normal(200_000, 10)
        data[:, 5:] = np.round(100 * data[:, 5:], 3)
        path.write_text("".join(",".join(map(repr, row)) + "\n" for row in data.tolist()))
    elif extension == "npy":
        np.save(path, data := normal(LONG))
    else:
        safetensors.numpy.save_file({"x": (data := normal(LONG))}, path)
    return Work(f"load_{extension}", [path], [data])


def bytes_of(work: Work) -> Work:
    return Work("read", work.inputs, [np.fromfile(work.inputs[0], "uint8")])
