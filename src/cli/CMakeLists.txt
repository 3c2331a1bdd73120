# The command is a function in a target of its own, so that the Python package can hold it too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/walnut(_cluster)?\\.cc$")
add_library(walnut_cli OBJECT ${sources})
target_link_libraries(walnut_cli PRIVATE walnut_internal)
walnut_compile_by_folder(walnut_cli)
# CLI11 is slow to compile, so an edit to another source should not compile it again.
set_source_files_properties(parser.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# The parser runs once, so its speed matters less than the time to optimise it.
set_source_files_properties(parser.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

add_executable(walnut_command walnut.cc)
set_target_properties(walnut_command PROPERTIES OUTPUT_NAME walnut)
target_link_libraries(walnut_command PRIVATE walnut_cli walnut walnut_internal)

# `make build` makes this: both executables, or the first alone where there is no MPI.
add_custom_target(walnut_commands DEPENDS walnut_command)
if(TARGET walnut_cluster)
  add_executable(walnut_cluster_command walnut_cluster.cc)
  set_target_properties(walnut_cluster_command PROPERTIES OUTPUT_NAME walnut-cluster)
  target_link_libraries(walnut_cluster_command PRIVATE walnut_cluster walnut_cli walnut)
  add_dependencies(walnut_commands walnut_cluster_command)
endif()
