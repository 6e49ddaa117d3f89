# The CUDA plug-in. It links the runtime statically and nothing else of NVIDIA's, so it loads without a driver.
#
# nvcc.options is a file so that scripts/gpu-check can build without CMake. What it asks for:
#   code for sm_90 and PTX for the rest, both from one PTX, which halves the time; CMAKE_CUDA_ARCHITECTURES adds more
#   no contraction: as on the CPU, a fused multiply-add is only ever one that the source asks for
#   relaxed constexpr, without which C that mixes types, as copysign(1, x) does, would call a function of the host's
#   no warning 177, about the functions of kernels/scalar that a file does not use
set(CMAKE_CUDA_COMPILER ${MOONTENSOR_NVCC})
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES OFF)
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  message(WARNING "The CUDA plug-in needs CUDA 12 or later, and is left out")
  return()
endif()

set(CMAKE_CUDA_FLAGS_RELEASE -O2)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu)
set_source_files_properties(${sources} PROPERTIES OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/nvcc.options)
add_library(moontensor_cuda MODULE ${sources})
target_include_directories(moontensor_cuda PRIVATE .. ${PROJECT_SOURCE_DIR}/engine/include)
target_compile_options(moontensor_cuda PRIVATE --options-file=${CMAKE_CURRENT_SOURCE_DIR}/nvcc.options
                       $<$<BOOL:${MOONTENSOR_WERROR}>:-Werror=all-warnings>)
target_link_libraries(moontensor_cuda PRIVATE ${CMAKE_DL_LIBS})
target_link_options(moontensor_cuda PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)

# cuBLAS and cuSOLVER are loaded by name when they are needed, from the toolkit's folders or the system's.
set(toolkit_folders ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
list(FILTER toolkit_folders EXCLUDE REGEX "/stubs$|^(/usr)?/lib")
set_target_properties(moontensor_cuda PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} CUDA_RUNTIME_LIBRARY Static
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${toolkit_folders}")
install(TARGETS moontensor_cuda LIBRARY DESTINATION lib/moontensor COMPONENT cuda)
