file(GLOB server_sources CONFIGURE_DEPENDS *.cpp)
add_executable(polytome_serve ${server_sources})
# `polytome serve` looks for this program in its own folder.
set_target_properties(polytome_serve PROPERTIES OUTPUT_NAME polytome-serve UNITY_BUILD_BATCH_SIZE 0
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(polytome_serve PRIVATE ../src)
target_link_libraries(polytome_serve PRIVATE
  polytome polytome_runtime Boost::headers CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
add_dependencies(polytome_cli polytome_serve)
