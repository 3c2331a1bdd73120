# Not a part of the library, so that nothing but walnut-cluster links MPI.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(walnut_cluster OBJECT ${sources})
target_link_libraries(walnut_cluster PUBLIC walnut_internal MPI::MPI_CXX)
walnut_compile_by_folder(walnut_cluster)

# models_test links these two without MPI, so each needs an object file of its own.
set_source_files_properties(sequence/replica.cc sequence/server.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
