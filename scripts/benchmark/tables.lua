-- What a Lua programmer would write instead: unrolled code on flat tables of 16 numbers, with no pivots or checks.

---@param a number[]
---@param b number[]
---@return number[]
local function matmul(a, b)
  local a11, a12, a13, a14 = a[1], a[2], a[3], a[4]
  local a21, a22, a23, a24 = a[5], a[6], a[7], a[8]
  local a31, a32, a33, a34 = a[9], a[10], a[11], a[12]
  local a41, a42, a43, a44 = a[13], a[14], a[15], a[16]
  local b11, b12, b13, b14 = b[1], b[2], b[3], b[4]
  local b21, b22, b23, b24 = b[5], b[6], b[7], b[8]
  local b31, b32, b33, b34 = b[9], b[10], b[11], b[12]
  local b41, b42, b43, b44 = b[13], b[14], b[15], b[16]
  return {
    a11 * b11 + a12 * b21 + a13 * b31 + a14 * b41,
    a11 * b12 + a12 * b22 + a13 * b32 + a14 * b42,
    a11 * b13 + a12 * b23 + a13 * b33 + a14 * b43,
    a11 * b14 + a12 * b24 + a13 * b34 + a14 * b44,
    a21 * b11 + a22 * b21 + a23 * b31 + a24 * b41,
    a21 * b12 + a22 * b22 + a23 * b32 + a24 * b42,
    a21 * b13 + a22 * b23 + a23 * b33 + a24 * b43,
    a21 * b14 + a22 * b24 + a23 * b34 + a24 * b44,
    a31 * b11 + a32 * b21 + a33 * b31 + a34 * b41,
    a31 * b12 + a32 * b22 + a33 * b32 + a34 * b42,
    a31 * b13 + a32 * b23 + a33 * b33 + a34 * b43,
    a31 * b14 + a32 * b24 + a33 * b34 + a34 * b44,
    a41 * b11 + a42 * b21 + a43 * b31 + a44 * b41,
    a41 * b12 + a42 * b22 + a43 * b32 + a44 * b42,
    a41 * b13 + a42 * b23 + a43 * b33 + a44 * b43,
    a41 * b14 + a42 * b24 + a43 * b34 + a44 * b44,
  }
end

---By cofactors, from the 2×2 minors of the upper and of the lower two rows.
---@param a number[]
---@return number[]
local function inverse(a)
  local a11, a12, a13, a14 = a[1], a[2], a[3], a[4]
  local a21, a22, a23, a24 = a[5], a[6], a[7], a[8]
  local a31, a32, a33, a34 = a[9], a[10], a[11], a[12]
  local a41, a42, a43, a44 = a[13], a[14], a[15], a[16]
  local u12, u13, u14 = a11 * a22 - a12 * a21, a11 * a23 - a13 * a21, a11 * a24 - a14 * a21
  local u23, u24, u34 = a12 * a23 - a13 * a22, a12 * a24 - a14 * a22, a13 * a24 - a14 * a23
  local l12, l13, l14 = a31 * a42 - a32 * a41, a31 * a43 - a33 * a41, a31 * a44 - a34 * a41
  local l23, l24, l34 = a32 * a43 - a33 * a42, a32 * a44 - a34 * a42, a33 * a44 - a34 * a43
  local scale = 1 / (u12 * l34 - u13 * l24 + u14 * l23 + u23 * l14 - u24 * l13 + u34 * l12)
  return {
    (a22 * l34 - a23 * l24 + a24 * l23) * scale,
    (a13 * l24 - a12 * l34 - a14 * l23) * scale,
    (a42 * u34 - a43 * u24 + a44 * u23) * scale,
    (a33 * u24 - a32 * u34 - a34 * u23) * scale,
    (a23 * l14 - a21 * l34 - a24 * l13) * scale,
    (a11 * l34 - a13 * l14 + a14 * l13) * scale,
    (a43 * u14 - a41 * u34 - a44 * u13) * scale,
    (a31 * u34 - a33 * u14 + a34 * u13) * scale,
    (a21 * l24 - a22 * l14 + a24 * l12) * scale,
    (a12 * l14 - a11 * l24 - a14 * l12) * scale,
    (a41 * u24 - a42 * u14 + a44 * u12) * scale,
    (a32 * u14 - a31 * u24 - a34 * u12) * scale,
    (a22 * l13 - a21 * l23 - a23 * l12) * scale,
    (a11 * l23 - a12 * l13 + a13 * l12) * scale,
    (a42 * u13 - a41 * u23 - a43 * u12) * scale,
    (a31 * u23 - a32 * u13 + a33 * u12) * scale,
  }
end

---@type bench.Library
return {
  cases = {
    inverse = function(a) return inverse, a end,
    matmul = function(a, b) return matmul, a, b end,
  },
  adopt = function(tensor) return tensor:flatten():totable() end,
  bytes = function(result) return string.pack(("d"):rep(#result), table.unpack(result)) end,
}
