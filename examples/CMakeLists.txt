# Each example uses the public headers alone, checks its own result, and is a test.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE walnut::walnut)
  add_test(NAME examples.${name} COMMAND example_${name})
endforeach()
