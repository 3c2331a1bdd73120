walnut_layer(models walnut::utf8proc)
