walnut_layer(eval)
