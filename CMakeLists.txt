cmake_minimum_required(VERSION 3.20)
project(moontensor VERSION 0.1.0 LANGUAGES C)

option(MOONTENSOR_WERROR "Treat warnings as errors" OFF)
set(MOONTENSOR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Contraction is off, so that a fused multiply-add is only ever one that the source asks for.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wmissing-prototypes;-Wvla;-ffp-contract=off>"
                    "$<$<COMPILE_LANGUAGE:C>:-fno-math-errno;-fno-trapping-math;-fopenmp-simd>")
add_compile_definitions(_GNU_SOURCE)
if(MOONTENSOR_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-Werror>)
endif()
if(MOONTENSOR_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${MOONTENSOR_SANITIZE};-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=${MOONTENSOR_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

add_subdirectory(kernels/cpu)
add_subdirectory(engine)
add_subdirectory(lua_bindings)

option(MOONTENSOR_CUDA "Build the CUDA plug-in, if nvcc is found" ON)
if(MOONTENSOR_CUDA)
  find_program(MOONTENSOR_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(MOONTENSOR_NVCC)
    add_subdirectory(kernels/cuda)
  endif()
endif()
install(DIRECTORY engine/include/ TYPE INCLUDE COMPONENT headers)

if(PROJECT_IS_TOP_LEVEL)
  enable_testing()
  add_subdirectory(spec/c)
endif()
