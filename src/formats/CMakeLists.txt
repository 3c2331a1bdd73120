walnut_layer(formats)
