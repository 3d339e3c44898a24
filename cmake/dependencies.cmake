set(setup_hint "On Debian or Ubuntu, scripts/install-packages installs everything needed.")

foreach(package hwy Eigen3 CLI11 fmt nlohmann_json FastFloat ZLIB Threads PkgConfig)
  find_package(${package} QUIET)
  if(NOT ${package}_FOUND)
    message(FATAL_ERROR "${package} was not found. ${setup_hint}")
  endif()
endforeach()

find_file(POLYTOME_CHART_JS NAMES chart.min.js PATHS /usr/share/javascript/chart.js
          DOC "Chart.js 3, as one script, which goes into the report and the lab")
if(NOT POLYTOME_CHART_JS)
  message(FATAL_ERROR "Chart.js was not found; give it as -DPOLYTOME_CHART_JS=FILE. ${setup_hint}")
endif()

# These have no CMake package in Debian.
pkg_check_modules(plain_libraries QUIET expat libexif libpng libtiff-4 libturbojpeg libutf8proc
                  libxxhash libzstd minizip protobuf-lite stb)
if(NOT plain_libraries_FOUND)
  message(FATAL_ERROR "One of Expat, libexif, libpng, libtiff, TurboJPEG, utf8proc, xxHash, zstd, "
                      "MiniZip, Protocol Buffers and stb was not found. ${setup_hint}")
endif()

find_file(POLYTOME_ONNX_PROTO onnx/onnx.proto DOC "The ONNX project's definitions")
find_program(POLYTOME_PROTOC protoc)
if(NOT POLYTOME_ONNX_PROTO OR NOT POLYTOME_PROTOC)
  message(FATAL_ERROR "onnx.proto or protoc was not found. ${setup_hint}")
endif()

find_package(Boost 1.74 CONFIG QUIET)
if(NOT Boost_FOUND)
  message(WARNING "Boost was not found, so there will be no 'polytome serve'. ${setup_hint}")
endif()

find_path(POLYTOME_ONNXRUNTIME_HEADERS onnxruntime_cxx_api.h
          HINTS ${PROJECT_SOURCE_DIR}/build/onnxruntime/include $ENV{CONDA_PREFIX}/include
          PATH_SUFFIXES onnxruntime onnxruntime/core/session DOC "For pretrained backbones")
if(NOT POLYTOME_ONNXRUNTIME_HEADERS)
  message(WARNING "ONNX Runtime's headers were not found, so there will be no pretrained backbones.")
endif()
