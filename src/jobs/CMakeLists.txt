walnut_layer(jobs)
