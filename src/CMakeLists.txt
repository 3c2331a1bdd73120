# What code inside the project compiles with: the private headers, and the libraries that they show.
add_library(walnut_internal INTERFACE)
target_include_directories(walnut_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(walnut_internal INTERFACE fmt::fmt hwy::hwy Threads::Threads)

add_library(walnut STATIC)
add_library(walnut::walnut ALIAS walnut)
target_compile_features(walnut PUBLIC cxx_std_20)
target_include_directories(walnut PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(walnut PRIVATE fmt::fmt hwy::hwy Threads::Threads TBB::tbb ZLIB::ZLIB zstd::libzstd_shared
                                     simdjson::simdjson walnut::utf8proc uriparser::uriparser prometheus-cpp::core)

# Compiles the sources under this folder as walnut_<name>, a part of the library. A layer is a target of its own, so
# that it can be built without those above it.
function(walnut_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  if(NOT sources)
    return()
  endif()
  add_library(walnut_${name} OBJECT ${sources})
  target_link_libraries(walnut_${name} PRIVATE walnut_internal ${ARGN})
  walnut_compile_by_folder(walnut_${name})
  target_sources(walnut PRIVATE $<TARGET_OBJECTS:walnut_${name}>)
endfunction()

foreach(layer core io kernels tables formats graph ops als data models eval jobs serve)
  add_subdirectory(${layer})
endforeach()
if(MPI_CXX_FOUND)
  add_subdirectory(cluster)
endif()
add_subdirectory(cli)
