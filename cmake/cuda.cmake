# One folder needs nvcc. The rest of the back end is plain C++, and is part of every build.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
set(CMAKE_CUDA_STANDARD_REQUIRED OFF)  # Before 3.25.2, CMake does not know that nvcc has C++20.
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)

file(GLOB gpu_sources CONFIGURE_DEPENDS src/backend/cuda/gpu/*.cu)
add_library(polytome_gpu OBJECT ${gpu_sources})
# Subnormal numbers are flushed to zero, as they are on the CPU.
set_target_properties(polytome_gpu PROPERTIES CUDA_VISIBILITY_PRESET hidden UNITY_BUILD OFF
  COMPILE_OPTIONS "-std=c++20;--expt-relaxed-constexpr;-ftz=true;-lineinfo;-Werror=all-warnings")
target_include_directories(polytome_gpu PRIVATE include src)
