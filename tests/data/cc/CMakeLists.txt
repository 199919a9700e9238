cmake_minimum_required(VERSION 3.20)
# The build links no program, so it needs no HIP runtime.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(kernels CXX)

set(sources templates.hip indirect.hip)
set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
add_library(kernels STATIC ${sources})
target_compile_options(
  kernels PRIVATE -xhip -nogpulib -nogpuinc -O2 --offload-arch=gfx90a --offload-arch=gfx1100)
