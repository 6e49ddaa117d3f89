# A standalone project. A plug-in needs Moontensor's installed headers, but does not link against it.
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/moontensor/is && cmake --build build
#   moontensor --plugin build/example.so -e 'print(mt.eye(2):to("example"))'
cmake_minimum_required(VERSION 3.20)
project(example_device LANGUAGES C)

find_path(MOONTENSOR_INCLUDE_DIR moontensor/plugin.h REQUIRED)

add_library(example MODULE example.c)
target_include_directories(example PRIVATE ${MOONTENSOR_INCLUDE_DIR})
target_link_libraries(example PRIVATE m)
set_target_properties(example PROPERTIES PREFIX "" C_STANDARD 11 C_VISIBILITY_PRESET hidden)
