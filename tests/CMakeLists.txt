find_package(GTest REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS engine/*.cpp)
add_executable(polytome_tests ${test_sources})
set_target_properties(polytome_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(engine/support.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # operator new
target_include_directories(polytome_tests PRIVATE ../src)
target_compile_definitions(polytome_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_compile_options(polytome_tests PRIVATE -O1)  # Halves the time to build them.
target_link_libraries(polytome_tests PRIVATE polytome hwy::hwy fmt::fmt GTest::gmock_main)
add_test(NAME engine COMMAND polytome_tests --gtest_brief=1)

# It links only with libFuzzer, but every test build compiles it.
if(POLYTOME_SANITIZE MATCHES fuzzer)
  add_executable(polytome_fuzz fuzz/fuzz.cpp)
  target_link_options(polytome_fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_library(polytome_fuzz OBJECT fuzz/fuzz.cpp)
  target_compile_options(polytome_fuzz PRIVATE -O0)
endif()
target_include_directories(polytome_fuzz PRIVATE ../src)
target_include_directories(polytome_fuzz SYSTEM PRIVATE ${plain_libraries_INCLUDE_DIRS})
target_link_libraries(polytome_fuzz PRIVATE polytome fmt::fmt)
