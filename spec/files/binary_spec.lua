local lfs = require "lfs"
local fails = require("spec.support.errors").fails
local mt = require "moontensor"
local scratch = dofile(debug.getinfo(1, "S").source:match "^@(.*/)" .. "scratch.lua")(teardown)

local function npy(descr, shape, data, fortran, version)
  local header = ("{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n"):format(
    descr,
    fortran and "True" or "False",
    shape
  )
  return "\x93NUMPY" .. string.char(version or 1, 0) .. (version and "<s4" or "<s2"):pack(header) .. data
end

local function safetensors(header, data) return ("<s8"):pack(header) .. data end

local function load(name, bytes, options) return mt.load(scratch.write(name, bytes), options) end

local function refuses(name, bytes, ...)
  fails(function() load(name, bytes) end, name, ...)
end

describe("the binary formats", function()
  local dtypes =
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64 complex64 complex128"

  for extension, lacks in pairs { npy = "bfloat16", npz = "bfloat16", safetensors = "complex128" } do
    it("keep every dtype and shape in ." .. extension, function()
      local path = scratch.path("all." .. extension)
      local function round_trip(x)
        mt.save(path, extension == "npy" and x or { ["a/é"] = x })
        local y = extension == "npy" and mt.load(path) or mt.load(path)["a/é"]
        assert.are.same({ x.dtype, x.shape, x:tobytes() }, { y.dtype, y.shape, y:tobytes() })
      end
      for dtype in dtypes:gmatch "%S+" do
        local x = mt.arange(6):reshape({ 2, 3 }):astype(dtype).T
        if dtype == lacks then
          fails(function() round_trip(x) end, lacks)
        else
          round_trip(x)
        end
      end
      round_trip(mt.tensor(2.5, { requires_grad = true }))
      round_trip(mt.zeros { 7, 0, 0 })
    end)
  end

  it("read only the tensors that are asked for", function()
    for _, name in ipairs { "some.npz", "some.safetensors" } do
      mt.save(scratch.path(name), { a = mt.ones { 2 }, b = mt.arange(3) })
      local some = mt.load(scratch.path(name), { tensors = { "b" }, dtype = "int8" })
      assert.are.same({ nil, "int8", { 0, 1, 2 } }, { some.a, some.b.dtype, some.b:totable() })
      fails(function() mt.load(scratch.path(name), { tensors = { "c" } }) end, name, '"c"')
      mt.save(scratch.path(name), {})
      assert.are.same({}, mt.load(scratch.path(name)))
    end
  end)
end)

describe(".npy", function()
  it("is read in every version, byte order and layout", function()
    assert.are.same({ 1, -2 }, load("a.npy", npy("'>i2'", "(2L,)", (">i2i2"):pack(1, -2), false, 2)):totable())
    assert.are.same({ 1.5, -2 }, load("a.npy", npy("'>c8'", "()", (">ff"):pack(1.5, -2), false, 3)):item())
    assert.are.same({ { 1, 3, 5 }, { 2, 4, 6 } }, load("a.npy", npy("'|u1'", "(2, 3)", "\1\2\3\4\5\6", true)):totable())
    assert.are.equal("\0\1", load("a.npy", npy("'|b1'", "(2,)", "\0\7")):tobytes())
  end)

  it("is written as NumPy writes it", function()
    mt.save(scratch.path "a.npy", mt.tensor({ 1, 2 }, "int16"))
    local header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }"
    assert.are.equal("\x93NUMPY\1\0\118\0" .. header .. (" "):rep(117 - #header) .. "\n\1\0\2\0", scratch.read "a.npy")
  end)

  it("is refused with the cause", function()
    refuses("a.npy", npy("'|O'", "(1,)", "\x80\4."), "pickled")
    refuses("a.npy", npy("'<U3'", "(0,)", ""), "strings")
    refuses("a.npy", npy("[('a', '<f8')]", "(0,)", ""), "fields")
    refuses("a.npy", npy("'<f8'", "(1099511627776,)", "12345678"), "cut short")
    refuses("a.npy", npy("'<f8'", "(4294967296, 4294967296)", ""), "cut short")
    refuses("a.npy", npy("'|u1'", "(1,)", "12"), "too much")
    refuses("a.npy", npy("'|u1'", "(-1,)", ""), "damaged")
    refuses("a.npy", npy("'|u1'", "(" .. ("1,"):rep(17) .. ")", "1"), "16 dimensions")
    refuses("a.npy", "x,y\n1,2\n", "not an .npy")
  end)
end)

describe(".npz", function()
  it("can be deflated", function()
    mt.save(scratch.path "a.npz", { x = mt.ones { 100000 } }, { compress = true })
    assert.is_true(#scratch.read "a.npz" < 5000)
    assert.is_true(mt.load(scratch.path "a.npz").x == mt.ones { 100000 })
  end)

  it("is refused when damaged", function()
    mt.save(scratch.path "a.npz", { x = mt.frombytes("payload!", { 1 }, "int64") })
    local bytes = scratch.read "a.npz"
    refuses("a.npz", bytes:gsub("payload", "Payload"), '"x"', "CRC")
    refuses("a.npz", bytes:sub(1, -30), "cut short")
    local size = bytes:find("PK\1\2", 1, true) + 24
    refuses("a.npz", bytes:sub(1, size - 1) .. "\0\0\0\x70" .. bytes:sub(size + 4), "claims")
  end)
end)

describe(".safetensors", function()
  local function entry(name, dtype, shape, first, last)
    return ('"%s":{"dtype":"%s","shape":%s,"data_offsets":[%d,%d]}'):format(name, dtype, shape, first, last)
  end

  it("is written as its specification says", function()
    local tensors = { a = mt.tensor({ 7 }, "uint8"), b = mt.tensor(1, "bfloat16") }
    mt.save(scratch.path "a.safetensors", tensors, { metadata = { by = 'a "b"' } })
    local header, start = ("<s8"):unpack(scratch.read "a.safetensors")
    local expected = '{"__metadata__":{"by":"a \\"b\\""},'
      .. entry("b", "BF16", "[]", 0, 2)
      .. ","
      .. entry("a", "U8", "[1]", 2, 3)
      .. "}"
    assert.are.same(
      { expected, 0, "\x80\x3F\7" },
      { header:match "^(.-) *$", #header % 8, scratch.read("a.safetensors"):sub(start) }
    )
    assert.are.same({ by = 'a "b"' }, select(2, mt.load(scratch.path "a.safetensors")))
  end)

  it("is refused with the cause", function()
    local a = entry("a", "U8", "[2]", 0, 2)
    local function refused(header, data, word)
      local bytes = safetensors("{" .. header .. "}", data)
      refuses("a.safetensors", bytes, word)
    end
    refused(a, "1", "cut short")
    refused(a .. "," .. entry("b", "U8", "[2]", 1, 3), "123", "overlaps")
    refused(a .. "," .. entry("b", "U8", "[1]", 3, 4), "1234", "gap")
    refused(a .. "," .. a, "12", "duplicate")
    refused(entry("a", "F64", "[1099511627776]", 0, 2), "12", "cut short")
    refused(entry("a", "F8_E4M3", "[2]", 0, 2), "12", "F8_E4M3")
    refused('"a":' .. ("["):rep(5000), "", "nests")
    refuses("a.safetensors", ("\255"):rep(16), "claims")
  end)
end)

describe("saving", function()
  it("leaves the old file, and nothing else, when it fails", function()
    local path = scratch.write("kept.npz", "old")
    local count = #scratch.names()
    fails(function() mt.save(path, { a = mt.eye(2), b = mt.zeros({ 1 }, "bfloat16") }) end, "kept.npz", '"b"')
    fails(function() mt.save(path, mt.eye(2)) end, "named tensors")
    fails(function() mt.save(path, { a = mt.placeholder { 2 } }) end, "meta")
    assert.are.same({ "old", count }, { scratch.read "kept.npz", #scratch.names() })
  end)

  it("keeps a link and a file's permissions", function()
    local path = scratch.write("private.npy", "old")
    assert(os.execute("chmod 640 " .. path))
    assert(lfs.link(path, scratch.path "link.npy", true))
    mt.save(scratch.path "link.npy", mt.eye(2))
    assert.is_true(mt.load(path) == mt.eye(2))
    assert.are.equal("rw-r-----", lfs.attributes(path, "permissions"))
  end)

  it("goes through links to a file that is not there yet", function()
    assert(lfs.link("latest.npy", scratch.path "best.npy", true))
    assert(lfs.link(scratch.path "run.npy", scratch.path "latest.npy", true))
    mt.save(scratch.path "best.npy", mt.eye(2))
    assert.is_true(mt.load(scratch.path "run.npy") == mt.eye(2))
    assert(lfs.link("loop.npy", scratch.path "loop.npy", true))
    fails(function() mt.save(scratch.path "loop.npy", mt.eye(2)) end, "loop.npy", "symbolic links")
  end)

  it("and loading refuse paths that are no such files", function()
    assert(lfs.mkdir(scratch.path "folder.npy"))
    fails(function() mt.load(scratch.path "folder.npy") end, "regular file")
    fails(function() mt.save(scratch.path "folder.npy", mt.eye(2)) end, "regular file")
    fails(function() mt.save(scratch.path "absent/a.npy", mt.eye(2)) end, "absent/a.npy", "directory")
    fails(function() mt.save(scratch.path "a.xlsx", mt.eye(2)) end, ".safetensors")
    fails(function() mt.save(scratch.path "a.npy\0.csv", mt.eye(2)) end, "zero byte")
  end)
end)
