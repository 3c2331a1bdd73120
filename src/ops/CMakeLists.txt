walnut_layer(ops)
# These plain loops run over every parameter in every training step, and GCC vectorises them only at this level.
file(GLOB training_sources CONFIGURE_DEPENDS training/*.cc)
set_source_files_properties(${training_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
