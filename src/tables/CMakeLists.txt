walnut_layer(tables walnut::farmhash)
target_link_libraries(walnut PRIVATE walnut::farmhash)

# Their loops over a block of keys are left to the compiler, and GCC does not vectorise such loops at -O2.
set_source_files_properties(integer_map.cc value_store.cc PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
