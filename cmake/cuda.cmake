# One folder needs nvcc. The rest of the back end is plain C++, and is part of every build.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
set(CMAKE_CUDA_STANDARD 20)  # nvcc 13.0 has no later one, so the headers that it reads keep to it.
enable_language(CUDA)
# nvcc may use an older GCC for host code, whose C++ runtime must not take the place of ours.
list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX /gcc/)
find_package(CUDAToolkit 12 REQUIRED)

file(GLOB gpu_sources CONFIGURE_DEPENDS src/backend/cuda/gpu/*.cu)
add_library(polytome_gpu OBJECT ${gpu_sources})
# Subnormal numbers are flushed to zero, as they are on the CPU.
set_target_properties(polytome_gpu PROPERTIES CUDA_VISIBILITY_PRESET hidden UNITY_BUILD OFF
  COMPILE_OPTIONS "--expt-relaxed-constexpr;-ftz=true;-lineinfo;-Werror=all-warnings")
target_include_directories(polytome_gpu PRIVATE include src)
