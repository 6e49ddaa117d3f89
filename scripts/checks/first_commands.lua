-- Copies a compilation database, keeping one command for each file, and prints those of the files that it compiles.
--
--   lua5.4 first_commands.lua FROM TO ROOT FILE...
local json = require "dkjson"

local from, to, root = ...
local input <close> = assert(io.open(from))
local commands, compiled = {}, {}
for _, command in ipairs(json.decode(input:read "a")) do
  if not compiled[command.file] then commands[#commands + 1] = command end
  compiled[command.file] = true
end

local output <close> = assert(io.open(to, "w"))
assert(output:write(json.encode(commands)))
assert(output:flush())

for _, file in ipairs { select(4, ...) } do
  if compiled[root .. "/" .. file] then print(file) end
end
