set(setup_hint "On Debian or Ubuntu, scripts/install-packages installs everything needed.")

foreach(package hwy Eigen3 CLI11 fmt nlohmann_json FastFloat ZLIB Threads PkgConfig)
  find_package(${package} QUIET)
  if(NOT ${package}_FOUND)
    message(FATAL_ERROR "${package} was not found. ${setup_hint}")
  endif()
endforeach()

# These have no CMake package in Debian.
pkg_check_modules(plain_libraries QUIET expat libexif libpng libtiff-4 libturbojpeg libutf8proc
                  libxxhash libzstd minizip stb)
if(NOT plain_libraries_FOUND)
  message(FATAL_ERROR "One of Expat, libexif, libpng, libtiff, TurboJPEG, utf8proc, xxHash, zstd, "
                      "MiniZip and stb was not found. ${setup_hint}")
endif()
