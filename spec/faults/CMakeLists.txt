# A host whose allocators, disk and clock its script controls, and the scripts that ctest runs in it.
# They would take too long under an emulator.
if(CMAKE_CROSSCOMPILING OR NOT MOONTENSOR_INTERPRETER)
  return()
endif()

function(add_fault_host name binding lua_package)
  add_executable(${name} EXCLUDE_FROM_ALL disk.c host.c watch.c)
  target_link_libraries(${name} PRIVATE ${binding} PkgConfig::${lua_package})
  foreach(function open fstat pread pwrite fsync rename)
    target_link_options(${name} PRIVATE -Wl,--wrap=${function})
  endforeach()
endfunction()

add_fault_host(fault_host moontensor_lua MOONTENSOR_SYSTEM_LUA)
add_dependencies(c_tests fault_host)
if(luajit IN_LIST MOONTENSOR_OTHER_LUAS)
  add_fault_host(fault_host_luajit moontensor_lua_luajit MOONTENSOR_LUA_luajit)
  set_target_properties(fault_host_luajit PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

foreach(script failures wrong_arguments interrupts)
  add_test(NAME ${script} COMMAND fault_host spec/faults/${script}.lua WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
# The first quarter must be long enough for memory to reach the slack that the collector is allowed.
foreach(mode incremental generational)
  add_test(NAME soak_${mode} COMMAND moontensor_interpreter spec/faults/soak.lua engine ${mode} 1000000
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
