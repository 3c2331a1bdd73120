walnut_layer(models)
