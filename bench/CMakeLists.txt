add_executable(polytome_bench driver.cpp fma_peak.cpp generate.cpp)
set_target_properties(polytome_bench PROPERTIES UNITY_BUILD OFF)
target_include_directories(polytome_bench PRIVATE . ../src)
target_link_libraries(polytome_bench PRIVATE polytome hwy::hwy fmt::fmt nlohmann_json::nlohmann_json)
