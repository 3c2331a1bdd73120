walnut_layer(models Eigen3::Eigen)
