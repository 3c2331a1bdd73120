walnut_require(benchmark libbenchmark-dev)

file(GLOB sources CONFIGURE_DEPENDS micro/*.cc)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE walnut walnut_internal benchmark::benchmark_main)
endforeach()

add_executable(walnut_contestant native/ceilings.cc native/click_side.cc native/layers_side.cc native/main.cc
               native/tables_side.cc native/walnut_side.cc)
target_include_directories(walnut_contestant PRIVATE .)  # Highway includes a source again for each SIMD target.
target_link_libraries(walnut_contestant PRIVATE walnut walnut_internal)
if(WALNUT_WITH_ONEDNN)
  target_sources(walnut_contestant PRIVATE native/onednn_side.cc)
  target_include_directories(walnut_contestant SYSTEM PRIVATE ${WALNUT_ONEDNN_HEADERS})
  target_compile_definitions(walnut_contestant PRIVATE WALNUT_CONTESTANT_ONEDNN)
  target_link_libraries(walnut_contestant PRIVATE walnut::onednn)
endif()
