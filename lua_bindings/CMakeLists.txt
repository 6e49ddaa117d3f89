if(MOONTENSOR_INTERPRETER OR MOONTENSOR_TESTS OR NOT MOONTENSOR_LUA_INCLUDE_DIR)
  pkg_search_module(MOONTENSOR_SYSTEM_LUA REQUIRED IMPORTED_TARGET GLOBAL lua5.4 lua-5.4 lua54)
endif()
set(lua_headers ${MOONTENSOR_LUA_INCLUDE_DIR})
if(NOT lua_headers)
  set(lua_headers ${MOONTENSOR_SYSTEM_LUA_INCLUDE_DIRS})
endif()

file(GLOB_RECURSE lua_files CONFIGURE_DEPENDS lua/*.lua)
add_custom_command(
  OUTPUT embedded.c
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${CMAKE_CURRENT_SOURCE_DIR}/lua -DOUTPUT=embedded.c -P
          ${PROJECT_SOURCE_DIR}/cmake/embed_lua.cmake
  DEPENDS ${lua_files} ${PROJECT_SOURCE_DIR}/cmake/embed_lua.cmake)

# The binding does not link Lua: whoever loads it has one.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(moontensor_lua OBJECT ${sources} ${CMAKE_CURRENT_BINARY_DIR}/embedded.c)
target_include_directories(moontensor_lua PUBLIC . ${lua_headers})
# A Lua that was compiled as C++ throws its errors through these functions.
target_compile_options(moontensor_lua PRIVATE -fno-plt -fexceptions)
target_link_libraries(moontensor_lua PUBLIC moontensor_engine)

add_library(moontensor_module MODULE)
target_link_libraries(moontensor_module PRIVATE moontensor_lua)
# lua_close unloads modules, which tensors that outlive the state, and their threads, would not survive.
target_link_options(moontensor_module PRIVATE -Wl,-z,nodelete -Wl,-Bsymbolic-functions)
set_target_properties(moontensor_module PROPERTIES OUTPUT_NAME moontensor PREFIX "" LIBRARY_OUTPUT_DIRECTORY
                                                   ${PROJECT_BINARY_DIR})

if(MOONTENSOR_INTERPRETER)
  add_subdirectory(cli)
endif()
