return {
  title = "ONNX",
  text = "The module `moontensor.onnx` runs a model in the ONNX format on the CPU. The manual's page on ONNX has its "
    .. "operators and limits.",
  {
    name = "onnx.load",
    signature = "path: string",
    returns = "any",
    text = "Loads a model, and returns its graph. Call the graph with a table of named inputs, and it returns a table "
      .. "of named outputs. Its fields `inputs` and `outputs` list the `name`, `dtype` and `shape` of each. The "
      .. "model's own data, such as token ids, counts from 0. If the model needs operators that are not supported, "
      .. "the error names them all.",
    example = [[
local file = assert(io.open("relu.onnx", "wb")) -- a model of one node
file:write "\58\30\10\12\10\1x\18\1y\34\4Relu\90\9\10\1x\18\4\10\2\8\1\98\3\10\1y\66\2\16\21"
file:close()
local graph = require("moontensor.onnx").load "relu.onnx"
print(graph.inputs[1].name, graph({ x = { -1.5, 2.5 } }).y:sum():item()) --> x 2.5]],
  },
}
