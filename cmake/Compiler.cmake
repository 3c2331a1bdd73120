# Flags for everything in this project. None of them reaches a program that links the installed library.

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# The hot loops are vectorised by hand, so -O3 would buy only a longer build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -Wno-psabi
                    -fno-math-errno -fno-semantic-interposition)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_compile_options(-Wno-deprecated-declarations)  # Clang 19 reports one from within libstdc++ 12's stable_sort.
endif()
if(WALNUT_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()

if(WALNUT_SANITIZE)
  add_compile_options(-fsanitize=${WALNUT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WALNUT_SANITIZE})
  # With a check at every access, unrolled kernels take four times as long to compile.
  add_compile_definitions(_GLIBCXX_ASSERTIONS WALNUT_UNROLL=)
endif()

# A sanitized build is not optimised, so it spends most of its time on the standard headers, and on those named here.
# Other builds do without this, because ccache cannot share what is built on a precompiled header.
function(walnut_precompile target)
  if(WALNUT_SANITIZE)
    target_precompile_headers(${target} PRIVATE <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map>
                              <memory> <numeric> <optional> <span> <string> <vector> <fmt/format.h> ${ARGN})
  endif()
endfunction()

# Sources that would run too slowly in a sanitized build.
function(walnut_always_optimize)
  if(WALNUT_SANITIZE)
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS -O1)
    set_property(SOURCE ${ARGN} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

find_program(WALNUT_CCACHE ccache)
if(WALNUT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let clones, and build folders side by side, share their objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${WALNUT_CCACHE})
endif()
