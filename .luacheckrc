-- Lua is written in the syntax and the library that 5.1 to 5.5 and LuaJIT share, apart from the files below.
-- scripts/checks/lua_syntax.lua reads the same patterns.
std = "min"
max_line_length = 120
exclude_files = { "build*/**" }

files["**/*_spec.lua"] = { std = "+busted" }
files["spec/**"] = { std = "+busted" }
files["spec/**/*_53_*.lua"] = { std = "lua53+busted" }
files["spec/**/*_54_*.lua"] = { std = "lua54+busted" }

-- The library has globals of its own, so that it works in any sandbox: see lua_bindings/library.h.
files["lua_bindings/lua/moontensor/library/**"] = {
  std = {
    read_globals = {
      "getmetatable",
      "ipairs",
      "pairs",
      "rawequal",
      "rawset",
      "require",
      "select",
      "setmetatable",
      "type",
    },
  },
}
files["lua_bindings/lua/moontensor/library/native.lua"] = { unused_args = false }

files["playground/examples/**"] = { read_globals = { "mt", "plot", "scatter", "hist", "imshow" } }

files["**/hosts/love/**"] = { std = "luajit", globals = { "love" } }
files["**/hosts/neovim/**"] = { std = "luajit", globals = { "vim" } }
files["spec/hosts/neovim.lua"] = { std = "luajit", globals = { "vim" } }
files["examples/hosts/nginx/**"] = { std = "ngx_lua" }

-- These are programs for Lua 5.4 alone: our interpreter or `lua5.4` runs them.
files["spec/faults/large.lua"] = { std = "lua54" }
files["spec/fuzz/**"] = { std = "lua54" }
files["scripts/**"] = { std = "lua54" }
files["scripts/benchmark/one_call.lua"] = { std = "min" }
files["scripts/benchmark/ours.lua"] = { std = "min" }
files["scripts/benchmark/probe.lua"] = { std = "min" }
files["scripts/manual/pages.lua"] = { std = "min" }
files["scripts/manual/speed_summary.lua"] = { std = "min" }
