# Filled in by the Lua binding.
