local LOAD = 'local unsafe = require "moontensor.unsafe"\n'

return {
  title = "A host's memory",
  text = "The module `moontensor.unsafe` shares memory with a host without copying it. A wrong pointer or shape can "
    .. "crash the process. So the module cannot be reached from `mt`, and a Lua state that a C host has opened has it "
    .. "only if the host calls `mt_lua_open_unsafe`.",
  {
    name = "unsafe.pointer",
    signature = "x",
    returns = "lightuserdata",
    text = "The address of the first element of a tensor on the CPU. `x.strides` says where the other elements are. "
      .. "The address is valid until `x` is freed or collected. A write through it is not seen by the recording of "
      .. "gradients.",
    empty = "A tensor with no elements gives a null pointer.",
    example = LOAD .. [[
local x = mt.zeros { 2, 3 }
print(unsafe.pointer(x) == unsafe.pointer(x[1])) --> true]],
  },
  {
    name = "unsafe.wrap",
    signature = "pointer: any, shape: shape, dtype: dtype, *, strides: ints?, owner: any?, read_only: bool = false",
    text = "A tensor that uses the memory at `pointer`, which is a light userdata, or a LuaJIT pointer or array. "
      .. "`strides` count elements, and are row-major by default. `pointer` and `owner` are kept alive for as long as "
      .. "any view, gradient or program needs the memory. So if `owner` refers to the tensor, it is collected only "
      .. "after you call the tensor's `free`. The shape is checked against the memory's size only for a LuaJIT array.",
    empty = "The pointer may be null if the shape has no elements.",
    example = LOAD .. [[
local bytes = mt.zeros({ 4 }, "uint8")
unsafe.wrap(unsafe.pointer(bytes), { 2 }, "uint8", { strides = { 2 }, owner = bytes }):fill_(7)
print(table.concat(bytes:totable(), " ")) --> 7 0 7 0]],
  },
}
