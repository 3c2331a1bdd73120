// The symmetric QR algorithm (Golub and Van Loan, "Matrix Computations", 8.3). Eigen reduces the matrix to tridiagonal
// form. Its own iteration is not used, because it rotates the eigenvectors without the CPU's wide vectors, and so takes
// a fifth of a tuned training.
#include "als/eigenbasis.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "core/errors.h"
#include "kernels/givens.h"

namespace walnut::als {
namespace {

// Squares of floats cannot overflow a double. std::hypot would need glibc 2.35, which is newer than the wheel allows.
double Hypotenuse(double a, double b) { return std::sqrt(a * a + b * b); }

constexpr int64_t kMostStepsPerValue = 30;  // Two are usual.

// A matrix whose elements are at most about 1, as vectorsᵀ · T · vectors with T tridiagonal.
struct Tridiagonal {
  Eigen::VectorXd diagonal;
  Eigen::VectorXd beside;  // Element i couples i and i + 1.
  Matrix<float> vectors;

  bool IsSplitAfter(int64_t i) const {
    constexpr double kEpsilon = std::numeric_limits<float>::epsilon();
    return std::abs(beside[i]) <= kEpsilon * std::max(std::abs(diagonal[i]) + std::abs(diagonal[i + 1]), kEpsilon);
  }

  // Runs one implicit QR step, with Wilkinson's shift, on the unsplit block from `first` to `last`.
  void Step(int64_t first, int64_t last) {
    const double half_gap = (diagonal[last - 1] - diagonal[last]) / 2;
    const double corner = beside[last - 1];
    const double shift =
        diagonal[last] - corner * corner / (half_gap + std::copysign(Hypotenuse(half_gap, corner), half_gap));
    double kept = diagonal[first] - shift;
    double bulge = beside[first];
    for (int64_t i = first; i < last; ++i) {
      const double length = Hypotenuse(kept, bulge);
      const double c = length > 0 ? kept / length : 1;
      const double s = length > 0 ? bulge / length : 0;
      if (i > first) beside[i - 1] = length;
      const double gap = diagonal[i + 1] - diagonal[i];
      const double moved = s * (s * gap + 2 * c * beside[i]);
      diagonal[i] += moved;
      diagonal[i + 1] -= moved;
      kept = beside[i] = c * s * gap + (c * c - s * s) * beside[i];
      if (i + 1 < last) {
        bulge = s * beside[i + 1];
        beside[i + 1] *= c;
      }
      kernels::RotatePair(static_cast<float>(c), static_cast<float>(s), vectors.Row(i), vectors.Row(i + 1));
    }
  }
};

Tridiagonal Reduce(const Eigen::MatrixXf& matrix) {
  const Eigen::Tridiagonalization<Eigen::MatrixXf> reduction(matrix);
  Tridiagonal reduced = {.diagonal = reduction.diagonal().cast<double>(),
                         .beside = reduction.subDiagonal().cast<double>(),
                         .vectors = Matrix<float>(matrix.rows(), matrix.rows())};
  const Eigen::MatrixXf columns = reduction.matrixQ();
  std::copy_n(columns.data(), columns.size(), reduced.vectors.view().data());
  return reduced;
}

}  // namespace

Eigenbasis Diagonalize(MatrixView<const float> gramian) {
  const int64_t size = gramian.rows();
  const auto matrix = Eigen::MatrixXf::Map(gramian.data(), size, size, Eigen::OuterStride<>(gramian.stride()));
  const float scale = std::max(matrix.diagonal().maxCoeff(), std::numeric_limits<float>::min());
  Tridiagonal reduced = Reduce(matrix / scale);
  for (int64_t last = size - 1, steps = 0; last > 0;) {
    int64_t first = last;
    while (first > 0 && !reduced.IsSplitAfter(first - 1)) --first;
    if (first == last) {
      --last;
    } else if (++steps <= kMostStepsPerValue * size) {
      reduced.Step(first, last);
    } else {
      throw Aborted("the Gramian could not be diagonalised; try the exact solver");
    }
  }

  std::vector<int64_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](int64_t i) { return reduced.diagonal[i]; });
  Eigenbasis basis{.values = std::vector<float>(size), .vectors = Matrix<float>(size, size)};
  for (int64_t j = 0; j < size; ++j) {
    basis.values[j] = std::max(static_cast<float>(reduced.diagonal[order[j]]) * scale, 0.0F);
    for (int64_t i = 0; i < size; ++i) basis.vectors(i, j) = reduced.vectors(order[j], i);
  }
  return basis;
}

}  // namespace walnut::als
