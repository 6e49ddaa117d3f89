# Each *_test.c here is a cmocka program, linked with the engine. The target `c_tests` builds them and ctest runs them.
add_custom_target(c_tests)

# The specs of the REPL type at it through this.
add_executable(drive_terminal ../cli/drive_terminal.c)

pkg_check_modules(CMOCKA QUIET IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  return()
endif()

file(GLOB tests CONFIGURE_DEPENDS *_test.c)
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(FILTER tests EXCLUDE REGEX "/affinity_test\\.c$")
endif()
foreach(source IN LISTS tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE moontensor_engine PkgConfig::CMOCKA)
  add_dependencies(c_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()

# The label `native` keeps a test from QEMU, which ignores limits on address space and cannot fork among threads.
set_tests_properties(large_matrices_test PROPERTIES LABELS native)

# Debian installs its OpenMP build of OpenBLAS beside the default one, and that build keeps its threads differently.
# It can hang as it loads under a limit on address space: see docs/limits.md.
set(openmp_openblas /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp)
if(EXISTS ${openmp_openblas} AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME large_matrices_openmp_test COMMAND large_matrices_test never_hangs_for_address_space)
  set_tests_properties(large_matrices_openmp_test PROPERTIES LABELS native TIMEOUT 300
                       ENVIRONMENT LD_LIBRARY_PATH=${openmp_openblas})
endif()

# This one gives a part of the interpreter a terminal and a clock of its own.
target_sources(progress_bar_test PRIVATE ${PROJECT_SOURCE_DIR}/lua_bindings/cli/progress.c)
target_include_directories(progress_bar_test PRIVATE ${PROJECT_SOURCE_DIR}/lua_bindings
                           ${MOONTENSOR_SYSTEM_LUA_INCLUDE_DIRS})
