set(setup_hint "On Debian or Ubuntu, scripts/install-packages installs everything needed.")

foreach(package hwy Eigen3 CLI11 fmt nlohmann_json FastFloat ZLIB Threads)
  find_package(${package} QUIET)
  if(NOT ${package}_FOUND)
    message(FATAL_ERROR "${package} was not found. ${setup_hint}")
  endif()
endforeach()

# Debian ships xxHash without a CMake package.
find_library(XXHASH_LIBRARY xxhash)
if(NOT XXHASH_LIBRARY)
  message(FATAL_ERROR "xxHash was not found. ${setup_hint}")
endif()
