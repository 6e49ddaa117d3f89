local mt = require "moontensor"
require "moontensor.testing"
local fails = require("spec.support.errors").fails

local nn = mt.nn

local function small() return nn.Sequential { nn.Linear(2, 3), mt.relu, nn.Linear(3, 1) } end
local function leaf(data) return mt.tensor(data, { dtype = "float32", requires_grad = true }) end

local function names(state)
  local list = {}
  for name in pairs(state) do
    list[#list + 1] = name
  end
  table.sort(list)
  return table.concat(list, " ")
end

local function bytes(module)
  local state = module:state_dict()
  for name, x in pairs(state) do
    state[name] = x:tobytes()
  end
  return state
end

local function recordings(compiled) return tonumber(tostring(compiled):match "with (%d+) recording") end

local x = mt.tensor({ { 1, 2 }, { -3, 0.5 } }, "float32")

describe("a module", function()
  it("names its tensors as PyTorch does, through lists and plain tables", function()
    local net =
      nn.Module { head = small(), parts = { { gain = leaf { 1 } }, mt.ones { 2 } }, size = 3, words = { "a" } }
    net.late = leaf { 2 }
    assert.equal(
      "head.0.bias head.0.weight head.2.bias head.2.weight late parts.0.gain parts.1",
      names(net:state_dict())
    )
    assert.equal(6, #net:parameters())
    assert.is_false(net:state_dict().late.requires_grad)
    fails(function() nn.Module({ ["a.b"] = x, a = { b = x } }):state_dict() end, 'two tensors have the name "a.b"')
  end)

  it("lists its parameters by number and then by name, a shared one once and a frozen one not at all", function()
    local fields = { b = leaf(13), B = leaf(12), frozen = leaf(0) }
    for i = 1, 11 do
      fields[i] = leaf(i)
    end
    fields.again, fields.frozen.requires_grad = fields[2], false
    assert.tensor_equal(mt.arange(1, 14), mt.stack(nn.Module(fields):parameters()):detach())
    local layer = nn.Linear(2, 3)
    assert.is_true(rawequal(layer.weight, layer:parameters()[1]))
  end)

  it("may have a field that leads back to it", function()
    local child = nn.Linear(1, 1)
    local net = nn.Module { child = child }
    child.owner = net
    assert.equal("child.bias child.weight", names(net:eval():state_dict()))
  end)

  it("lists its layers as text", function()
    local net = nn.Module { body = nn.Sequential { nn.Linear(2, 3, { bias = false }), nn.linear, print }, x = x }
    local lines =
      { "Module", "  body: Sequential", "    body.0: Linear(2, 3, {bias = false})", "    body.1: nn.linear" }
    assert.equal(table.concat(lines, "\n") .. "\n    body.2: function", tostring(net))
  end)

  it("passes all arguments to forward, which may yield, and returns all its results", function()
    local net = nn.Module { forward = function(_, a, b) return coroutine.yield(a), b end }
    local run = coroutine.wrap(function() return nn.Sequential { net }(1, 2) end)
    assert.equal(1, run())
    assert.same({ 3, 2 }, { run(3) })
    assert.equal(5, nn.Sequential {}(5))
  end)

  it("names the layer that a shape does not fit, with its place and the caller's position", function()
    local net = nn.Module { head = small(), forward = function(self, input) return (self.head(input)) end }
    local message = fails(function() net(mt.ones { 4, 5 }) end, "{4, 5}")
    assert.matches('^[^:]*modules_spec.lua:%d+: Linear%(2, 3%) at "head.0": nn.linear: ', message)
    assert.equal(message, fails(function() mt.compile(net)(mt.ones { 4, 5 }) end))
  end)

  it("refuses wrong arguments", function()
    fails(function() nn.Module(small()) end, "nn.Module: fields must be a table without a metatable")
    fails(function() nn.Module { forward = 1 } end, "forward must be a function")
    fails(function() nn.Module {}(x) end, "has no forward")
    fails(function() nn.Sequential { mt.abs, nil, mt.abs } end, "without holes or names")
    fails(function() nn.Sequential { x } end, "layers[1] must be a function, not a tensor")
    fails(function() small().parameters() end, "module:parameters()")
    fails(function() small():astype "int8" end, "astype: dtype must be")
    fails(function() small():to "nowhere" end, "nowhere")
    fails(function() mt.optim.SGD(small()) end, "parameters()")
    fails(function() nn.Conv2d(1, 1, 3, { padding = "same", stride = { 1, 2 } }) end, "nn.Conv2d", "a stride of 1")
  end)

  it("refuses further arguments but nil to its methods and an optimizer's, which PyTorch's would heed", function()
    local net = small()
    local optimizer = mt.optim.SGD(net:parameters())
    local methods = {
      [net] = { parameters = {}, state_dict = {}, eval = {}, train = { true }, to = { "cpu" }, astype = { "float32" } },
      [optimizer] = { step = {}, zero_grad = {}, state_dict = {} },
    }
    for object, required in pairs(methods) do
      required.load_state_dict = { object:state_dict() }
      for name, args in pairs(required) do
        object[name](object, args[1], nil)
        args[#args + 1] = "strict"
        fails(function() object[name](object, args[1], args[2]) end, name, "no use for the further argument", "strict")
      end
    end
  end)
end)

describe("load_state_dict", function()
  it("writes into the tensors that the module has, in their dtype", function()
    local source, target = small():astype "float64", small()
    local weight = target[1].weight
    target:load_state_dict(source:state_dict())
    assert.is_true(rawequal(weight, target[1].weight) and weight.requires_grad)
    assert.same(bytes(source:astype "float32"), bytes(target))
  end)

  it("reads all before it writes", function()
    local net = nn.Module { a = leaf(1), b = leaf(2) }
    net:load_state_dict { a = net.b, b = net.a }
    assert.same({ 2, 1 }, { net.a:item(), net.b:item() })
  end)

  it("names each entry that does not fit, and changes nothing", function()
    local net, state = small(), small():state_dict()
    local before = bytes(net)
    state["0.bias"], state["2.bias"], state["2.weight"], state.surplus = nil, 1, mt.ones { 3, 1 }, x
    fails(
      function() net:load_state_dict(state) end,
      '"0.bias" is missing',
      '"2.bias" must be a tensor',
      '"2.weight" has the shape {3, 1}, not {1, 3}',
      '"surplus" is extra'
    )
    assert.same(before, bytes(net))
  end)

  it("changes nothing if an entry cannot be read or written", function()
    local net = nn.Module { layers = small(), fixed = mt.ones { 2 } }
    local before = bytes(net)
    for _, bad in ipairs { mt.placeholder { 2 }, mt.complex({ 1, 2 }, { 3, 4 }) } do
      local state = nn.Module({ layers = small(), fixed = bad }):state_dict()
      fails(function() net:load_state_dict(state) end, '"fixed"')
    end
    fails(function() small():to("meta"):load_state_dict(net.layers:state_dict()) end, "meta")
    net.fixed = mt.ones({ 1 }):broadcast_to { 2 }
    fails(
      function() net:load_state_dict(nn.Module({ layers = small(), fixed = mt.zeros { 2 } }):state_dict()) end,
      '"fixed"'
    )
    assert.same(before, bytes(net))
  end)
end)

describe("astype and to", function()
  it("convert floats and their gradients, and keep shared tensors shared", function()
    local shared = leaf { 1 }
    local net = nn.Module { a = shared, list = { shared }, count = mt.ones({}, "int64") }
    shared.grad = { 2 }
    assert.equal(net, net:astype "float64")
    assert.is_true(rawequal(net.a, net.list[1]) and net.a.requires_grad)
    assert.same({ "float64", "float64", "int64" }, { net.a.dtype, net.a.grad.dtype, net.count.dtype })
    assert.equal("meta", net:to("meta").count.device)
  end)

  it("leave no compiled function working on the old tensors", function()
    local net = small()
    local run = mt.compile(net)
    assert.equal("float32", run(x).dtype)
    net:astype "float64"
    assert.equal("float64", run(x).dtype)
  end)

  it("take an optimizer and its state along, compiled or not", function()
    for _, wrap in ipairs { function(f) return f end, mt.compile } do
      local net = nn.Module { w = leaf { 8 } }
      local optimizer = mt.optim.SGD(net:parameters(), { lr = 1, momentum = 0.5 })
      local step = wrap(function() optimizer:step() end)
      net.w.grad = { 2 }
      -- The velocities are 2, 3 and 3.5.
      for i, dtype in ipairs { "float32", "float16", "float64" } do
        net:astype(dtype)
        step()
        assert.equal(({ 6, 3, -0.5 })[i], net.w:item())
      end
      assert.equal("float64", optimizer:state_dict()["0.momentum_buffer"].dtype)
    end
  end)

  it("are followed by a list of parameters that was made earlier", function()
    local net = nn.Module { w = leaf { 8 } }
    local parameters = net:parameters()
    net:astype("float16"):astype("float64").w.grad = { 4 }
    assert.equal(4, mt.optim.clip_grad_norm(parameters, 10):item())
    mt.optim.SGD(parameters, { lr = 1 }):step()
    assert.equal(4, net.w:item())
  end)

  it("leave the old tensor to another module that has it", function()
    local shared = leaf { 8 }
    local converted, other = nn.Module { w = shared }:astype "float16", nn.Module { w = shared }
    shared.grad = { 1 }
    mt.optim.SGD(other:parameters(), { lr = 1 }):step()
    assert.same({ 8, 7 }, { converted.w:item(), other.w:item() })
  end)
end)

describe("a module's mode", function()
  local function signed()
    return nn.Module { forward = function(self, input) return self.training and input + 0 or -input end }
  end
  local one = mt.ones { 1 }

  it("passes down, and may be set for one module", function()
    local net = nn.Sequential { nn.Sequential { signed() } }
    assert.same({ 1, -1, 1 }, { net(one)[1], net:eval()(one)[1], net:train()(one)[1] })
    net[1].training = false
    assert.same({ true, false, true }, { net.training, net[1].training, net[1][1].training })
  end)

  it("is followed by a compiled function, which records once for each mode", function()
    local net = signed()
    local inner = mt.compile(net)
    for _, run in ipairs { inner, mt.compile(function(v) return inner(v) end), mt.compile(mt.vmap(net)) } do
      for _ = 1, 3 do
        net:train()
        assert.same({ 1, 1, 1 }, { run(one)[1], run(one)[1], run(one)[1] })
        net:eval()
        assert.same({ -1, -1, -1 }, { run(one)[1], run(one)[1], run(one)[1] })
      end
      assert.equal(2, recordings(run))
    end
  end)

  it("is set on each call of a compiled function that sets it", function()
    local net = signed()
    local run = mt.compile(function(v) return net:eval()(v) end)
    for _ = 1, 4 do
      net:train()
      assert.same({ -1, false }, { run(one)[1], net.training })
    end
    assert.equal(1, recordings(run))
  end)
end)

describe("a quantized weight in a layer", function()
  local function quantized_layer()
    local layer = nn.Linear(32, 2)
    layer.weight = nn.quantize(layer.weight:detach())
    return layer
  end

  it("is part of its state, follows it to a device, and keeps its own dtypes", function()
    local source, target, input = quantized_layer(), quantized_layer(), mt.ones({ 32 }, "float32")
    assert.same({ 2, 32 }, source:state_dict()["weight.codes"].shape)
    target:load_state_dict(source:state_dict())
    assert.is_true(target(input) == source(input))
    assert.equal("bfloat16", target:astype("float64"):state_dict()["weight.scales"].dtype)
    assert.equal("meta", target:to("meta").weight:dequantize().device)
  end)
end)
