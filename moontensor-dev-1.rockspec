rockspec_format = "3.0"
package = "moontensor"
version = "dev-1"

-- `luarocks make` builds the folder that it is run in, and ignores this. For `luarocks build` or `luarocks pack` of
-- this file, put the clone's absolute path in place of the dot.
source = { url = "git+file://." }

description = {
  summary = "A tensor engine with NumPy's functions and PyTorch's gradients",
  detailed = [[
    Building needs CMake. It uses OpenBLAS, LAPACKE, SLEEF, libzip, Jansson, utf8proc, PCRE2, libpng, TurboJPEG and
    libsndfile if it finds them.
  ]],
  license = "MIT",
}

-- It has never been tried on macOS. For Windows, see docs/windows.md.
supported_platforms = { "linux", "macosx" }
dependencies = { "lua >= 5.1, < 5.6" }

build = {
  type = "cmake",
  variables = {
    CMAKE_BUILD_TYPE = "Release",
    MOONTENSOR_CUDA = "OFF",
    MOONTENSOR_INTERPRETER = "OFF",
    MOONTENSOR_LIBRARIES = "OFF",
    MOONTENSOR_TESTS = "OFF",
    MOONTENSOR_LUA_INCLUDE_DIR = "$(LUA_INCDIR)",
    MOONTENSOR_LUA_MODULE_DIR = "$(LIBDIR)",
  },
  copy_directories = {},
}
