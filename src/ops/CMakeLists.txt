walnut_layer(ops)
