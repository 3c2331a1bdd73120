walnut_layer(data simdjson::simdjson)
walnut_always_optimize(read/cells/marks.cc)
