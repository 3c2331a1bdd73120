# The extension module walnut._native, which also holds the command, and the Python files that are written from it.

if(WALNUT_PYTHON)
  set(Python_EXECUTABLE ${WALNUT_PYTHON})
endif()
walnut_require(Python python3-dev 3.10 COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS ${sources})
walnut_compile_by_folder(_native)
target_link_libraries(_native PRIVATE walnut_cli walnut walnut_internal)
# Exporting the entry point alone keeps the library's symbols from meeting those of other modules.
target_link_options(_native PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
# native/older_runtime.cc says why.
target_link_options(_native PRIVATE LINKER:--wrap=_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE)

set(generated _native.pyi _keywords.py ops.py)
list(TRANSFORM generated PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_command(OUTPUT ${generated}
                   COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/generate.py $<TARGET_FILE:_native>
                   DEPENDS _native generate.py)
add_custom_target(walnut_python DEPENDS ${generated})
set_target_properties(_native PROPERTIES EXCLUDE_FROM_ALL ON)

install(TARGETS _native LIBRARY DESTINATION walnut COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${generated} DESTINATION walnut COMPONENT python EXCLUDE_FROM_ALL)

if(SKBUILD)
  include(licenses.cmake)
endif()
