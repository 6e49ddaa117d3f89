-- The chart and the short table that open docs/performance.md. Both are worked out from the full results further down
-- that page, so that they cannot disagree with them.
local PAGE, CHART = "docs/performance.md", "docs/performance.svg"
local PEERS = "NumPy, PyTorch, JAX"

---A kind of work covers each result whose name matches one of `rows`, and whose rival is one of its own.
---@class moontensor.KindOfWork
---@field name string
---@field peers string as the chart shows them
---@field rivals? string as the results name them, where that differs
---@field rows string[]

---@type moontensor.KindOfWork[]
local KINDS = {
  { name = "One call on a 4×4 matrix or a short vector", peers = PEERS, rows = { "^one %a+ 4x4", "^one add" } },
  { name = "One call on a 4×4 matrix", peers = "unrolled Lua", rivals = "Lua tables", rows = { "^one %a+ 4x4" } },
  { name = "A Kalman step in plain calls", peers = "NumPy", rows = { "^Kalman step$" } },
  {
    name = "Batches of inverse, det, solve, matmul",
    peers = PEERS,
    rows = { "^batched inverse", "^batched det", "^batched solve", "^batched matmul" },
  },
  { name = "Batches of inverse up to 4×4", peers = "Eigen on all cores", rows = { "^batched inverse" } },
  { name = "Batches of svd, eigh, qr", peers = PEERS, rows = { "^batched svd", "^batched eigh", "^batched qr" } },
  { name = "One 1024×1024 inverse, det or matmul", peers = PEERS, rows = { "1024x1024" } },
  { name = "Elementwise work on 10 million numbers", peers = PEERS, rows = { "10 million" } },
  { name = "Compiled filters and solvers", peers = "JAX", rows = { "^compiled [^,]*$", "1,000 arms" } },
  { name = "Compiled filters and solvers", peers = "CasADi", rows = { "^compiled" } },
  { name = "Training small networks", peers = "PyTorch", rows = { "^training" } },
  { name = "Dense layers, attention, ResNet-18", peers = "PyTorch", rows = { "^linear", "^causal", "^ResNet" } },
  { name = "Sentence embeddings with MiniLM", peers = "ONNX Runtime", rows = { "^MiniLM" } },
  {
    name = "Generating text with SmolLM2",
    peers = "llama.cpp",
    rivals = "llama.cpp F16, llama.cpp Q8_0",
    rows = { "^SmolLM2" },
  },
  {
    name = "Generating text with SmolLM2",
    peers = "PyTorch",
    rivals = "PyTorch in bfloat16, PyTorch in float32",
    rows = { "^SmolLM2" },
  },
  { name = "Tokenizing", peers = "Hugging Face tokenizers", rivals = "tokenizers", rows = { "^tokenizing" } },
  {
    name = "Signal filters, nearest neighbours",
    peers = "NumPy, SciPy",
    rivals = "NumPy, SciPy's k-d tree",
    rows = { "^convolve", "^lfilter", "^sosfilt", "^gaussian", "^nearest" },
  },
  { name = "Loading files", peers = "NumPy", rows = { "^load" } },
}

---@param name string
---@param patterns string[]
---@return boolean
local function matches_any(name, patterns)
  for _, pattern in ipairs(patterns) do
    if name:find(pattern) then return true end
  end
  return false
end

---The ratios of the results that a kind of work covers, in rising order. A result names its fastest rival first.
---@param page string
---@param kind moontensor.KindOfWork
---@return number[]
local function ratios_of(page, kind)
  local ratios = {}
  for name, rival, ratio in page:gmatch "\n| ([^|\n]+) | [^|\n]+ | ([^|\n]-) [%d.]+ %S*s[, ][^|\n]*| ([%d.]+)× %(" do
    local is_a_peer = (", " .. (kind.rivals or kind.peers) .. ", "):find(", " .. rival .. ", ", 1, true)
    if is_a_peer and matches_any(name, kind.rows) then ratios[#ratios + 1] = tonumber(ratio) end
  end
  assert(#ratios > 0, PAGE .. " has no result for: " .. kind.name)
  table.sort(ratios)
  return ratios
end

---@param ratios number[]
---@return string
local function range_of(ratios) return (#ratios == 1 and "%g×" or "%g× to %g×"):format(ratios[1], ratios[#ratios]) end

---@param page string
---@return string
local function short_table(page)
  local lines =
    { "| Your work | Compared with | Their time over ours | Cases where we are slower |", "|---|---|--:|--:|" }
  for _, kind in ipairs(KINDS) do
    local ratios, losses = ratios_of(page, kind), 0
    for _, ratio in ipairs(ratios) do
      if ratio < 1 then losses = losses + 1 end
    end
    local slower = (losses > 0 and "**%d of %d**" or "%d of %d"):format(losses, #ratios)
    lines[#lines + 1] = ("| %s | %s | %s | %s |"):format(kind.name, kind.peers, range_of(ratios), slower)
  end
  return table.concat(lines, "\n")
end

-- The chart's layout, in pixels. Its axis is logarithmic.
local WIDTH, TOP, ROW_HEIGHT, PEERS_AT, LEVEL_AT, DOUBLING = 900, 56, 22, 290, 540, 54
local TICKS = { 0.5, 1, 2, 5, 10, 20, 50 }
local FASTER, SLOWER, INK, FAINT_INK, GRID = "#0072b2", "#d55e00", "#222", "#666", "#ddd"

---@param ratio number
---@return integer
local function x_of(ratio) return LEVEL_AT + math.floor(DOUBLING * math.log(ratio) / math.log(2) + 0.5) end

---@param page string
---@return string
local function chart(page)
  local bottom, lines = TOP + #KINDS * ROW_HEIGHT, {}
  ---@param format string
  local function add(format, ...) lines[#lines + 1] = format:format(...) end
  local LINE = '<line x1="%d" y1="%d" x2="%d" y2="%d" stroke="%s" stroke-width="%d"/>'
  local TEXT = '<text x="%d" y="%d" fill="%s" text-anchor="%s">%s</text>'

  add(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">',
    WIDTH,
    bottom + 8
  )
  add '<rect width="100%%" height="100%%" fill="white"/>'
  add(TEXT, x_of(1) - 8, 18, SLOWER, "end", "Moontensor is slower")
  add(TEXT, x_of(1) + 8, 18, FASTER, "start", "Moontensor is faster")
  add(TEXT, PEERS_AT, TOP - 14, FAINT_INK, "start", "Compared with")
  for _, tick in ipairs(TICKS) do
    add(LINE, x_of(tick), TOP - 8, x_of(tick), bottom, tick == 1 and INK or GRID, 1)
    add(TEXT, x_of(tick), TOP - 14, INK, "middle", ("%g×"):format(tick))
  end
  for row, kind in ipairs(KINDS) do
    local y, ratios = TOP + row * ROW_HEIGHT - 14, ratios_of(page, kind)
    add(TEXT, 8, y + 4, INK, "start", kind.name)
    add(TEXT, PEERS_AT, y + 4, FAINT_INK, "start", kind.peers)
    add(LINE, x_of(ratios[1]), y, x_of(ratios[#ratios]), y, GRID, 6)
    for _, ratio in ipairs(ratios) do
      add('<circle cx="%d" cy="%d" r="4" fill="%s"/>', x_of(ratio), y, ratio < 1 and SLOWER or FASTER)
    end
  end
  add "</svg>\n"
  return table.concat(lines, "\n")
end

local file = assert(io.open(PAGE))
local page = file:read "*a"
file:close()
local before, after = page:match "^(.-)| Your work |.-(\n\n.*)$"

return { [PAGE] = before .. short_table(page) .. after, [CHART] = chart(page) }
