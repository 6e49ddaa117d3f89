# A standalone project, which uses an installed Moontensor and the system's Lua.
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/moontensor/is && cmake --build build && build/frame_loop
cmake_minimum_required(VERSION 3.21)
project(example_hosts LANGUAGES C)

find_package(moontensor REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_search_module(LUA REQUIRED IMPORTED_TARGET lua5.4 lua-5.4 lua54)

foreach(host minimal frame_loop fit_spring)
  add_executable(${host} ${host}.c)
  target_link_libraries(${host} PRIVATE moontensor::moontensor PkgConfig::LUA m)
endforeach()
