# Tests that see Moontensor as a host does, through the public headers and the shared library alone.
if(NOT MOONTENSOR_LIBRARIES)
  return()
endif()

function(add_host name source)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE moontensor::moontensor m Threads::Threads ${ARGN})
  add_dependencies(c_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

set(lua PkgConfig::MOONTENSOR_SYSTEM_LUA)
add_host(minimal ${PROJECT_SOURCE_DIR}/examples/hosts/minimal.c ${lua})
add_host(frame_loop ${PROJECT_SOURCE_DIR}/examples/hosts/frame_loop.c ${lua})
set_tests_properties(minimal PROPERTIES PASS_REGULAR_EXPRESSION "^0.6 -0.7\n-0.2 0.4\n$")
set_tests_properties(frame_loop PROPERTIES PASS_REGULAR_EXPRESSION
  "^frame 30: transform 1234 is singular\n599999 transforms inverted, with 0 allocations after the first frame\n$")

pkg_check_modules(CMOCKA QUIET IMPORTED_TARGET cmocka)
if(CMOCKA_FOUND)
  file(GLOB tests CONFIGURE_DEPENDS *_test.c)
  foreach(source IN LISTS tests)
    get_filename_component(name ${source} NAME_WE)
    add_host(${name} ${source} ${lua} PkgConfig::CMOCKA)
    target_sources(${name} PRIVATE support.c)
  endforeach()
endif()
