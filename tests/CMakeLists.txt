walnut_require(GTest "libgtest-dev libgmock-dev")
walnut_require(rapidcheck librapidcheck-dev)
include(GoogleTest)

# Tests take far longer to optimise than to run.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(walnut_test_support STATIC ${support_sources})
target_include_directories(walnut_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(walnut_test_support PUBLIC walnut_internal GTest::gmock rapidcheck)

# Makes <layer>_test from the sources under tests/<layer>. It links the given layers and not the whole library, so a
# change to a kernel is tested without building the models.
function(walnut_test layer)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cc)
  if(NOT sources)
    return()
  endif()
  add_executable(${layer}_test ${sources})
  foreach(part ${ARGN} ${layer})
    if(TARGET walnut_${part})
      target_link_libraries(${layer}_test PRIVATE walnut_${part})
    endif()
  endforeach()
  target_link_libraries(${layer}_test PRIVATE walnut_test_support GTest::gmock_main)
  walnut_compile_by_folder(${layer}_test)
  gtest_discover_tests(${layer}_test TEST_PREFIX ${layer}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 600)
endfunction()

walnut_test(core)
walnut_test(io core)
walnut_test(kernels core)
walnut_test(tables core io)
walnut_test(graph core io kernels tables formats ops)
walnut_test(ops core io kernels tables formats graph)
walnut_test(als core io kernels)
walnut_test(data core io tables)
walnut_test(models core io kernels tables formats graph ops als data eval jobs serve)  # The shared suite of kinds uses them all.
target_sources(models_test PRIVATE ops/harness/allocations.cc)
if(TARGET walnut_cluster)  # These two objects call no MPI, and are not worth a program of their own.
  target_sources(models_test PRIVATE cluster/delay_test.cc)
  target_link_libraries(models_test PRIVATE "$<FILTER:$<TARGET_OBJECTS:walnut_cluster>,INCLUDE,/(server|replica)[.]>")
  add_dependencies(models_test walnut_cluster)
endif()
walnut_test(eval core io kernels tables formats graph ops als data models)
walnut_test(jobs core io kernels tables formats graph ops als data models eval)
walnut_test(serve core io kernels tables formats graph ops als data models eval jobs)

if(TARGET walnut_cluster AND NOT WALNUT_SANITIZE)
  add_executable(large_exchange mpi/large_exchange.cc)
  target_compile_options(large_exchange PRIVATE -O2)  # It makes arrays of billions.
  target_link_libraries(large_exchange PRIVATE walnut_cluster walnut)
endif()
