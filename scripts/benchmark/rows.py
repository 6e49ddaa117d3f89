"""The rows of the benchmark, and their targets."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import decomposition_works
import layer_works
import model_works
import neighbour_works
import onnx_works
import resnet_works
import robot_works
import signal_works
import tokenizer_works
import training_works
import works
from sides import (
    CASADI,
    EIGEN,
    EIGEN_ON_ALL_CORES,
    JAX,
    MEMCPY,
    NUMPY,
    ONNX_RUNTIME,
    OPENBLAS,
    OURS,
    OURSELVES,
    PYTORCH,
    READ,
    TOKENIZERS,
    Side,
    llama_cpp,
    lua,
    probe,
    python,
)
from works import BATCH_ELEMENTS, Work

PEERS = (NUMPY, PYTORCH, JAX)


@dataclass
class Against:
    """The fastest of these sides should take `target` times as long as we do."""

    sides: Sequence[Side]
    target: float | None = None
    # Their work, from ours, and what to call it, where it is not the same.
    work: Callable[[Work], Work] = lambda ours: ours
    label: str = ""


@dataclass
class Race:
    name: str
    work: Callable[[], Work]
    against: Sequence[Against]
    ours: Side = OURS
    # The op and the order whose error is given beside the row.
    accuracy: tuple[str, int] | None = None


@dataclass
class Limit:
    name: str
    measure: Callable[[], float]
    most: float | None
    unit: str = ""


def on_matrices(case: str, n: int, count: int | None, *against: Against, name: str = "", ours: Side = OURS) -> Race:
    name = name or (f"one {case} {n}x{n}" if count is None else f"batched {case} {n}x{n}")
    accuracy = (case, n) if case in ("inverse", "det") else None
    return Race(name, partial(works.on_matrices, case, n, count), against, ours, accuracy)


def batch(case: str, n: int, target: float, *others: Against) -> Race:
    return on_matrices(case, n, BATCH_ELEMENTS // n**2, Against(PEERS, target), *others)


def recording(name: str, work: Callable[[], Work]) -> Race:
    without = Against([OURSELVES], 1 / 3, lambda _: work(), "the same call without")
    return Race(f"{name}, recording a gradient", lambda: replace(work(), case=f"{work().case}_on_tape"), [without])


def one_call() -> Iterator[Race | Limit]:
    inverse, matmul = (partial(works.on_matrices, case, 4, None) for case in ("inverse", "matmul"))
    yield on_matrices("inverse", 4, None, Against(PEERS, 25))
    yield Race(
        "one inverse 4x4 in float32", lambda: works.single_inverse(works.matrices(4, None)), [Against(PEERS, 25)]
    )
    plain = Against(PEERS, 25, lambda _: inverse())
    yield Race("one inverse 4x4 with a trailing nil", lambda: replace(inverse(), case="inverse_with_nil"), [plain])
    yield on_matrices("matmul", 4, None, Against(PEERS, 12))
    yield Race("one add of 4 elements", works.add, [Against(PEERS, 4)])
    yield recording("one inverse 4x4", inverse)
    yield recording("one matmul 4x4", matmul)
    yield recording("one add of 4 elements", works.add)
    for collector in ("incremental", "generational"):
        for live in (0, 100_000):
            ours, tables = lua("Moontensor", "ours", collector, live), lua("Lua tables", "tables", collector, live)
            for case in ("inverse", "matmul"):
                name = f"one {case} 4x4, {collector} collector" + (f", {live:,} live tables" if live else "")
                yield on_matrices(case, 4, None, Against([tables], 2), name=name, ours=ours)
    for case in ("inverse", "matmul"):
        yield Limit(f"one {case} 4x4 with out, allocated", partial(probe, "allocated", case), 0, " bytes")


def batches() -> Iterator[Race | Limit]:
    limits = Against([MEMCPY], 0.5, works.copy_of), Against([EIGEN], 1)
    for n in (2, 3, 4):
        yield batch("inverse", n, 10, *limits, Against([EIGEN_ON_ALL_CORES], 1 if n > 2 else None))
    for n, target in ((8, 5), (16, 8), (32, 8), (128, 1.5)):
        yield batch("inverse", n, target)
    for n, target in ((4, 8), (8, 4), (32, 5)):
        yield batch("det", n, target)
    yield batch("solve", 4, 6)
    yield batch("matmul", 4, 5)
    count = BATCH_ELEMENTS // 16
    random = Against([OURSELVES], 1 / 1.5, lambda _: works.single_inverse(works.matrices(4, count)), "random matrices")
    yield Race("batched inverse of float32 poses", lambda: works.single_inverse(works.poses(count)), [random])


def decompositions() -> Iterator[Race]:
    ours, peers = lua("Moontensor", "ours", threads=1), [peer[-1:] for peer in PEERS]
    for case, n, target in (("svd", 3, 20), ("eigh", 3, 20), ("qr", 3, 10), ("svd", 6, 8), ("eigh", 6, 8)):
        work = partial(decomposition_works.batch, case, n)
        yield Race(f"batched {case} {n}x{n}, one thread", work, [Against(peers, target)], ours)


def usual_batch(case: str, n: int, _: Work) -> Work:
    return works.on_matrices(case, n, BATCH_ELEMENTS // n**2)


def growth() -> Iterator[Race | Limit]:
    for case, n in (("inverse", 4), ("inverse", 32), ("det", 8)):
        # The usual batch fits in a large cache and this one does not, so some loss is the memory's.
        usual = Against([OURSELVES], 1 / 1.5, partial(usual_batch, case, n), "the usual batch")
        limits = [Against([MEMCPY], 0.5, works.copy_of)] if n == 4 else []
        yield on_matrices(case, n, 10 * BATCH_ELEMENTS // n**2, usual, *limits, name=f"tenfold {case} {n}x{n}")
    for n in (4, 32):
        measure = partial(probe, "inverse_memory", n, 10 * BATCH_ELEMENTS // n**2)
        yield Limit(f"tenfold inverse {n}x{n}, peak memory", measure, 1.2, "× the result")


def large() -> Iterator[Race]:
    yield on_matrices("inverse", 1024, None, Against(PEERS, 1.2))
    yield on_matrices("det", 1024, None, Against(PEERS, 1))
    yield on_matrices("matmul", 1024, None, Against([OPENBLAS], 1 / 1.05), Against(PEERS))
    for case, target in (("trunc", 1.8), ("exp", 1.5), ("allclose", 1.5), ("sum", 1), ("formula", 3)):
        name = "`trunc(a*b + a)*0.5 - b` as a program" if case == "formula" else case
        yield Race(f"{name}, 10 million float32", partial(works.elementwise, case), [Against(PEERS, target)])


def applications() -> Iterator[Race | Limit]:
    yield Race("Kalman step", partial(works.kalman, "kalman"), [Against([NUMPY], 10)])
    calls = Against([OURSELVES], 2, lambda _: works.kalman("kalman"), "the same calls")
    yield Race("Kalman step as a program", partial(works.kalman, "kalman_program"), [calls])
    for case in ("inverse", "det"):
        yield Race(f"forward and backward, {case} 4x4", partial(works.gradient, case), [Against([PYTORCH], 5)])
    yield Race("training step", works.training_step, [Against([PYTORCH], 3)])
    yield Limit("require, time", lambda: 1e3 * statistics.median(probe("require_time") for _ in range(21)), 2, " ms")
    yield Limit("require, threads started", partial(probe, "require_threads"), 0)


def compiled() -> Iterator[Race | Limit]:
    ours, jax = lua("Moontensor", "robots"), [JAX[-1:]]
    for name, work, first_call in (
        ("extended Kalman step", robot_works.filter_steps, robot_works.filter_first_call),
        ("arm iteration", robot_works.arm_iterations, robot_works.arm_first_call),
    ):
        yield Race(f"compiled {name}", work, [Against(jax, 8), Against([CASADI])], ours)
        yield Race(f"compiled {name}, first call", first_call, [Against(jax, 20)], ours)
    yield Race("compiled iteration of 1,000 arms", robot_works.many_arms, [Against(jax, 4)], ours)
    yield Limit("compiled frame of particles, 99th percentile", partial(probe, "frame_spread"), 2, "× the median")


def layers() -> Iterator[Race | Limit]:
    for suffix, ours, theirs in (
        (", one thread", lua("Moontensor", "layers", threads=1), PYTORCH[-1:]),
        ("", lua("Moontensor", "layers"), PYTORCH),
    ):
        against = [Against([theirs], 1)]
        for rows in (1, 2, 16, 256):
            yield Race(f"linear of {rows}x576 to 1536{suffix}", partial(layer_works.linear, rows), against, ours)
        worst = partial(layer_works.worst_linear_ratio, ours, theirs)
        yield Limit(f"linear at its worst row count up to 256{suffix}", worst, 1, "× PyTorch's time")
        yield Race(f"causal attention over 2,048 tokens{suffix}", layer_works.causal_attention, against, ours)
    sizes = layer_works.HEADS, layer_works.KEY_HEADS, layer_works.TOKENS, layer_works.WIDTH
    yield Limit("causal attention, peak memory", partial(probe, "attention_memory", *sizes), 20, " MiB")


def training() -> Iterator[Race]:
    on_all, on_one = lua("Moontensor", "training"), lua("Moontensor", "training", threads=1)
    for name, case, target in (("CNN", "train_cnn", 2), ("transformer", "train_transformer", 1.5)):
        work = partial(training_works.training_steps, case)
        yield Race(f"training a small {name}, one thread", work, [Against([PYTORCH[-1:]], target)], on_one)
        yield Race(f"training a small {name}", work, [Against([PYTORCH], target)], on_all)


def inference() -> Iterator[Race]:
    on_all, on_one = lua("Moontensor", "resnet"), lua("Moontensor", "resnet", threads=1)
    yield Race("ResNet-18 on one image, one thread", resnet_works.one_image, [Against([PYTORCH[-1:]], 1.3)], on_one)
    yield Race("ResNet-18 on one image", resnet_works.one_image, [Against([PYTORCH], 1.3)], on_all)


# A process holds one case at a time, so a row with several of PyTorch's takes more of them.
PYTORCH_AGAIN = python("PyTorch")
MODELS_BY_THREADS = (
    (", one thread", lua("Moontensor", "models", threads=1), slice(-1, None)),
    ("", lua("Moontensor", "models"), slice(None)),
)


def encoders() -> Iterator[Race | Limit]:
    for suffix, ours, settings in MODELS_BY_THREADS:
        for bits, tokens, target in ((0, 16, 1.2), (0, 128, 1), (8, 16, 2), (8, 128, 1.4)):
            name = f"MiniLM embedding{f' at {bits} bits' if bits else ''}, {tokens} tokens{suffix}"
            against = Against([ONNX_RUNTIME[settings]], target, partial(model_works.hidden_states, tokens))
            yield Race(name, partial(model_works.embed, tokens, bits), [against], ours)
    for bits, most in ((8, 0.005), (4, None)):
        measure = partial(model_works.loss, "lost_cosine", model_works.ENCODER, bits)
        yield Limit(f"MiniLM embedding at {bits} bits, 1 - the worst cosine to float32", measure, most)
    yield Limit("MiniLM embedding from a new process, time", model_works.first_embedding_milliseconds, 100, " ms")
    yield Limit("MiniLM embedding from a new process, memory", model_works.first_embedding_memory, 1.2, "× the weights")


def writers() -> Iterator[Race | Limit]:
    for suffix, ours, settings in MODELS_BY_THREADS:
        in_bfloat16, again = Against([PYTORCH[settings]], label="PyTorch in bfloat16"), [PYTORCH_AGAIN[settings]]
        in_float32 = Against(again, work=model_works.in_float32, label="PyTorch in float32")
        f16, q8_0 = (llama_cpp(width, ours[0].threads) for width in ("F16", "Q8_0"))
        # A prompt's target is for each side at its faster width, and ours is 8 bits.
        for bits, name, for_a_token, share, for_a_prompt in (
            (0, "in bfloat16", Against([f16], 1), None, Against([f16])),
            (8, "at 8 bits", Against([q8_0], 1.2), 0.8, Against([f16, q8_0], 1.1)),
        ):
            work = partial(model_works.generate, model_works.SHORT_PROMPT, model_works.NEW_TOKENS, bits)
            reading = Against(again, share, partial(model_works.reading_weights, bits), "reading as many bytes")
            yield Race(f"SmolLM2 {name}, a new token{suffix}", work, [for_a_token, in_bfloat16, reading], ours)
            work, against = partial(model_works.generate, 64, 1, bits), [for_a_prompt, in_bfloat16, in_float32]
            yield Race(f"SmolLM2 {name}, a prompt of 64 tokens{suffix}", work, against, ours)
    for bits in (8, 4):
        measure = partial(model_works.loss, "added_perplexity", model_works.WRITER, bits)
        yield Limit(f"SmolLM2 at {bits} bits, added perplexity", measure, None, "%")


def onnx_files() -> Iterator[Race]:
    on_all, on_one = lua("Moontensor", "onnx"), lua("Moontensor", "onnx", threads=1)
    for tokens in (16, 128):
        name, work = f"MiniLM from its ONNX file, {tokens} tokens", partial(onnx_works.one_text, tokens)
        yield Race(f"{name}, one thread", work, [Against([ONNX_RUNTIME[-1:]], 1)], on_one)
        yield Race(name, work, [Against([ONNX_RUNTIME], 1)], on_all)


def tokenizing() -> Iterator[Race]:
    ours = lua("Moontensor", "tokenizer", threads=1)
    for name, model in tokenizer_works.MODELS.items():
        for text, characters in (("200 characters", 200), ("the manual", None)):
            work = partial(tokenizer_works.tokenize, model, characters)
            yield Race(f"tokenizing {text}, {name}", work, [Against([TOKENIZERS], 2)], ours)


def signals() -> Iterator[Race]:
    ours, against = lua("Moontensor", "signals", threads=1), [Against([NUMPY[-1:]], 1.5)]
    yield Race("convolve of 63 taps on a block of 512", signal_works.convolve, against, ours)
    for name, work in (("lfilter", signal_works.lfilter), ("sosfilt", signal_works.sosfilt)):
        for samples, order in ((512, 4), (48_000, 2), (48_000, 8)):
            yield Race(f"{name} of order {order} on {samples:,} samples", partial(work, samples, order), against, ours)
    for dtype in ("float64", "float32"):
        yield Race(f"gaussian_filter of 512x512, {dtype}", partial(signal_works.gaussian_filter, dtype), against, ours)


def load_memory(extension: str) -> float:
    return probe("load_memory", works.load(extension).inputs[0])


def files() -> Iterator[Race | Limit]:
    for extension in ("npy", "safetensors", "csv"):
        is_text = extension == "csv"
        against = [Against([NUMPY], 2)] if is_text else [Against([READ], 0.8, works.bytes_of), Against([NUMPY])]
        yield Race(f"load .{extension}", partial(works.load, extension), against)
        most = 2.5 if is_text else 1.2
        yield Limit(f"load .{extension}, peak memory", partial(load_memory, extension), most, "× the result")


def neighbours() -> Iterator[Race]:
    ours = lua("Moontensor", "neighbours", threads=1)
    tree = Against([NUMPY[-1:]], 1.5, label="SciPy's k-d tree")
    yield Race("nearest of 100,000 points in 3 dimensions, one thread", neighbour_works.in_space, [tree], ours)
    products = [lua("Moontensor", "ours", threads=1), NUMPY[-1:]]
    product = Against(products, 0.8, neighbour_works.product_alone, "the matrix product alone")
    yield Race("nearest of 20,000 in 384 dimensions, one thread", neighbour_works.among_embeddings, [product], ours)


# The rows, under the headings that they have in docs/performance.md.
SECTIONS: dict[str, Sequence[Race | Limit]] = {
    "Single calls": [*one_call()],
    "Batches and large tensors": [*batches(), *decompositions(), *growth(), *large()],
    "Filters and gradients, in plain calls": [*applications()],
    "Compiled functions, on one thread": [*compiled()],
    "Networks": [*layers(), *training(), *inference()],
    "Pretrained models": [*encoders(), *writers(), *onnx_files(), *tokenizing()],
    "Signals and neighbours, on one thread": [*signals(), *neighbours()],
    "Files": [*files()],
}
