return {
  title = "Elementwise functions",
  {
    name = "add",
    text = "The sum, as `x1 + x2`. Like every elementwise function, it broadcasts and promotes its operands. Integers "
      .. "wrap.",
    example = [[print(table.concat(mt.add({ 1, 2 }, 10):totable(), " ")) --> 11 12]],
  },
  {
    name = "subtract",
    text = "The difference, as `x1 - x2`. Integers wrap.",
    example = [[print(table.concat(mt.subtract({ 1, 2 }, 10):totable(), " ")) --> -9 -8]],
  },
  {
    name = "multiply",
    text = "The elementwise product, as `x1 * x2`. The matrix product is `matmul`.",
    example = [[print(table.concat(mt.multiply({ 1, 2 }, { 3, 4 }):totable(), " ")) --> 3 8]],
  },
  {
    name = "divide",
    text = "The quotient, as `x1 / x2`. Integers are divided as float64.",
    example = [[print(table.concat(mt.divide({ 1, 3 }, 2):totable(), " ")) --> 0.5 1.5]],
  },
  {
    name = "floor_divide",
    text = "The exact quotient rounded down, as `x1 // x2`. An integer division by zero is an error. An infinity over "
      .. "a finite number is infinite, and a finite number over an infinity is zero.",
    example = [[print(table.concat(mt.floor_divide({ 7, -7 }, 2):totable(), " ")) --> 3 -4]],
  },
  {
    name = "remainder",
    text = "The remainder of `floor_divide`, as `x1 % x2`. It has the sign of `x2`. An integer division by zero is an "
      .. "error.",
    example = [[print(table.concat(mt.remainder({ 7, -7 }, 3):totable(), " ")) --> 1 2]],
  },
  {
    name = "pow",
    text = "`x1` to the power `x2`. Integers stay integers and wrap, and a negative integer exponent is then an error. "
      .. "The operator `^` always gives floats.",
    example = [[print(table.concat(mt.pow({ 2, 3 }, 3):totable(), " ")) --> 8 27]],
  },
  {
    name = "negative",
    text = "Each element with its sign changed, as `-x`.",
    example = [[print(table.concat(mt.negative({ 1, -2 }):totable(), " ")) --> -1 2]],
  },
  {
    name = "positive",
    text = "A copy of the numbers in `x`.",
    example = [[print(table.concat(mt.positive({ 1, -2 }):totable(), " ")) --> 1 -2]],
  },
  {
    name = "square",
    text = "Each element times itself.",
    example = [[print(table.concat(mt.square({ 3, -4 }):totable(), " ")) --> 9 16]],
  },
  {
    name = "reciprocal",
    text = "One over each element. Integers count as float64.",
    example = [[print(table.concat(mt.reciprocal({ 2, 4 }):totable(), " ")) --> 0.5 0.25]],
  },
  {
    name = "sqrt",
    text = "The square root. A negative real number gives NaN; a complex one gives the root whose real part is not "
      .. "negative.",
    example = [[print(table.concat(mt.sqrt({ 4, 9 }):totable(), " ")) --> 2.0 3.0]],
  },
  {
    name = "hypot",
    text = "The square root of `x1^2 + x2^2`, without intermediate overflow or underflow.",
    example = [[print(mt.hypot(3, 4):item()) --> 5.0]],
  },
  {
    name = "increment",
    text = "Adds `value` to `x` in place, and returns `x`. `x` must have one element or none. For integers the sum is "
      .. "exact, and a `value` that the dtype cannot hold, such as 0.5, is an error.",
    empty = "Nothing happens to a tensor with no elements.",
    example = [[
local count = mt.tensor(41)
print(count:increment():item()) --> 42]],
  },
  {
    name = "abs",
    text = "The absolute value, or the real modulus of a complex number. The most negative signed integer wraps "
      .. "around to itself.",
    example = [[print(table.concat(mt.abs({ -3, 4 }):totable(), " ")) --> 3 4]],
  },
  {
    name = "sign",
    text = "-1, 0 or 1, and NaN for NaN. A complex number gives `x / abs(x)`, or 0.",
    example = [[print(table.concat(mt.sign({ -3, 0, 4 }):totable(), " ")) --> -1 0 1]],
  },
  {
    name = "signbit",
    text = "Whether the sign bit is set, which tells -0.0 from 0.0.",
    example = [[print(mt.signbit({ -1 / math.huge, 1 })) --> tensor {2} bool cpu: {true, false}]],
  },
  {
    name = "copysign",
    text = "The magnitude of `x1` with the sign of `x2`.",
    example = [[print(table.concat(mt.copysign({ 1, -2 }, { -5, 5 }):totable(), " ")) --> -1.0 2.0]],
  },
  {
    name = "conj",
    text = "The complex conjugate. Other numbers are copied.",
    example = [[print(table.concat(mt.conj(mt.complex(1, 2)):totable(), " ")) --> 1.0 -2.0]],
  },
  {
    name = "complex",
    text = "Complex numbers from their real and imaginary parts. float32 and 16-bit floats give complex64, and other "
      .. "dtypes give complex128.",
    example = [[print(table.concat(mt.complex(1, 2):totable(), " ")) --> 1.0 2.0]],
  },
  {
    name = "ceil",
    text = "Rounds up, in the same dtype.",
    example = [[print(table.concat(mt.ceil({ 1.2, -1.2 }):totable(), " ")) --> 2.0 -1.0]],
  },
  {
    name = "floor",
    text = "Rounds down, in the same dtype.",
    example = [[print(table.concat(mt.floor({ 1.2, -1.2 }):totable(), " ")) --> 1.0 -2.0]],
  },
  {
    name = "trunc",
    text = "Rounds toward zero, in the same dtype. Integers stay as they are. Its gradient is zero.",
    empty = "Any shape comes back as it is.",
    example = [[print(table.concat(mt.trunc({ 1.7, -1.7, -0.5 }):totable(), " ")) --> 1.0 -1.0 -0.0]],
  },
  {
    name = "round",
    text = "Rounds to the nearest whole number, or to `decimals` places. Negative `decimals` round to tens, hundreds "
      .. "and so on. A tie goes to the even digit, and the dtype is kept. The two parts of a complex number are "
      .. "rounded separately.",
    example = [[print(table.concat(mt.round({ 0.5, 1.5, 2.6 }):totable(), " ")) --> 0.0 2.0 3.0]],
  },
  {
    name = "nextafter",
    text = "The float of that dtype that comes next after `x1`, going toward `x2`.",
    example = [[print(mt.nextafter(1, 2):item() == 1 + 2 ^ -52) --> true]],
  },
  {
    name = "exp",
    text = "e to the power `x`.",
    example = [[print(("%.4f"):format(mt.exp(1):item())) --> 2.7183]],
  },
  {
    name = "expm1",
    text = "`exp(x) - 1`, accurate where `x` is near 0.",
    example = [[print(mt.expm1(1e-20):item()) --> 1e-20]],
  },
  {
    name = "log",
    text = "The natural logarithm. Zero gives minus infinity, and a negative real number NaN. The complex branch cut "
      .. "is the negative real axis.",
    example = [[print(("%.4f"):format(mt.log(10):item())) --> 2.3026]],
  },
  {
    name = "log1p",
    text = "`log(1 + x)`, accurate where `x` is near 0.",
    example = [[print(mt.log1p(1e-20):item()) --> 1e-20]],
  },
  {
    name = "log2",
    text = "The logarithm to base 2.",
    example = [[print(mt.log2(8):item()) --> 3.0]],
  },
  {
    name = "log10",
    text = "The logarithm to base 10.",
    example = [[print(mt.log10(1000):item()) --> 3.0]],
  },
  {
    name = "logaddexp",
    text = "`log(exp(x1) + exp(x2))`, without intermediate overflow.",
    example = [[print(("%.4f"):format(mt.logaddexp(1000, 1000):item())) --> 1000.6931]],
  },
  {
    name = "sigmoid",
    text = "The logistic function, `1 / (1 + exp(-x))`, of real numbers.",
    example = [[print(mt.sigmoid(0):item()) --> 0.5]],
  },
  {
    name = "erf",
    text = "The error function of real numbers.",
    example = [[print(("%.4f"):format(mt.erf(1):item())) --> 0.8427]],
  },
  {
    name = "sin",
    text = "The sine of an angle in radians.",
    example = [[print(("%.4f"):format(mt.sin(1):item())) --> 0.8415]],
  },
  {
    name = "cos",
    text = "The cosine of an angle in radians.",
    example = [[print(("%.4f"):format(mt.cos(1):item())) --> 0.5403]],
  },
  {
    name = "tan",
    text = "The tangent of an angle in radians.",
    example = [[print(("%.4f"):format(mt.tan(1):item())) --> 1.5574]],
  },
  {
    name = "asin",
    text = "The inverse sine, from -π/2 to π/2. A real number beyond ±1 gives NaN.",
    example = [[print(("%.4f"):format(mt.asin(1):item())) --> 1.5708]],
  },
  {
    name = "acos",
    text = "The inverse cosine, from 0 to π. A real number beyond ±1 gives NaN.",
    example = [[print(("%.4f"):format(mt.acos(-1):item())) --> 3.1416]],
  },
  {
    name = "atan",
    text = "The inverse tangent, from -π/2 to π/2.",
    example = [[print(("%.4f"):format(mt.atan(1):item())) --> 0.7854]],
  },
  {
    name = "atan2",
    text = "The angle, from -π to π, of the point whose y is `x1` and whose x is `x2`.",
    example = [[print(("%.4f"):format(mt.atan2(1, -1):item())) --> 2.3562]],
  },
  {
    name = "sinh",
    text = "The hyperbolic sine.",
    example = [[print(("%.4f"):format(mt.sinh(1):item())) --> 1.1752]],
  },
  {
    name = "cosh",
    text = "The hyperbolic cosine.",
    example = [[print(("%.4f"):format(mt.cosh(1):item())) --> 1.5431]],
  },
  {
    name = "tanh",
    text = "The hyperbolic tangent.",
    example = [[print(("%.4f"):format(mt.tanh(1):item())) --> 0.7616]],
  },
  {
    name = "asinh",
    text = "The inverse hyperbolic sine.",
    example = [[print(("%.4f"):format(mt.asinh(1):item())) --> 0.8814]],
  },
  {
    name = "acosh",
    text = "The inverse hyperbolic cosine. A real number below 1 gives NaN.",
    example = [[print(("%.4f"):format(mt.acosh(2):item())) --> 1.3170]],
  },
  {
    name = "atanh",
    text = "The inverse hyperbolic tangent. It is infinite at ±1, and a real number beyond them gives NaN.",
    example = [[print(("%.4f"):format(mt.atanh(0.5):item())) --> 0.5493]],
  },
  {
    name = "maximum",
    text = "The larger of each pair, or NaN if either is NaN. At a tie, each gets half of the gradient.",
    example = [[print(table.concat(mt.maximum({ 1, 5 }, 3):totable(), " ")) --> 3 5]],
  },
  {
    name = "minimum",
    text = "The smaller of each pair, or NaN if either is NaN. At a tie, each gets half of the gradient.",
    example = [[print(table.concat(mt.minimum({ 1, 5 }, 3):totable(), " ")) --> 1 3]],
  },
  {
    name = "relu",
    text = "`x` where it is positive or NaN, and otherwise 0. Its gradient at 0 is 0.",
    example = [[print(table.concat(mt.relu({ -1, 2 }):totable(), " ")) --> 0 2]],
  },
  {
    name = "where",
    text = "The element of `x1` where `condition` is true or not zero, and otherwise that of `x2`. All three "
      .. "broadcast.",
    example = [[print(table.concat(mt.where({ true, false }, { 1, 2 }, -1):totable(), " ")) --> 1 -1]],
  },
  {
    name = "clip",
    text = "Limits `x` to the range from `min` to `max`, either of which may be left out. The bounds are broadcast "
      .. "and promoted with `x`. Where `min` is above `max`, the result is `max`. A NaN in any of the three gives NaN.",
    example = [[print(table.concat(mt.clip({ 1, 5, 9 }, 2, 7):totable(), " ")) --> 2 5 7]],
  },
  {
    name = "nan_to_num",
    text = "Replaces NaN by `nan`, and the infinities by `posinf` and `neginf`, which by default are the dtype's "
      .. "largest and smallest values. The two parts of a complex number are treated separately.",
    example = [[
print(table.concat(mt.nan_to_num({ 0 / 0, 1 / 0, 2 }, { posinf = 9 }):totable(), " ")) --> 0.0 9.0 2.0]],
  },
  {
    name = "bitwise_and",
    text = "The bits set in both, as `x1 & x2`, of integers or booleans.",
    example = [[print(mt.bitwise_and(12, 10):item()) --> 8]],
  },
  {
    name = "bitwise_or",
    text = "The bits set in either, as `x1 | x2`, of integers or booleans.",
    example = [[print(mt.bitwise_or(12, 10):item()) --> 14]],
  },
  {
    name = "bitwise_xor",
    text = "The bits set in just one, as `x1 ~ x2`, of integers or booleans.",
    example = [[print(mt.bitwise_xor(12, 10):item()) --> 6]],
  },
  {
    name = "bitwise_invert",
    text = "Flips every bit, as `~x`. For booleans it is `logical_not`.",
    example = [[print(mt.bitwise_invert(5):item()) --> -6]],
  },
  {
    name = "bitwise_left_shift",
    text = "Shifts left, as `x1 << x2`. A count that is negative, or at least the dtype's number of bits, gives 0.",
    example = [[print(mt.bitwise_left_shift(3, 2):item()) --> 12]],
  },
  {
    name = "bitwise_right_shift",
    text = "Shifts right, as `x1 >> x2`. Unlike Lua's own shift, it keeps a signed integer's sign. A count that is "
      .. "negative, or at least the dtype's number of bits, gives -1 for a negative `x1` and otherwise 0.",
    example = [[print(mt.bitwise_right_shift(-12, 2):item()) --> -3]],
  },
  {
    name = "logical_and",
    text = "Whether both are true. A number is true unless it is zero.",
    example = [[print(mt.logical_and({ true, false }, true)) --> tensor {2} bool cpu: {true, false}]],
  },
  {
    name = "logical_or",
    text = "Whether either is true. A number is true unless it is zero.",
    example = [[print(mt.logical_or({ true, false }, true)) --> tensor {2} bool cpu: {true, true}]],
  },
  {
    name = "logical_xor",
    text = "Whether just one is true. A number is true unless it is zero.",
    example = [[print(mt.logical_xor({ true, false }, true)) --> tensor {2} bool cpu: {false, true}]],
  },
  {
    name = "logical_not",
    text = "Whether each element is false or zero.",
    example = [[print(mt.logical_not({ true, false })) --> tensor {2} bool cpu: {false, true}]],
  },
  {
    name = "isnan",
    text = "Whether each element, or either part of a complex one, is NaN.",
    example = [[print(mt.isnan({ 0 / 0, 1 / 0, 1 })) --> tensor {3} bool cpu: {true, false, false}]],
  },
  {
    name = "isinf",
    text = "Whether each element, or either part of a complex one, is infinite.",
    example = [[print(mt.isinf({ 0 / 0, 1 / 0, 1 })) --> tensor {3} bool cpu: {false, true, false}]],
  },
  {
    name = "isfinite",
    text = "Whether each element is neither infinite nor NaN.",
    example = [[print(mt.isfinite({ 0 / 0, 1 / 0, 1 })) --> tensor {3} bool cpu: {false, false, true}]],
  },
  {
    name = "equal",
    text = "Whether each pair is equal, as a bool tensor; `==` compares whole tensors. NaN equals nothing. Integers of "
      .. "any two dtypes are compared exactly, in all six comparisons.",
    example = [[print(mt.equal({ 1, 2, 3 }, 2)) --> tensor {3} bool cpu: {false, true, false}]],
  },
  {
    name = "not_equal",
    text = "Whether each pair differs. NaN differs from everything.",
    example = [[print(mt.not_equal({ 1, 2, 3 }, 2)) --> tensor {3} bool cpu: {true, false, true}]],
  },
  {
    name = "less",
    text = "Whether each element of `x1` is below that of `x2`.",
    example = [[print(mt.less({ 1, 2, 3 }, 2)) --> tensor {3} bool cpu: {true, false, false}]],
  },
  {
    name = "less_equal",
    text = "Whether each element of `x1` is at most that of `x2`.",
    example = [[print(mt.less_equal({ 1, 2, 3 }, 2)) --> tensor {3} bool cpu: {true, true, false}]],
  },
  {
    name = "greater",
    text = "Whether each element of `x1` is above that of `x2`.",
    example = [[print(mt.greater({ 1, 2, 3 }, 2)) --> tensor {3} bool cpu: {false, false, true}]],
  },
  {
    name = "greater_equal",
    text = "Whether each element of `x1` is at least that of `x2`.",
    example = [[print(mt.greater_equal({ 1, 2, 3 }, 2)) --> tensor {3} bool cpu: {false, true, true}]],
  },
  {
    name = "isclose",
    text = "Whether `abs(x - y) <= atol + rtol * abs(y)`, for each pair after broadcasting. An infinity is close only "
      .. "to itself. NaN is close to NaN only with `equal_nan`. Differences of integers are exact, and no "
      .. "intermediate result overflows.",
    example = [[print(mt.isclose({ 1, 1.1 }, 1.000001)) --> tensor {2} bool cpu: {true, false}]],
  },
  {
    name = "allclose",
    text = "Whether `isclose` holds everywhere. The shapes must be equal, but a Lua number is compared with every "
      .. "element. A tolerance is a number or a tensor of one element, not negative or NaN.",
    empty = "True if either side has no elements, whatever the other's shape.",
    returns = "boolean",
    example = [[print(mt.allclose({ 1, 2 }, { 1, 2.000001 })) --> true]],
  },
  {
    name = "array_equal",
    text = "Whether the shapes and all the elements are equal, as `x1 == x2`.",
    empty = "Tensors with no elements are equal if their shapes are.",
    returns = "boolean",
    example = [[print(mt.array_equal({ 1, 1 }, { 1 })) --> false]],
  },
  {
    name = "rsqrt",
    text = "One over the square root.",
    example = [[print(mt.rsqrt(4):item()) --> 0.5]],
  },
  {
    name = "cbrt",
    text = "The real cube root, with the sign of `x`.",
    example = [[print(("%.4f"):format(mt.cbrt(-27):item())) --> -3.0000]],
  },
  {
    name = "exp2",
    text = "2 to the power of `x`.",
    example = [[print(mt.exp2(10):item()) --> 1024.0]],
  },
  {
    name = "erfc",
    text = "`1 - erf(x)`, computed so that it stays accurate for large `x`.",
    example = [[print(("%.4f"):format(mt.erfc(1):item())) --> 0.1573]],
  },
  {
    name = "erfinv",
    text = "The inverse of `erf`. It is infinite at -1 and 1, and NaN beyond them.",
    example = [[print(("%.4f"):format(mt.erfinv(0.5):item())) --> 0.4769]],
  },
  {
    name = "lgamma",
    text = "The logarithm of the gamma function's magnitude. For a whole number `n`, `lgamma(n + 1)` is the logarithm "
      .. "of its factorial.",
    example = [[print(("%.4f"):format(mt.lgamma(5):exp():item())) --> 24.0000]],
  },
  {
    name = "digamma",
    text = "The derivative of `lgamma`. It is NaN at the negative whole numbers.",
    example = [[print(("%.4f"):format(mt.digamma(1):item())) --> -0.5772]],
  },
  {
    name = "sinc",
    text = "`sin(pi * x) / (pi * x)`, which is 1 at 0.",
    example = [[print(("%.4f"):format(mt.sinc(0.5):item())) --> 0.6366]],
  },
  {
    name = "deg2rad",
    text = "Degrees as radians.",
    example = [[print(("%.4f"):format(mt.deg2rad(180):item())) --> 3.1416]],
  },
  {
    name = "rad2deg",
    text = "Radians as degrees.",
    example = [[print(("%.4f"):format(mt.rad2deg(math.pi):item())) --> 180.0000]],
  },
  {
    name = "angle",
    text = "The angle of a complex number, from -pi to pi, or in degrees with `deg`. The angle of a negative real "
      .. "number is pi.",
    example = [[print(("%.4f"):format(mt.angle(mt.complex(0, 2), { deg = true }):item())) --> 90.0000]],
  },
  {
    name = "fmod",
    text = "The remainder with the sign of `x1`, as from `math.fmod`. For integers a divisor of zero is an "
      .. "error.",
    example = [[print(table.concat(mt.fmod({ 7, -7 }, 3):totable(), " ")) --> 1 -1]],
  },
  {
    name = "fmax",
    text = "Like `maximum`, but if one operand is NaN the result is the other. At a tie, `x1` gets the gradient.",
    example = [[print(table.concat(mt.fmax({ 3, 0 / 0 }, 2):totable(), " ")) --> 3.0 2.0]],
  },
  {
    name = "fmin",
    text = "Like `minimum`, but if one operand is NaN the result is the other. At a tie, `x1` gets the gradient.",
    example = [[print(table.concat(mt.fmin({ 3, 0 / 0 }, 2):totable(), " ")) --> 2.0 2.0]],
  },
  {
    name = "gcd",
    text = "The greatest common divisor of integers, whatever their signs. For two zeros it is 0.",
    example = [[print(mt.gcd(mt.tensor(12, "int64"), -18):item()) --> 6]],
  },
  {
    name = "lcm",
    text = "The least common multiple of integers, whatever their signs. It wraps if it does not fit.",
    example = [[print(mt.lcm(mt.tensor(4, "int64"), 6):item()) --> 12]],
  },
  {
    name = "lerp",
    text = "Linear interpolation: `start + weight * (stop - start)`. Weights of 0 and 1 give exactly `start` and "
      .. "`stop`, if those are finite.",
    example = [[print(mt.lerp(10, 20, 0.25):item()) --> 12.5]],
  },
  {
    name = "masked_fill",
    text = "`x` with `value` where `mask` is true, in the dtype of `x`. All three broadcast.",
    example = [[print(table.concat(mt.masked_fill({ 1, 2, 3 }, { true, false, true }, 0):totable(), " ")) --> 0 2 0]],
  },
}
