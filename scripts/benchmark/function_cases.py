"""What functions.py times: each case as Lua and as Python, and the operands that both name."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

Results = list[NDArray[Any]]


def as_they_are(results: Results) -> Results:
    return results


@dataclass(frozen=True)
class Case:
    lua: str
    python: str
    # What must agree, where a result is not unique.
    compared: Callable[[Results], Results] = as_they_are
    # The results that are indices, which count from 1 in Lua.
    indices: tuple[int, ...] = ()
    large_only: bool = False

    @property
    def functions(self) -> list[str]:
        """The functions that the Lua calls."""
        return re.findall(r"\bmt\.([\w.]+)\(", self.lua)


def case(lua: str, python: str | None = None, **details: Any) -> Case:
    """The Python is the Lua with np for mt, unless it is given."""
    return Case(lua, python or lua.replace("mt.", "np."), **details)


def each(names: str, arguments: str, python_arguments: str | None = None, **details: Any) -> list[Case]:
    """A case for each of some functions that NumPy has under the same name."""
    return [
        case(f"mt.{name}({arguments})", f"np.{name}({python_arguments or arguments})", **details)
        for name in names.split()
    ]


def shapes(results: Results) -> Results:
    return [np.zeros_like(result) for result in results]


def magnitudes(results: Results) -> Results:
    return [np.abs(result) for result in results]


def spectrum(results: Results) -> Results:
    return [np.sort(np.abs(results[0]))]


def in_order(results: Results) -> Results:
    return [np.sort(results[0])]


def distribution(results: Results) -> Results:
    """The shape and dtype, and of a large sample the mean and spread too, to two digits."""
    sample = results[0]
    moments = np.round([sample.mean(), sample.std()], 2) if sample.size > 1000 else np.zeros(2)
    return [np.zeros_like(sample), moments]


# Operands that hold indices. Lua's copies count from 1.
INDEX_OPERANDS = ("places", "columns", "row_places")


def operands(n: int) -> dict[str, Any]:
    """For n of 8 or a million. Each array has n elements, unless it is a small partner of one that has."""
    rng = np.random.default_rng(1)
    height, width, order = (2, 4, 2) if n == 8 else (1000, 1000, 100)
    x, y = rng.standard_normal((2, n))
    square = rng.standard_normal((order, order, order)) / order**0.5 + 2 * np.eye(order)
    symmetric = square @ square.mT
    turns, turns2 = (Rotation.from_rotvec(part[: n // 4 * 3].reshape(-1, 3) / 2) for part in (x, y))
    return {
        "n": n,
        "height": height,
        "width": width,
        "x": x,
        "y": y,
        "same": x.copy(),
        "target": x.copy(),
        "one": np.zeros(1),
        "gappy": np.where(rng.random(n) < 0.1, np.nan, x),
        "unit": rng.random(n),
        "above_one": 1 + rng.exponential(size=n),
        "ordered": np.sort(y),
        "knots": np.linspace(-5, 5, min(n, 1000)),
        "x32": x.astype(np.float32),
        "y32": y.astype(np.float32),
        "z": x + 1j * y,
        "w": y - 2j * x,
        "half": np.fft.rfft(x),
        "i": rng.integers(-n, n, n),
        "j": rng.integers(1, 60, n),
        "bytes": rng.integers(0, 256, n, np.uint8),
        "counts": rng.integers(0, 3, n),
        "mask": x > 0,
        "other_mask": y > 0,
        "trues": np.ones(n, bool),
        "falses": np.zeros(n, bool),
        "places": rng.integers(0, n, n),
        "columns": rng.integers(0, width, (height, width)),
        "row_places": rng.integers(0, height, height),
        "m": x.reshape(height, width),
        "m2": y.reshape(height, width),
        "m32": x.astype(np.float32).reshape(height, width),
        "mz": (x + 1j * y).reshape(height, width),
        "half_m": np.fft.rfft2(x.reshape(height, width)),
        "row": y[:width],
        "column": y[:height].reshape(height, 1),
        "rows100": x.reshape(-1, min(n, 100)),
        "tall": rng.standard_normal((n // order, order)),
        "tall_side": rng.standard_normal(n // order),
        "points": rng.standard_normal((n // 3, 3)),
        "points2": rng.standard_normal((n // 3, 3)),
        "point": rng.standard_normal(3),
        "cube": x.reshape(order, order, order),
        "square": square,
        "symmetric": symmetric,
        "lower": np.linalg.cholesky(symmetric),
        "quats": turns.as_quat(),
        "quats2": turns2.as_quat(),
        "rotvecs": turns2.as_rotvec(),
        "rotations": turns.as_matrix(),
        "pair": rng.standard_normal((1, 2) if n == 8 else (10, 10)),
        "block": rng.standard_normal((order, order)),
        "taps": rng.standard_normal((order, order, 2)),
        "stencils": rng.standard_normal((order, order // 2, 2, 2)),
    }


ELEMENTWISE = [
    *each("negative positive square reciprocal abs sign signbit ceil floor trunc round exp expm1", "x"),
    *each("sin cos tan atan sinh cosh tanh asinh isnan isinf isfinite", "x"),
    *each("sqrt log log1p log2 log10 asin acos atanh", "unit"),
    *each("acosh", "above_one"),
    *each("add subtract multiply divide floor_divide remainder hypot copysign nextafter logaddexp atan2", "x, y"),
    *each("maximum minimum equal not_equal less less_equal greater greater_equal isclose", "x, y"),
    *each("allclose array_equal", "x, same"),
    *each("pow", "unit, y"),
    *each("conj real imag abs exp sqrt", "z"),
    *each("multiply divide", "z, w"),
    *each("bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift", "i, j"),
    *each("add multiply floor_divide remainder", "i, j"),
    *each("bitwise_invert", "i"),
    *each("logical_and logical_or logical_xor", "mask, other_mask"),
    *each("logical_not", "mask"),
    *each("exp sin tanh", "x32"),
    *each("add", "x32, y32"),
    *each("add", "x, i"),
    *each("where", "mask, x, y"),
    *each("clip", "x, -1, 1"),
    *each("nan_to_num", "gappy"),
    case("x * 2.5"),
    case("i // 7"),
    case("bytes // 7"),
    case("x ^ 2", "x ** 2"),
    case("mt.complex(x, y)", "x + 1j * y"),
    case("mt.sigmoid(x)", "scipy.special.expit(x)"),
    case("mt.erf(x)", "scipy.special.erf(x)"),
    case("mt.relu(x)", "np.maximum(x, 0)"),
    case("mt.increment(one, 0)", "np.add(one, 0, out=one)"),
]

CREATION = [
    *each("zeros ones", "{ n }", "n"),
    *each("empty", "{ n }", "n", compared=shapes),
    *each("full", "{ n }, 1.5", "n, 1.5"),
    *each("zeros_like ones_like copy asarray", "x"),
    *each("empty_like", "x", compared=shapes),
    *each("full_like", "x, 1.5"),
    *each("eye", "height, width"),
    *each("arange", "n"),
    *each("linspace", "0, 1, n"),
    *each("meshgrid", "row, row"),
    *each("tril triu", "m"),
    *each("astype", 'x, "float32"'),
    *each("astype", 'above_one, "uint8"'),
    case("mt.tensor(x)", "np.array(x)"),
    case('mt.to(x, "cpu")', 'x.to_device("cpu")'),
    case("mt.detach(x)", "x.view()"),
    case("mt.fill_(target, 1.5)", "target.fill(1.5) or target"),
    case("mt.frombytes(x:tobytes(), { n })", "np.frombuffer(x.tobytes()).copy()"),
    case("mt.rand({ n })", "rng.random(n)", compared=distribution),
    case("mt.randn({ n })", "rng.standard_normal(n)", compared=distribution),
    case("mt.randint(1, 4, { n })", "rng.integers(1, 5, n)", compared=distribution),
    case('mt.randint(1, 4, { n }, "uint8")', 'rng.integers(1, 5, n, "uint8")', compared=distribution),
    case("mt.randperm(n)", "rng.permutation(n)", compared=in_order, indices=(0,)),
]

ARRANGING = [
    *each("concat stack", "{ x, y }", "(x, y)"),
    *each("split", "x, 4"),
    *each("unstack matrix_transpose flip diag linalg.diagonal", "m"),
    *each("broadcast_arrays", "m, row"),
    *each("broadcast_to", "row, { height, width }", "row, (height, width)"),
    *each("reshape", "x, { height, width }", "x, (height, width)"),
    *each("permute_dims", "m, { 2, 1 }", "m, (1, 0)"),
    *each("moveaxis", "cube, 1, 3", "cube, 0, 2"),
    *each("expand_dims", "x, 1", "x, 0"),
    *each("squeeze", "column, 2", "column, 1"),
    *each("diag", "row"),
    *each("roll", "x, 3"),
    *each("roll", "m, 1, { axis = 2 }", "m, 1, axis=1"),
    *each("tile", "row, { height }", "row, height"),
    *each("tile", "x, { 2 }", "x, 2"),
    *each("pad", "m, 1"),
    *each("pad", 'm, 1, { mode = "edge" }', 'm, 1, mode="edge"'),
    case("mt.repeat_interleave(x, 2)", "np.repeat(x, 2)"),
    case("mt.repeat_interleave(x, counts)", "np.repeat(x, counts)"),
    case("mt.flatten(m)", "m.flatten()"),
    *each("take", "x, places"),
    *each("take_along_axis", "m, columns"),
    case("mt.scatter_add(x, places, y)", "np.add.at(total := x.copy(), places, y) or total"),
    case("x[places]"),
    case("m[row_places]"),
    case("x[mask]"),
]

REDUCTIONS = [
    *each("sum mean var std max min count_nonzero cumulative_sum diff median", "x"),
    *each("prod cumulative_prod", "x"),
    *each("argmax argmin", "x", indices=(0,)),
    *each("nansum nanmean nanmax nanmin", "gappy"),
    *each("sum max cumulative_sum", "i"),
    *each("sum max", "x32"),
    *each("sum count_nonzero", "mask"),
    *each("all", "trues"),
    *each("any", "falses"),
    *each("quantile", "x, 0.3"),
    *each("histogram", "x"),
    *each("interp", "x, knots, knots"),
    *each("interp", "ordered, knots, knots"),
    *each("cov", "m"),
    case("mt.logsumexp(x)", "scipy.special.logsumexp(x)"),
    case("mt.softmax(m)", "scipy.special.softmax(m, -1)"),
    case("mt.log_softmax(m)", "scipy.special.log_softmax(m, -1)"),
]

# Our sorts are stable. For argsort that shows in the result, so NumPy is asked for the same.
SORTING = [
    *each("sort", "x"),
    *each("sort", "x32"),
    *each("sort", "i"),
    *each("sort", "j"),
    *each("sort", "rows100", large_only=True),
    *each("argsort", "x", "x, stable=True", indices=(0,)),
    *each("searchsorted", "ordered, x", indices=(0,)),
    *each("isin", "i, j"),
    *each("isin", "x, point"),
    *each("nonzero", "mask", indices=(0,)),
    *each("unique_values", "i", compared=in_order),
    *each("unique_values", "x", compared=in_order),
    *each("unique_counts", "i"),
    *each("unique_inverse", "i", indices=(1,)),
    *each("unique_all", "i", indices=(1, 2)),
    case("mt.topk(x, 3)", "x[top := (some := np.argpartition(x, -3)[-3:])[np.argsort(-x[some])]], top", indices=(1,)),
]

LINEAR_ALGEBRA = [
    *each("linalg.inv linalg.det linalg.slogdet linalg.svdvals linalg.pinv linalg.matrix_rank linalg.cond", "square"),
    *each("linalg.matrix_norm linalg.trace", "square"),
    *each("linalg.cholesky linalg.eigvalsh", "symmetric"),
    *each("linalg.qr linalg.svd", "square", compared=magnitudes),
    *each("linalg.eigh", "symmetric", compared=magnitudes),
    *each("linalg.eig linalg.eigvals", "square", compared=spectrum),
    *each("linalg.solve matmul", "square, cube"),
    *each("linalg.matrix_power", "square, 3"),
    *each("linalg.vector_norm", "x"),
    *each("linalg.outer", "row, row"),
    *each("linalg.cross vecdot", "points, points2"),
    *each("vecdot", "x, y"),
    *each("vecdot", "z, w"),
    *each("matmul", "m, row"),
    case("mt.nn.linear(m, m2)", "m @ m2.T"),
    case(
        "mt.nn.scaled_dot_product_attention(cube, cube, square, { scale = 0.1 })",
        "(lambda e: e @ square / e.sum(-1, keepdims=True))(np.exp(0.1 * cube @ cube.mT))",
    ),
    case(
        "mt.nn.rope(m, { interleaved = true })",
        "(m.view(complex) * np.exp(1j * np.outer(range(height), 1e-4 ** (np.r_[:width:2] / width)))).view(float)",
    ),
    *each("tensordot", "m, m2"),
    *each("kron", "pair, block"),
    *each("einsum", '"ij,kj->ik", m, m2', '"ij,kj->ik", m, m2, optimize=n > 8'),
    *each("einsum", '"ij,ij->i", m, m2'),
    case("(mt.linalg.inv_ex(square))", "np.linalg.inv(square)"),
    case("(mt.linalg.lstsq(tall, tall_side))", "np.linalg.lstsq(tall, tall_side)[0]"),
    case("mt.linalg.lu(square)", "scipy.linalg.lu(square)"),
    case("mt.linalg.matrix_exp(square)", "scipy.linalg.expm(square)"),
    case(
        "mt.linalg.solve_triangular(lower, cube, { lower = true })",
        "scipy.linalg.solve_triangular(lower, cube, lower=True)",
    ),
    case("mt.linalg.cholesky_solve(lower, cube)", "scipy.linalg.cho_solve((lower, True), cube)"),
]

FOURIER = [
    *each("fft.fft fft.ifft", "z"),
    *each("fft.rfft fft.ihfft fft.fftshift fft.ifftshift", "x"),
    *each("fft.irfft fft.hfft", "half"),
    *each("fft.fftn fft.ifftn", "mz"),
    *each("fft.rfftn fft.rfft", "m"),
    *each("fft.irfftn", "half_m"),
    *each("fft.fftfreq fft.rfftfreq", "n"),
]


def standardized(x: str, axes: str) -> str:
    return f"({x} - {x}.mean({axes}, keepdims=True)) / np.sqrt({x}.var({axes}, keepdims=True) + 1e-5)"


NETWORK_FUNCTIONS = [
    case("mt.nn.gelu(x)", "x * scipy.special.ndtr(x)"),
    case("mt.nn.silu(x)", "x * scipy.special.expit(x)"),
    case("mt.nn.mish(x)", "x * np.tanh(np.logaddexp(x, 0))"),
    case("mt.nn.hardswish(x)", "x * np.clip(x + 3, 0, 6) / 6"),
    case("mt.nn.logsigmoid(x)", "scipy.special.log_expit(x)"),
    case("mt.nn.leaky_relu(x)", "np.maximum(x, 0.01 * x)"),
    case("mt.nn.elu(x)", "np.where(x > 0, x, np.expm1(x))"),
    case("mt.nn.softplus(x)", "np.logaddexp(x, 0)"),
    case("mt.nn.glu(m)", "m[:, : width // 2] * scipy.special.expit(m[:, width // 2 :])"),
    case("mt.nn.dropout(x, 0.25)", "np.where(rng.random(n, np.float32) < 0.25, 0, x / 0.75)", compared=shapes),
    case("mt.nn.layer_norm(m, width, row, row)", standardized("m", "1") + " * row + row"),
    case("mt.nn.rms_norm(m, width, row)", "m / np.sqrt(np.square(m).mean(1, keepdims=True)) * row"),
    case("mt.nn.group_norm(cube, 1)", standardized("cube", "(1, 2)")),
    case("mt.nn.batch_norm(cube, { training = true })", standardized("cube", "(0, 2)")),
    case("mt.nn.normalize(m)", "m / np.linalg.vector_norm(m, axis=1, keepdims=True)"),
    case("mt.nn.cosine_similarity(m, m2)", "np.vecdot(m, m2) / np.sqrt(np.vecdot(m, m) * np.vecdot(m2, m2))"),
    case("mt.nn.mse_loss(x, y)", "np.square(x - y).mean()"),
    case("mt.nn.l1_loss(x, y)", "np.abs(x - y).mean()"),
    case("mt.nn.huber_loss(x, y)", "scipy.special.huber(1, x - y).mean()"),
    case("mt.nn.binary_cross_entropy_with_logits(x, unit)", "(np.logaddexp(x, 0) - x * unit).mean()"),
    case("mt.nn.nll_loss(m, row_places)", "-m[np.arange(height), row_places].mean()"),
    case(
        "mt.nn.cross_entropy(m, row_places)", "-scipy.special.log_softmax(m, 1)[np.arange(height), row_places].mean()"
    ),
    case("mt.nn.embedding(row_places, m)", "m[row_places]"),
    case("mt.nn.one_hot(row_places, width)", "(row_places[:, None] == np.arange(width)).astype(np.int64)"),
]

WINDOWS = "np.lib.stride_tricks.sliding_window_view"
# The elements of `cube` under each place of a window that moves by 2.
PAIRS = "cube[..., ::2], cube[..., 1::2]"
QUADS = "cube[:, ::2, ::2], cube[:, ::2, 1::2], cube[:, 1::2, ::2], cube[:, 1::2, 1::2]"

SLIDING_WINDOWS = [
    case("mt.nn.conv1d(cube, taps)", "taps[..., 0].copy() @ cube[..., :-1] + taps[..., 1].copy() @ cube[..., 1:]"),
    case(
        "mt.nn.conv2d(cube[{ { 1, -1, step = 2 } }], stencils)",
        f"np.tensordot(stencils, {WINDOWS}(cube[::2], (2, 2), (1, 2)), ((1, 2, 3), (0, 3, 4)))",
    ),
    case(
        "mt.nn.conv_transpose1d(cube, taps, { stride = 2 })",
        "np.einsum('nci,coa->noia', cube, taps, optimize=n > 8).reshape(len(cube), len(cube), -1)",
    ),
    case(
        "mt.nn.conv_transpose2d(cube, stencils, { stride = 2 })",
        "np.einsum('cij,coab->oiajb', cube, stencils, optimize=n > 8).reshape(-1, 2 * len(cube), 2 * len(cube))",
    ),
    case("mt.nn.max_pool1d(cube, 2)", f"np.maximum({PAIRS})"),
    case("mt.nn.max_pool2d(cube, 2)", f"np.maximum.reduce([{QUADS}])"),
    case("mt.nn.avg_pool1d(cube, 2)", f"np.add({PAIRS}) / 2"),
    case("mt.nn.avg_pool2d(cube, 2)", f"np.add.reduce([{QUADS}]) / 4"),
    case("mt.nn.adaptive_avg_pool2d(cube, 1)", "cube.mean((1, 2), keepdims=True)"),
    case("mt.nn.interpolate(cube, { scale_factor = 2 })", "cube.repeat(2, 2)"),
]

SIGNALS = [
    *each("convolve correlate", "x, point"),
    case("mt.signal.convolve2d(m, pair)", "scipy.signal.convolve2d(m, pair)"),
    case("mt.signal.gaussian_filter(m, 2)", "scipy.ndimage.gaussian_filter(m, 2)"),
    case("mt.signal.resample_poly(x, 2, 3)", "scipy.signal.resample_poly(x, 2, 3)"),
    case("mt.signal.lfilter(point, { 1, -0.5, 0.25 }, x)", "scipy.signal.lfilter(point, [1, -0.5, 0.25], x)"),
    case("mt.signal.sosfilt({ { 1, 2, 1, 1, -0.5, 0.25 } }, x)", "scipy.signal.sosfilt([[1, 2, 1, 1, -0.5, 0.25]], x)"),
    case("mt.signal.butter(2, 0.25)", "scipy.signal.butter(2, 0.25, output='sos')"),
]

LAYOUTS = [
    *(
        case(
            f"mt.{name}({operand}, {axis + 1})", f"np.{name}({operand}, axis={axis})", large_only=True, indices=indices
        )
        for name, indices in [("sum", ()), ("var", ()), ("max", ()), ("argmax", (0,)), ("cumulative_sum", ())]
        for operand, axes in [("m", (0, 1)), ("m.T", (0, 1)), ("m32", (0, 1)), ("points", (0, 1)), ("cube", (1,))]
        for axis in axes
    ),
    *each("sort", "m, 1", "m, 0", large_only=True),
    case("mt.copy(m.T)", "m.T.copy()"),
    case("mt.copy(points.T)", "points.T.copy()"),
    case("mt.copy(mt.flip(x))", "np.flip(x).copy()"),
    case("mt.exp(m.T)"),
    case("m.T + m2.T"),
    case("m + m2.T", large_only=True),
    case("m + row"),
    case("m + column"),
    case("points + point"),
    case("points * points2[{ {}, { 1, 1 } }]", "points * points2[:, :1]"),
    case("x[{ { 1, -1, step = 2 } }] + y[{ { 2, -1, step = 2 } }]", "x[::2] + y[1::2]"),
    case("m[{ {}, { 2, -1 } }] - m[{ {}, { 1, -2 } }]", "m[:, 1:] - m[:, :-1]"),
    case("mt.sum(x[{ { 1, -1, step = 2 } }])", "np.sum(x[::2])"),
    case("mt.sum(m[{ {}, { 2, -1 } }])", "np.sum(m[:, 1:])"),
    case("mt.concat({ points, points2 }, 2)", "np.concat((points, points2), axis=1)"),
    case("mt.stack({ x, y }, 2)", "np.stack((x, y), axis=1)"),
]

BEYOND_THE_STANDARD = [
    *each("cbrt exp2 sinc deg2rad rad2deg", "x"),
    *each("fmod fmax fmin append", "x, y"),
    *each("gcd lcm intersect1d union1d setdiff1d", "i, j"),
    *each("angle", "z"),
    *each("round", "x, { decimals = 2 }", "x, 2"),
    *[case(f"mt.{name}(unit)", f"scipy.special.{name}(unit)") for name in ("erfc", "erfinv", "digamma")],
    case("mt.lgamma(above_one)", "scipy.special.gammaln(above_one)"),
    case("mt.rsqrt(unit)", "1 / np.sqrt(unit)"),
    case("mt.lerp(x, y, unit)", "x + unit * (y - x)"),
    case("mt.masked_fill(x, mask, 0)", "np.where(mask, 0, x)"),
    *each("transpose rot90 atleast_1d atleast_2d", "m"),
    *each("swapaxes", "m, 1, 2", "m, 0, 1"),
    *each("vstack hstack column_stack", "{ m, m2 }", "[m, m2]"),
    *each("block", "{ { m, m2 }, { m2, m } }", "[[m, m2], [m2, m]]"),
    *each("array_split", "x, 3"),
    *each("insert", "x, 3, 0.5", "x, 2, 0.5"),
    *each("insert", "x, places, y"),
    *each("delete", "x, 3", "x, 2"),
    *each("delete", "x, places"),
    case("mt.sliding_window_view(x, 3)", "np.lib.stride_tricks.sliding_window_view(x, 3)"),
    case("mt.put_along_axis(m, columns, m2)", "(c := m.copy(), np.put_along_axis(c, columns, m2, 1))[0]"),
    case("mt.fill_diagonal(m, 1)", "(c := m.copy(), np.fill_diagonal(c, 1))[0]"),
    case("mt.index_add(x, places, y)", "(c := x.copy(), np.add.at(c, places, y))[0]"),
    *each("argwhere flatnonzero", "mask", indices=(0,)),
    *each("unravel_index", "places, { height, width }", "places, (height, width)", indices=(0, 1)),
    *each("ravel_multi_index", "{ columns, columns }, { width, width }", "(columns,) * 2, (width,) * 2", indices=(0,)),
    *each("triu_indices tril_indices", "width", indices=(0, 1)),
    *each("digitize", "x, knots", indices=(0,)),
    *each("bincount", "places"),
    *each("dot inner", "x, y"),
    *each("linalg.multi_dot", "{ m, m2.T, column }", "[m, m2.T, column]"),
    *each("linalg.norm average gradient trapezoid unwrap", "x"),
    *each("nanvar nanstd nanmedian", "gappy"),
    *each("nanquantile", "gappy, 0.3"),
    *each("percentile", "x, 30"),
    *each("corrcoef", "m"),
    *each("polyfit", "x, y, 2"),
    *each("polyval", "point, x"),
    *each("hanning hamming blackman", "n"),
    *each("logspace", "0, 1, { num = n }", "0, 1, n"),
    case("mt.histogram2d(x, y)", "(h := np.histogram2d(x, y))[0].astype(int), h[1], h[2]"),
    case("mt.cdist(block, tall)", "scipy.spatial.distance.cdist(block, tall)"),
    case("mt.cumulative_max(x)", "np.maximum.accumulate(x)"),
    case("mt.cumulative_min(m, 1)", "np.minimum.accumulate(m, 0)"),
    case("mt.rand_like(x)", "rng.random(x.shape)", compared=distribution),
    case("mt.randn_like(x)", "rng.standard_normal(x.shape)", compared=distribution),
]

DISTRIBUTIONS = [
    *(
        case(f"mt.random.{name}({parameters}, {{ n }})", f"rng.{name}({parameters}, n)", compared=shapes)
        for name, choices in {
            "normal": ["2, 3"],
            "uniform": ["2, 3"],
            "exponential": ["2"],
            "gamma": ["0.5, 2", "9, 2", "above_one, 1"],
            "beta": ["0.5, 0.5", "2, 6"],
            "binomial": ["10, 0.25", "1000, 0.25"],
            "poisson": ["1.5", "500", "above_one"],
            "choice": ["x"],
        }.items()
        for parameters in choices
    ),
    case("mt.random.bernoulli(unit)", "rng.random(n) < unit", compared=shapes),
    case("mt.random.categorical(m)", "(m + rng.gumbel(size=m.shape)).argmax(1)", compared=shapes),
    case("mt.random.choice(n, { width }, { replace = false })", "rng.choice(n, width, False)", compared=shapes),
    case("mt.random.permutation(x)", "rng.permutation(x)", compared=in_order),
    case(
        "mt.random.multivariate_normal(block[1], symmetric[1], { #tall })",
        "rng.multivariate_normal(block[0], symmetric[0], len(tall))",
        compared=shapes,
    ),
]

ROTATION = "scipy.spatial.transform.Rotation"
P, Q = f"{ROTATION}.from_quat(quats)", f"{ROTATION}.from_quat(quats2)"
SPATIAL = [
    case(
        "mt.spatial.nearest(points, points2)",
        "scipy.spatial.KDTree(points).query(points2, [1])",
        indices=(1,),
    ),
    case("mt.spatial.quat_multiply(quats, quats2)", f"({P} * {Q}).as_quat()"),
    case("mt.spatial.quat_inverse(quats)", f"{P}.inv().as_quat()"),
    case("mt.spatial.quat_rotate(quats, rotvecs)", f"{P}.apply(rotvecs)"),
    case("mt.spatial.quat_to_matrix(quats)", f"{P}.as_matrix()"),
    case("mt.spatial.quat_from_matrix(rotations)", f"{ROTATION}.from_matrix(rotations).as_quat(True)"),
    case("mt.spatial.quat_from_rotvec(rotvecs)", f"{ROTATION}.from_rotvec(rotvecs).as_quat()"),
    case("mt.spatial.quat_to_rotvec(quats)", f"{P}.as_rotvec()"),
    case(
        "mt.spatial.slerp(quats, quats2, 0.3)",
        f"((p := {P}) * {ROTATION}.from_rotvec(0.3 * (p.inv() * {Q}).as_rotvec())).as_quat()",
    ),
]

CASES = ELEMENTWISE + CREATION + ARRANGING + REDUCTIONS + SORTING + LINEAR_ALGEBRA + FOURIER + LAYOUTS
CASES += SIGNALS
CASES += BEYOND_THE_STANDARD
CASES += DISTRIBUTIONS + SPATIAL
CASES += NETWORK_FUNCTIONS + SLIDING_WINDOWS

# Public functions that do no work on a tensor's elements, or whose time is that of a disk or of the caller's function.
NOT_TIMED = """
    broadcast_shapes can_cast finfo iinfo isdtype is_tensor result_type
    devices has_kernel synchronize memory release_memory seed get_num_threads set_num_threads set_printoptions
    load save grad no_grad placeholder program nn.quantize on_warning compile jacobian hessian jvp vmap
    optim.clip_grad_norm optim.least_squares random.generator random.get_state random.set_state
"""
