walnut_layer(tables)
