return {
  title = "Dtypes and constants",
  text = 'A dtype is a string, so `mt.float32 == "float32"`. The dtypes are `bool`, `int8` to `int64`, `uint8` to '
    .. "`uint64`, `float16`, `bfloat16`, `float32`, `float64`, `complex64` and `complex128`. Tensors of different "
    .. "dtypes are promoted as in NumPy 2. `bfloat16` is promoted like `float16`, and the two together give "
    .. "`float32`. A number or a plain table takes the other operands' dtype, unless it is of a higher kind. From "
    .. "lowest to highest, the kinds are bool, integer, float and complex. A function that needs floats converts "
    .. "integers and booleans to `float64`. Integer arithmetic wraps around, but storing a number that an integer "
    .. "dtype cannot hold is an error.",
  {
    name = "result_type",
    signature = "...: any",
    returns = "DType",
    text = "The dtype that tensors, dtypes and numbers promote to.",
    example = [[print(mt.result_type("int8", "uint8"), mt.result_type(mt.ones({}, "float32"), 0.5)) --> int16 float32]],
  },
  {
    name = "can_cast",
    signature = "from: DType|Tensor, to: dtype",
    returns = "boolean",
    text = "Whether the first dtype can be promoted to the second.",
    example = [[print(mt.can_cast("int16", "float32"), mt.can_cast("int32", "float32")) --> true false]],
  },
  {
    name = "isdtype",
    signature = "dtype: dtype, kind: any",
    returns = "boolean",
    text = 'Whether a dtype is of the given kind. The kind is `"bool"`, `"signed integer"`, `"unsigned integer"`, '
      .. '`"integral"`, `"real floating"`, `"complex floating"`, `"numeric"`, a dtype, or a list of any of these.',
    example = [[print(mt.isdtype("uint8", "integral"), mt.isdtype("bool", { "numeric", "float32" })) --> true false]],
  },
  {
    name = "finfo",
    signature = "type: DType|Tensor",
    returns = "table",
    text = "The limits of a float dtype, or of a complex one's parts: `bits`, `eps`, `max`, `min`, `smallest_normal` "
      .. "and `dtype`.",
    example = [[print(mt.finfo("float16").max) --> 65504.0]],
  },
  {
    name = "iinfo",
    signature = "type: DType|Tensor",
    returns = "table",
    text = "The limits of an integer dtype: `bits`, `max`, `min` and `dtype`.",
    example = [[print(mt.iinfo("int8").min) --> -128]],
  },
  {
    name = "e",
    constant = true,
    returns = "number",
    text = "The base of natural logarithms.",
    example = [[print(math.log(mt.e)) --> 1.0]],
  },
  {
    name = "pi",
    constant = true,
    returns = "number",
    text = "The same as `math.pi`.",
    example = [[print(mt.pi == math.pi) --> true]],
  },
  {
    name = "inf",
    constant = true,
    returns = "number",
    text = "Infinity, the same as `math.huge`.",
    example = [[print(1 / mt.inf) --> 0.0]],
  },
  {
    name = "nan",
    constant = true,
    returns = "number",
    text = "Not a number. It equals nothing, so test for it with `isnan`.",
    example = [[print(mt.nan == mt.nan) --> false]],
  },
}
