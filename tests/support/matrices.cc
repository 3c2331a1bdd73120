#include "support/matrices.h"

#include <numeric>
#include <utility>

#include "core/random.h"

namespace walnut::test {

Matrix<float> NormalMatrix(int64_t rows, int64_t cols, uint64_t seed, float deviation) {
  Matrix<float> matrix(rows, cols);
  Random random(seed);
  for (float& x : std::span(matrix.view().data(), rows * cols)) x = deviation * random.Normal();
  return matrix;
}

double PlainDot(std::span<const float> a, std::span<const float> b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += static_cast<double>(a[i]) * b[i];
  return sum;
}

Sparse RandomSparse(std::span<const int64_t> sizes, int64_t columns, bool weighted, uint64_t seed) {
  Sparse sparse;
  Random random(seed);
  std::vector<int32_t> deck(columns);
  std::iota(deck.begin(), deck.end(), 0);
  for (const int64_t size : sizes) {
    for (int64_t e = 0; e < size; ++e) {
      std::swap(deck[e], deck[e + random.Below(columns - e)]);
      sparse.columns.push_back(deck[e]);
      if (!weighted) continue;
      sparse.weights.push_back(static_cast<float>(3 * random.Uniform()));
      sparse.values.push_back(random.Normal());
    }
    sparse.offsets.push_back(std::ssize(sparse.columns));
  }
  return sparse;
}

PlainSystem::PlainSystem(const kernels::SparseRow& row, MatrixView<const float> factors, double unobserved_weight,
                         double ridge)
    : augmented_(factors.cols(), factors.cols() + 1, 0) {
  std::vector<double> weights(factors.rows(), unobserved_weight);
  std::vector<double> values(factors.rows(), 0);
  for (int64_t e = 0; e < row.size(); ++e) {
    weights[row.columns[e]] += row.weight(e);
    values[row.columns[e]] = row.value(e);
  }
  const int64_t k = factors.cols();
  for (int64_t cell = 0; cell < factors.rows(); ++cell) {
    const float* f = factors.Row(cell).data();
    for (int64_t i = 0; i < k; ++i) {
      double* equation = augmented_.Row(i).data();
      for (int64_t j = 0; j < k; ++j) equation[j] += weights[cell] * f[i] * f[j];
      equation[k] += weights[cell] * values[cell] * f[i];
    }
    loss_at_zero_ += weights[cell] * values[cell] * values[cell];
  }
  for (int64_t i = 0; i < k; ++i) augmented_(i, i) += ridge;
}

std::vector<double> PlainSystem::Solve() const {
  Matrix<double> a = augmented_;
  const int64_t k = a.rows();
  for (int64_t pivot = 0; pivot < k; ++pivot) {
    const double* source = a.Row(pivot).data();
    for (int64_t i = 0; i < k; ++i) {
      double* equation = a.Row(i).data();
      const double share = i == pivot ? 0 : equation[pivot] / source[pivot];
      for (int64_t j = pivot; j <= k; ++j) equation[j] -= share * source[j];
    }
  }
  std::vector<double> x(k);
  for (int64_t i = 0; i < k; ++i) x[i] = a(i, k) / a(i, i);
  return x;
}

double PlainSystem::Loss(std::span<const float> x) const {
  const int64_t k = augmented_.rows();
  double loss = loss_at_zero_;
  for (int64_t i = 0; i < k; ++i) {
    const double* equation = augmented_.Row(i).data();
    loss += x[i] * (std::inner_product(x.begin(), x.end(), equation, 0.0) - 2 * equation[k]);
  }
  return loss;
}

}  // namespace walnut::test
