walnut_layer(eval simdjson::simdjson)
