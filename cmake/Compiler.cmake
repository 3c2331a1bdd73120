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
# With a relative __FILE__, ccache can share objects between clones.
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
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

# Compiles the target's sources folder by folder, each folder as one translation unit. Compiled alone, a short source
# spends nearly all its time on standard headers and on templates that its neighbours instantiate too. The price is that
# two sources in one folder may not define the same file-local name.
#
# A SIMD source stays alone, since it includes itself once for each target. So does a source with flags of its own.
function(walnut_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WALNUT_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    file(STRINGS ${source} simd_preamble REGEX "hwy/foreach_target.h")
    if(NOT simd_preamble)
      file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
      cmake_path(GET name PARENT_PATH folder)
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# Sources that would run too slowly in a sanitized build.
function(walnut_always_optimize)
  if(WALNUT_SANITIZE)
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS -O1)
  endif()
endfunction()

find_program(WALNUT_CCACHE ccache)
if(WALNUT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let clones, and build folders side by side, share their objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${WALNUT_CCACHE})
endif()
