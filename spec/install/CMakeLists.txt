# A host with a Lua of its own, for scripts/check-install. With SOURCES it builds Moontensor too; else it finds it.
cmake_minimum_required(VERSION 3.21)
project(host LANGUAGES C)

find_path(HOST_LUA_HEADERS lauxlib.h PATH_SUFFIXES lua5.4 REQUIRED)
find_library(HOST_LUA_ARCHIVE liblua5.4.a REQUIRED)

if(SOURCES)
  set(MOONTENSOR_LUA_INCLUDE_DIR ${HOST_LUA_HEADERS})
  add_subdirectory(${SOURCES} moontensor)
else()
  find_package(moontensor 0.1 REQUIRED)
endif()

set(shared_target moontensor::moontensor)
set(static_target moontensor::static)
foreach(kind shared static)
  add_executable(host_${kind} with_lua.c)
  target_include_directories(host_${kind} PRIVATE ${HOST_LUA_HEADERS})
  target_link_libraries(host_${kind} PRIVATE ${${kind}_target} ${HOST_LUA_ARCHIVE} m ${CMAKE_DL_LIBS})
endforeach()
