# Builds as part of Polytome, or alone against an installed one.
cmake_minimum_required(VERSION 4.4)
project(polytome_example LANGUAGES CXX)

if(NOT TARGET polytome::polytome)
  find_package(polytome REQUIRED)
endif()

add_executable(blobs blobs.cpp)
target_link_libraries(blobs PRIVATE polytome::polytome)
add_test(NAME example COMMAND blobs)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "\\(4.5, -2\\) is east")
