#include "als/eigenbasis.h"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "core/errors.h"

namespace walnut::als {

Eigenbasis Diagonalize(MatrixView<const float> gramian) {
  const int64_t size = gramian.rows();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf> solver(
      Eigen::MatrixXf::Map(gramian.data(), size, size, Eigen::OuterStride<>(gramian.stride())).eval());
  if (solver.info() != Eigen::Success) throw Aborted("the Gramian could not be diagonalised; try the exact solver");

  Eigenbasis basis{.values = std::vector<float>(size), .vectors = Matrix<float>(size, size)};
  for (int64_t j = 0; j < size; ++j) {
    basis.values[j] = std::max(solver.eigenvalues()(size - 1 - j), 0.0F);
    for (int64_t i = 0; i < size; ++i) basis.vectors(i, j) = solver.eigenvectors()(i, size - 1 - j);
  }
  return basis;
}

}  // namespace walnut::als
