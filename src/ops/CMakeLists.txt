walnut_layer(ops)
# These plain loops run over every parameter in every training step, and GCC vectorises them only at this level.
file(GLOB training_sources CONFIGURE_DEPENDS training/*.cc)
set_source_files_properties(${training_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

# One file alone is compiled differently, so builds with and without oneDNN share every other object.
if(WALNUT_WITH_ONEDNN)
  set_source_files_properties(fc/onednn.cc PROPERTIES COMPILE_DEFINITIONS WALNUT_WITH_ONEDNN)
  target_include_directories(walnut_ops SYSTEM PRIVATE ${WALNUT_ONEDNN_HEADERS})
  target_link_libraries(walnut_ops PRIVATE walnut::onednn)
  target_link_libraries(walnut PRIVATE walnut::onednn)
endif()
