return {
  title = "Fields and methods of tensors",
  text = "A function whose first argument is a tensor is also a method, as in `a:solve(b)`. The operators `+ - * / // "
    .. "% ^ & | ~ << >>` are elementwise and broadcast. `a == b` is true when the shapes and all elements are equal. "
    .. "`<` and `<=` need one element on each side.\n\n`x[i]` indexes the first dimension. In `x[{ 2, { 1, 3 }, {} "
    .. "}]`, the table has an entry for each leading dimension. An entry is an index, a range, an integer tensor, "
    .. '`{}` for the whole dimension, or `"..."` for all the dimensions that have no entry. A range is `{ first, last '
    .. "}` or `{ first, last, step = s }`. It includes both ends, and leaves out positions outside the dimension.\n\n"
    .. "Indices and ranges give views. Masks and integer tensors give copies. An integer for every dimension gives a "
    .. "Lua number or boolean. It gives a read-only 0-D copy instead if `x` is complex, is on meta, or requires a "
    .. "gradient. `x[key] = v` broadcasts `v`.",
  {
    name = "Tensor.shape",
    returns = "(integer|string)[]",
    text = "The size of each dimension, in a new table. On meta, a size may be a name, or -1 for unknown.",
    empty = "A 0-D tensor has the shape {}.",
    example = [[print(table.concat(mt.zeros({ 2, 0, 3 }).shape, " ")) --> 2 0 3]],
  },
  {
    name = "Tensor.strides",
    returns = "integer[]",
    text = "For each dimension, the distance in elements between neighbours in memory, in a new table.",
    example = [[print(table.concat(mt.zeros({ 2, 3 }).T.strides, " ")) --> 1 3]],
  },
  {
    name = "Tensor.ndim",
    returns = "integer",
    text = "The number of dimensions, at most 16.",
    example = [[print(mt.zeros({ 2, 3 }).ndim, mt.tensor(7).ndim) --> 2 0]],
  },
  {
    name = "Tensor.size",
    returns = "integer",
    text = "The number of elements. `#x` is the size of the first dimension. On a meta tensor, each is an error if it "
      .. "is not known.",
    empty = "A 0-D tensor has one element, and no first dimension.",
    example = [[
local x = mt.zeros { 2, 3 }
print(x.size, #x) --> 6 2]],
  },
  {
    name = "Tensor.dtype",
    returns = "DType",
    text = "The name of the elements' type.",
    example = [[print(mt.tensor({ 1, 2.5 }).dtype) --> float64]],
  },
  {
    name = "Tensor.device",
    returns = "string",
    text = 'Where the elements are: `"cpu"`, `"cuda:0"`, the name of a plug-in\'s device, or `"meta"` if there are no '
      .. "elements.",
    example = [[print(mt.eye(2).device) --> cpu]],
  },
  {
    name = "Tensor.T",
    text = "A matrix transposed, as a view.",
    example = [[print(mt.tensor({ { 1, 2 }, { 3, 4 } }).T[1][2]) --> 3]],
  },
  {
    name = "Tensor.mT",
    text = "A view with the last two dimensions swapped, which transposes each matrix of a batch.",
    example = [[print(table.concat(mt.zeros({ 7, 2, 3 }).mT.shape, " ")) --> 7 3 2]],
  },
  {
    name = "Tensor:item",
    signature = "",
    returns = "any",
    text = "The one element, as a Lua number or boolean. A complex one is `{ re, im }`.",
    empty = "Any shape with exactly one element is accepted. An empty tensor is an error.",
    example = [[print(mt.tensor({ { 2.5 } }):item()) --> 2.5]],
  },
  {
    name = "Tensor:totable",
    signature = "*, flat: bool = false, out: table?",
    returns = "any",
    text = "The elements as nested tables, or with `flat` as one list in row-major order. A complex element is `{ re, "
      .. "im }`. With `flat`, you can pass a list as `out`, which is refilled and truncated to the right length. For "
      .. "a real tensor on the CPU, that allocates nothing if the list is already long enough.",
    empty = "A 0-D tensor gives its element, and the shape {2, 0} gives two empty tables.",
    example = [[print(table.concat(mt.eye(2):totable()[2], " ")) --> 0.0 1.0]],
  },
  {
    name = "Tensor:ipairs",
    signature = "",
    returns = "function, Tensor, integer",
    text = "An iterator over `i` and `x[i]`, which works on every Lua. From Lua 5.2 on, `ipairs(x)` does the same.",
    example = [[
local total = 0
for i, row in mt.ones({ 3, 2 }, "int64"):ipairs() do total = total + i * row[1] end
print(total) --> 6]],
  },
  {
    name = "Tensor:get",
    signature = "...: integer",
    returns = "any",
    text = "One element, given an index for each dimension, as from `x[{ i, j }]`. It allocates nothing if the result "
      .. "is a Lua number.",
    example = [[print(mt.tensor({ { 1, 2 }, { 3, 4 } }):get(2, -1)) --> 4]],
  },
  {
    name = "Tensor:set",
    signature = "...: any",
    returns = "",
    text = "Sets one element. Give an index for each dimension, and then the value, which must fit the dtype.",
    example = [[
local x = mt.zeros { 2, 2 }
x:set(1, 2, 5)
print(x[1][2]) --> 5.0]],
  },
  {
    name = "Tensor:tobytes",
    signature = "",
    returns = "string",
    text = "The elements as a string, row-major and little-endian.",
    example = [[print(mt.tensor({ 72, 105 }, "uint8"):tobytes()) --> Hi]],
  },
  {
    name = "frombytes",
    signature = "s: string, shape: shape, dtype: dtype",
    text = "A tensor of the bytes in a string, row-major and little-endian. The number of bytes must match the shape "
      .. "exactly.",
    example = [[print(mt.frombytes("\1\0\0\1", { 2 }, "int16")[2]) --> 256]],
  },
  {
    name = "Tensor:free",
    signature = "",
    returns = "",
    text = "Frees the memory now, instead of when Lua collects the tensor. Views of `x` stay valid, but using `x` "
      .. "again is an error. `local x <close>` does the same at the end of a block.",
    example = [[
local x = mt.ones { 2, 100 }
local row = x[1]
x:free()
print(row[1], (pcall(mt.sum, x))) --> 1.0 false]],
  },
  {
    name = "is_tensor",
    signature = "v: any",
    returns = "boolean",
    text = "Whether a value is a tensor.",
    example = [[print(mt.is_tensor(mt.eye(2)), mt.is_tensor { 1, 2 }) --> true false]],
  },
}
