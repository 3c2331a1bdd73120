walnut_layer(ops)

# The plain loops in training/ run over every parameter in every training step, and GCC vectorises them only at -O3.
# The folder is a target of its own, because CMake leaves a source with its own flags out of a unity build.
file(GLOB training_sources CONFIGURE_DEPENDS training/*.cc)
get_target_property(other_sources walnut_ops SOURCES)
list(REMOVE_ITEM other_sources ${training_sources})
set_property(TARGET walnut_ops PROPERTY SOURCES ${other_sources})

add_library(walnut_ops_training OBJECT ${training_sources})
target_link_libraries(walnut_ops_training PRIVATE walnut_internal)
target_compile_options(walnut_ops_training PRIVATE $<$<CONFIG:Release>:-O3>)
walnut_compile_by_folder(walnut_ops_training)
target_sources(walnut PRIVATE $<TARGET_OBJECTS:walnut_ops_training>)
target_sources(walnut_ops INTERFACE $<TARGET_OBJECTS:walnut_ops_training>)

# One file alone is compiled differently, so builds with and without oneDNN share every other object.
if(WALNUT_WITH_ONEDNN)
  set_source_files_properties(fc/onednn.cc PROPERTIES COMPILE_DEFINITIONS WALNUT_WITH_ONEDNN)
  target_include_directories(walnut_ops SYSTEM PRIVATE ${WALNUT_ONEDNN_HEADERS})
  target_link_libraries(walnut_ops PRIVATE walnut::onednn)
  target_link_libraries(walnut PRIVATE walnut::onednn)
endif()
