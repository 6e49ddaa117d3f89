"""The cases in each of the libraries for Python, as a process that speaks the protocol of sides.py."""

import itertools
import operator
import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import layers
import llama
import llama_cpp_side
import neighbours
import numpy as np
import resnet
import robots
import signals
import training

Array = Any
Case = Callable[..., Any]


@dataclass
class Library:
    version: str
    cases: dict[str, Case]
    # From a case's name, an input's place and its NumPy array to the library's own array, and back.
    adopt: Callable[[str, int, Array], Array] = lambda _case, _place, array: array
    to_numpy: Callable[[Array], Array] = np.asarray
    clock: Callable[[], float] = time.perf_counter


def array_cases(xp: Any) -> dict[str, Case]:
    return {
        "inverse": xp.linalg.inv,
        "det": xp.linalg.det,
        "solve": xp.linalg.solve,
        "svd": xp.linalg.svd,
        "eigh": xp.linalg.eigh,
        "qr": xp.linalg.qr,
        "matmul": operator.matmul,
        "add": operator.add,
        "trunc": xp.trunc,
        "exp": xp.exp,
        "sum": xp.sum,
        "allclose": xp.allclose,
        "formula": lambda a, b: xp.trunc(a * b + a) * 0.5 - b,
    }


def kalman_filter(f: Array, h: Array, q: Array, r: Array, identity: Array, x: Array, zs: Array) -> Sequence[Array]:
    p = identity
    for z in zs:
        x = f @ x
        p = f @ p @ f.T + q
        k = p @ h.T @ np.linalg.inv(h @ p @ h.T + r)
        x = x + k @ (z - h @ x)
        p = (identity - k @ h) @ p
    return x, p


def numpy_library() -> Library:
    import safetensors.numpy

    own: dict[str, Case] = {
        "kalman": kalman_filter,
        "nearest": neighbours.nearest,
        "load_npy": np.load,
        "load_safetensors": lambda path: safetensors.numpy.load_file(path)["x"],
        "load_csv": partial(np.loadtxt, delimiter=","),
    }
    return Library(np.__version__, array_cases(np) | own | signals.scipy_cases())


def torch_library() -> Library:
    import torch

    def with_gradient(function: Case, a: Array, seed: Array) -> Sequence[Array]:
        y = function(a)
        return y, *torch.autograd.grad(y, a, seed)

    def train(x: Array, labels: Array, *parameters: Array) -> Sequence[Array]:
        w1, b1, w2, b2, w3, b3 = parameters
        hidden = torch.addmm(b2, torch.addmm(b1, x, w1).relu(), w2).relu()
        loss = torch.nn.functional.cross_entropy(torch.addmm(b3, hidden, w3), labels)
        gradients = torch.autograd.grad(loss, parameters)
        with torch.no_grad():
            torch._foreach_add_(parameters, gradients, alpha=-0.01)
        return parameters

    own: dict[str, Case] = {
        "inverse_gradient": partial(with_gradient, torch.linalg.inv),
        "det_gradient": partial(with_gradient, torch.linalg.det),
        "train": train,
    }

    def adopt(case: str, place: int, array: Array) -> Array:
        learns = place >= 2 if case == "train" else place == 0 and case in own
        return torch.tensor(array, requires_grad=learns)

    cases = array_cases(torch) | own | training.torch_cases(torch) | resnet.torch_cases(torch)
    cases |= layers.torch_cases(torch) | llama.torch_cases(torch)
    return Library(torch.__version__, cases, adopt, lambda x: torch.as_tensor(x).detach().numpy())


def jax_library() -> Library:
    import jax

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    # Handing each call to another thread only adds to its time.
    jax.config.update("jax_cpu_enable_async_dispatch", False)

    def finished(function: Case) -> Case:
        compiled = jax.jit(function)
        return lambda *inputs: jax.block_until_ready(compiled(*inputs))

    cases = {name: finished(case) for name, case in array_cases(jax.numpy).items()} | robots.jax_cases(jax)
    return Library(jax.__version__, cases, lambda _case, _place, array: jax.numpy.array(array))


def casadi_library() -> Library:
    import casadi

    return Library(casadi.__version__, robots.casadi_cases(casadi))


def onnx_runtime_library() -> Library:
    import onnxruntime

    @lru_cache(maxsize=1)
    def session(path: str) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def encode(path: str, ids: Array) -> Array:
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session(path).run(None, inputs)[0]

    return Library(onnxruntime.__version__, {"onnx_encoder": encode})


def tokenizers_library() -> Library:
    import tokenizers

    tokenizers.set_max_threads(int(os.environ["OMP_NUM_THREADS"]))

    @lru_cache(maxsize=1)
    def loaded(tokenizer_path: str, text_path: str) -> tuple[Any, str]:
        tokenizer = tokenizers.Tokenizer.from_file(tokenizer_path)
        tokenizer.padding = tokenizer.truncation = None
        with open(text_path, encoding="utf-8") as file:
            return tokenizer.compile(), file.read()

    def tokenize(tokenizer_path: str, text_path: str) -> Any:
        compiled, text = loaded(tokenizer_path, text_path)
        return compiled.encode(text).ids_dlpack

    return Library(tokenizers.__version__, {"tokenize": tokenize}, to_numpy=np.from_dlpack)


def llama_cpp_library(width: str, attention: str) -> Library:
    writer = llama_cpp_side.Writer(width, attention == "flash", int(os.environ["OMP_NUM_THREADS"]))
    version = f"of llama-cpp-python {writer.api.__version__}"
    return Library(version, {"generate": writer.generate}, clock=writer.seconds_so_far)


def prepare(library: Library, case: str, results_path: str, *words: str) -> Callable[[], Any]:
    def read(place: int, word: str) -> Any:
        if "|" not in word:
            return word
        path, dtype, sizes = word.split("|")
        return library.adopt(case, place, np.fromfile(path, dtype).reshape([int(size) for size in sizes.split(",")]))

    run = partial(library.cases[case], *itertools.starmap(read, enumerate(words)))
    results = run()
    with open(results_path, "wb") as file:
        for result in results if isinstance(results, tuple) else [results]:
            file.write(library.to_numpy(result).tobytes())
    return run


def seconds(library: Library, run: Callable[[], Any], count: int) -> float:
    started = library.clock()
    for _ in itertools.repeat(None, count):
        run()
    return library.clock() - started


def serve(name: str, *settings: str) -> None:
    libraries: dict[str, Callable[..., Library]] = {
        "NumPy": numpy_library,
        "PyTorch": torch_library,
        "JAX": jax_library,
        "CasADi": casadi_library,
        "ONNX Runtime": onnx_runtime_library,
        "tokenizers": tokenizers_library,
        "llama.cpp": llama_cpp_library,
    }
    library = libraries[name](*settings)
    for line in sys.stdin:
        command, *words = line.rstrip("\n").split("\t")
        if command == "prepare":
            run = prepare(library, *words)
        print(seconds(library, run, int(words[0])) if command == "time" else f"{name} {library.version}", flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
