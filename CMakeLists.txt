cmake_minimum_required(VERSION 3.25)
project(walnut VERSION 0.1.0 DESCRIPTION "An operator runtime for sparse models, and a recommender" LANGUAGES CXX)

option(WALNUT_BUILD_TESTS "Build the tests and the examples" OFF)
option(WALNUT_BUILD_BENCHMARKS "Build the microbenchmarks" OFF)
option(WALNUT_WARNINGS_AS_ERRORS "Fail on a compiler warning" OFF)
set(WALNUT_SANITIZE "" CACHE STRING "A list for -fsanitize=, such as address,undefined")

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(src)
include(cmake/Install.cmake)

if(WALNUT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(WALNUT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
