walnut_layer(models Eigen3::Eigen)
walnut_always_optimize(wals/eigenbasis.cc)
