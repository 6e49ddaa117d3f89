local LOAD = 'local testing = require "moontensor.testing"\n'

return {
  title = "Specs",
  text = "The module `moontensor.testing` has checks that raise an error saying what is wrong. Under busted, requiring "
    .. "it also adds `assert.tensor_equal`, `assert.tensor_close` and `assert.has_shape`.",
  {
    name = "testing.tensor_equal",
    signature = "expected, actual",
    returns = "",
    text = "Raises unless the shapes and all the elements are equal. NaN equals NaN.",
    empty = "Unequal shapes fail even when a side is empty.",
    example = LOAD .. [[print((pcall(testing.tensor_equal, { 1, 2 }, mt.tensor { 1, 3 }))) --> false]],
  },
  {
    name = "testing.tensor_close",
    signature = "expected, actual, *, rtol: real?, atol: real?, equal_nan: bool = true, check_dtype: bool = false",
    returns = "",
    text = "Raises unless the shapes are equal and each element is within `atol + rtol * abs(expected)`. The default "
      .. "tolerances go by the less precise dtype; for float64 they are those of `allclose`.",
    empty = "Unequal shapes fail even when a side is empty.",
    example = LOAD .. [[print(pcall(testing.tensor_close, 0.3, mt.tensor(0.1) * 3)) --> true]],
  },
  {
    name = "testing.has_shape",
    signature = "shape: shape, x",
    returns = "",
    text = "Raises unless `x` is a tensor of the shape.",
    example = LOAD .. [[print(pcall(testing.has_shape, {}, mt.eye(2):det())) --> true]],
  },
  {
    name = "testing.check_grad",
    signature = "fn: function, inputs: table, *, rtol: real?, atol: real?, step: real?, order: int = 1, "
      .. "max_elements: int = 256",
    returns = "",
    text = "Raises unless the gradient of `fn` for each float or complex tensor in `inputs`, its list of arguments, "
      .. "agrees with finite differences in double precision. `order = 2` also checks second derivatives.",
    example = LOAD .. [[print(pcall(testing.check_grad, mt.inverse, { mt.tensor { { 4.0, 7 }, { 2, 6 } } })) --> true]],
  },
  {
    name = "testing.check_op",
    signature = "*, fn: function, inputs: table, expected: any, rtol: real?, atol: real?, equal_nan: bool = true, "
      .. "check_dtype: bool = false, grad: any?",
    returns = "",
    text = "Checks that `fn` gives `expected` for `inputs` on every device, with strided inputs, and as a program. It "
      .. "also checks the shapes that meta tensors give, and the gradients. `grad` holds options for `check_grad`, or "
      .. "is false to skip the gradients.",
    example = LOAD
      .. [[print(pcall(testing.check_op, { fn = mt.det, inputs = { mt.eye(2) }, expected = 1 })) --> true]],
  },
}
