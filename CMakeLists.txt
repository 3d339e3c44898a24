cmake_minimum_required(VERSION 4.4)
file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(polytome VERSION ${version} LANGUAGES CXX
        DESCRIPTION "Softmax regression and dense networks for classification")

option(POLYTOME_TESTS "Build the tests, examples and benchmark driver" OFF)
option(POLYTOME_CUDA "Build the CUDA back end" OFF)
set(POLYTOME_ARROW "" CACHE PATH "Where Arrow C++ is, for Parquet: a conda prefix, or pyarrow's folder")
set(POLYTOME_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Polytome needs GCC 16 or later, but this is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Set CXX to a newer g++, and configure in an empty folder.")
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

# Without contraction, a result does not depend on which loop the compiler put it in.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno
                    -fno-trapping-math)
if(POLYTOME_SANITIZE)
  add_compile_options(-fsanitize=${POLYTOME_SANITIZE} -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${POLYTOME_SANITIZE})
endif()

if(POLYTOME_CUDA)
  include(cmake/cuda.cmake)
endif()

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(polytome STATIC ${engine_sources})
# With -DCMAKE_UNITY_BUILD=ON, each folder is one translation unit, which halves a cold build.
set_target_properties(polytome PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source ${engine_sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  if(NOT source MATCHES "kernels.cpp$")  # Highway compiles these once per instruction set.
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  elseif(POLYTOME_SANITIZE)  # Unless their vectors stay in registers, they are ten times as slow.
    set_source_files_properties(${source} PROPERTIES
      COMPILE_OPTIONS "-O2;-fno-sanitize-address-use-after-scope")
  endif()
endforeach()
# The lite runtime loads quickly, and shares no registry with other users of ONNX in the process.
set(generated ${PROJECT_BINARY_DIR}/generated)
cmake_path(GET POLYTOME_ONNX_PROTO PARENT_PATH onnx_folder)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${generated}/onnx.pb.cc ${generated}/onnx.pb.h DEPENDS ${POLYTOME_ONNX_PROTO}
  COMMAND ${POLYTOME_PROTOC} --proto_path=${onnx_folder} --cpp_out=${generated} onnx.proto)
target_sources(polytome PRIVATE ${generated}/onnx.pb.cc)
set_source_files_properties(${generated}/onnx.pb.cc PROPERTIES COMPILE_OPTIONS "-w;-Og" SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(polytome SYSTEM PRIVATE ${generated})
if(POLYTOME_ONNXRUNTIME_HEADERS)
  target_include_directories(polytome SYSTEM PRIVATE ${POLYTOME_ONNXRUNTIME_HEADERS})
endif()
# The pages' sources are assembled into the library.
file(GLOB web_files CONFIGURE_DEPENDS src/report/web/*)
set_source_files_properties(src/report/page.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  OBJECT_DEPENDS "${web_files};${POLYTOME_CHART_JS}"
  COMPILE_DEFINITIONS "POLYTOME_SOURCE=\"${PROJECT_SOURCE_DIR}\";POLYTOME_CHART_JS=\"${POLYTOME_CHART_JS}\"")
add_library(polytome::polytome ALIAS polytome)
target_compile_features(polytome PUBLIC cxx_std_23)
target_compile_definitions(polytome PRIVATE POLYTOME_VERSION="${PROJECT_VERSION}"
                                            EIGEN_DONT_PARALLELIZE)
target_include_directories(polytome
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src)
target_include_directories(polytome SYSTEM PRIVATE ${plain_libraries_INCLUDE_DIRS})
list(FILTER plain_libraries_LINK_LIBRARIES EXCLUDE REGEX libstb)  # Only its header is used.
target_link_libraries(polytome PRIVATE
  hwy::hwy fmt::fmt ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS} ${plain_libraries_LINK_LIBRARIES}
  $<BUILD_INTERFACE:Eigen3::Eigen>
  $<BUILD_INTERFACE:FastFloat::fast_float>
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
if(POLYTOME_CUDA)
  target_sources(polytome PRIVATE $<TARGET_OBJECTS:polytome_gpu>)
  set_source_files_properties(src/backend/devices.cpp PROPERTIES COMPILE_DEFINITIONS POLYTOME_CUDA)
  target_link_libraries(polytome PRIVATE CUDA::cudart_static)
endif()

# The programs and the Python module hold their C++ runtime, so that they also work where the
# system's, or the one that another Python package has loaded, is older than GCC 16's.
add_library(polytome_runtime INTERFACE)
if(NOT POLYTOME_SANITIZE)
  target_link_options(polytome_runtime INTERFACE -static-libstdc++ LINKER:--exclude-libs,ALL)
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(polytome_cli ${cli_sources})
set_target_properties(polytome_cli PROPERTIES OUTPUT_NAME polytome)
target_link_libraries(polytome_cli PRIVATE polytome polytome_runtime CLI11::CLI11 fmt::fmt)

set(programs polytome_cli)
if(Boost_FOUND)
  add_subdirectory(server)
  list(APPEND programs polytome_serve)
endif()
add_subdirectory(modules)
include(cmake/install.cmake)
if(SKBUILD)  # pip is building the Python package.
  add_subdirectory(python/native)
endif()

if(POLYTOME_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
