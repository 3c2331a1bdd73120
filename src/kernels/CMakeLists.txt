walnut_layer(kernels)
# Their results are specified to the last bit, so a product and a sum may fuse only where the code says so.
set_source_files_properties(activation.cc int8.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
file(GLOB sources *.cc)
walnut_always_optimize(${sources})
