walnut_layer(kernels)
