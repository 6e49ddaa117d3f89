# The binding is compiled once for each Lua. The engine, the kernels and the embedded Lua are compiled once for all.
include(${PROJECT_SOURCE_DIR}/cmake/find_lua.cmake)

file(GLOB_RECURSE lua_files CONFIGURE_DEPENDS lua/*.lua)
add_custom_command(
  OUTPUT embedded.c
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${CMAKE_CURRENT_SOURCE_DIR}/lua "-DLEFT_OUT=${left_out_parts}"
          -DOUTPUT=embedded.c -P ${PROJECT_SOURCE_DIR}/cmake/embed_lua.cmake
  DEPENDS ${lua_files} ${PROJECT_SOURCE_DIR}/cmake/embed_lua.cmake
  VERBATIM)
add_library(moontensor_embedded OBJECT ${CMAKE_CURRENT_BINARY_DIR}/embedded.c)
target_include_directories(moontensor_embedded PRIVATE .)

file(GLOB sources CONFIGURE_DEPENDS *.c)
tell_absences(left_out.c models.c)
set(FILES_sources files)
set(NETWORKS_sources nn)
set(MODELS_sources models|onnx|tokenizers)
foreach(part IN LISTS left_out_parts)
  list(FILTER sources EXCLUDE REGEX "/(${${part}_sources})\\.c$")
endforeach()

# Adds the targets moontensor_lua<suffix>, which is the binding, and moontensor_module<suffix>. The module uses the
# Lua of whoever loads it.
function(add_binding suffix lua_package lua_headers module_folder)
  set(binding moontensor_lua${suffix})
  set(module moontensor_module${suffix})
  add_library(${binding} OBJECT ${sources})
  target_include_directories(${binding} PUBLIC . ${lua_headers})
  # LuaJIT, and a Lua that was compiled as C++, throw their errors through these functions.
  target_compile_options(${binding} PRIVATE -fexceptions)
  if(NOT APPLE)
    target_compile_options(${binding} PRIVATE -fno-plt)
  endif()
  target_link_libraries(${binding} PUBLIC moontensor_engine moontensor_tokenizer)
  target_sources(${binding} INTERFACE $<TARGET_OBJECTS:moontensor_embedded>)

  add_library(${module} MODULE)
  target_link_libraries(${module} PRIVATE ${binding})
  make_resident(${module})
  use_hosts_lua(${module} ${lua_package})
  set_target_properties(${module} PROPERTIES OUTPUT_NAME moontensor PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${module_folder})
endfunction()

if(MOONTENSOR_INTERPRETER OR MOONTENSOR_TESTS OR WIN32 OR NOT MOONTENSOR_LUA_INCLUDE_DIR)
  find_lua(${MOONTENSOR_LUA} MOONTENSOR_SYSTEM_LUA)
endif()
if((MOONTENSOR_INTERPRETER OR MOONTENSOR_TESTS) AND NOT TARGET PkgConfig::MOONTENSOR_SYSTEM_LUA)
  message(WARNING "Lua's library was not found, so the interpreter and the tests are left out")
  set(MOONTENSOR_INTERPRETER OFF)
  set(MOONTENSOR_INTERPRETER OFF PARENT_SCOPE)
  set(MOONTENSOR_TESTS OFF PARENT_SCOPE)
endif()
if(MOONTENSOR_LUA_INCLUDE_DIR)
  add_binding("" MOONTENSOR_SYSTEM_LUA "${MOONTENSOR_LUA_INCLUDE_DIR}" ${PROJECT_BINARY_DIR})
else()
  add_binding("" MOONTENSOR_SYSTEM_LUA "${MOONTENSOR_SYSTEM_LUA_INCLUDE_DIRS}" ${PROJECT_BINARY_DIR})
endif()

# Our scripts list more Luas in this variable, which is not an option for users. Their targets are built only on request.
foreach(version IN LISTS MOONTENSOR_OTHER_LUAS)
  string(MAKE_C_IDENTIFIER MOONTENSOR_LUA_${version} package)
  find_lua(${version} ${package})
  add_binding(_${version} ${package} "${${package}_INCLUDE_DIRS}" ${PROJECT_BINARY_DIR}/lua/${version})
  set_target_properties(moontensor_lua_${version} moontensor_module_${version} PROPERTIES EXCLUDE_FROM_ALL ON)
  # Tools that read the compile commands need each file only once.
  set_target_properties(moontensor_lua_${version} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()

if(MOONTENSOR_INTERPRETER)
  add_subdirectory(cli)
endif()
