walnut_layer(jobs walnut::utf8proc)
