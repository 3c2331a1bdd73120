walnut_layer(data simdjson::simdjson)
