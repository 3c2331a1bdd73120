# The command is a function in a target of its own, so that the Python package can hold it too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/walnut\\.cc$")
add_library(walnut_cli OBJECT ${sources})
target_link_libraries(walnut_cli PRIVATE walnut_internal)
walnut_precompile(walnut_cli)

add_executable(walnut_command walnut.cc)
set_target_properties(walnut_command PROPERTIES OUTPUT_NAME walnut)
target_link_libraries(walnut_command PRIVATE walnut_cli walnut walnut_internal)
