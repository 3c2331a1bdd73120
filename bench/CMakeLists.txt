walnut_require(benchmark libbenchmark-dev)

file(GLOB sources CONFIGURE_DEPENDS micro/*.cc)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE walnut walnut_internal benchmark::benchmark_main)
endforeach()
