walnut_layer(graph)
