walnut_layer(als Eigen3::Eigen)
walnut_always_optimize(eigenbasis.cc)
