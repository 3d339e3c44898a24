find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(_native PRIVATE polytome polytome_runtime Python::NumPy)

install(TARGETS _native LIBRARY DESTINATION polytome COMPONENT python)
install(TARGETS ${programs} RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
