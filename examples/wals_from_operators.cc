// Weighted alternating least squares from its two operators. walnut::WalsModel does all of this for you.
#include <walnut/operator.h>

#include <algorithm>
#include <cmath>
#include <iostream>

namespace {

using walnut::Tensor;

constexpr int64_t kSide = 4;
constexpr float kUnobservedWeight = 0.001F;
constexpr float kRidge = 0.001F;

// The best two factors for each row, or each column, while the other side is fixed.
Tensor Solve(const Tensor& indices, const Tensor& values, const Tensor& fixed, bool for_columns) {
  const Tensor ones = Tensor::Vector<float>({1, 1, 1, 1});
  const walnut::NamedTensors sums =
      walnut::Operator("WALSComputePartialLhsAndRhs")({{"factors", fixed},
                                                       {"factor_weights", ones},
                                                       {"unobserved_weights", Tensor::Scalar(kUnobservedWeight)},
                                                       {"input_weights", ones},
                                                       {"input_indices", indices},
                                                       {"input_values", values},
                                                       {"entry_weights", Tensor()},
                                                       {"input_block_size", Tensor::Scalar(kSide)},
                                                       {"input_is_transpose", Tensor::Scalar(for_columns)}});
  float shared[4] = {kRidge, 0, 0, kRidge};  // w0 FᵀF + λI
  const walnut::MatrixView f = fixed.Matrix<float>();
  for (int64_t j = 0; j < kSide; ++j) {
    for (int p = 0; p < 4; ++p) shared[p] += kUnobservedWeight * f(j, p / 2) * f(j, p % 2);
  }
  Tensor solved(walnut::DType::kFloat32, {kSide, 2});
  for (int64_t i = 0; i < kSide; ++i) {  // Cramer's rule.
    float a[4];
    std::ranges::transform(shared, sums.at("partial_lhs").Matrix<float>().Row(i), a, std::plus());
    const std::span b = sums.at("partial_rhs").Matrix<float>().Row(i);
    const float determinant = a[0] * a[3] - a[1] * a[2];
    solved.Matrix<float>()(i, 0) = (a[3] * b[0] - a[1] * b[1]) / determinant;
    solved.Matrix<float>()(i, 1) = (a[0] * b[1] - a[2] * b[0]) / determinant;
  }
  return solved;
}

}  // namespace

int main() {
  // Two groups of users, each with two items of its own.
  const Tensor indices = Tensor::Of<int64_t>({8, 2}, {0, 0, 0, 1, 1, 0, 1, 1, 2, 2, 2, 3, 3, 2, 3, 3});
  const Tensor values = Tensor::Vector<float>({1, 2, 2, 4, 3, 1, 6, 2});

  Tensor users;
  Tensor items = Tensor::Of<float>({kSide, 2}, {1, 0.2F, 0.5F, -0.3F, 0.1F, 1, -0.4F, 0.7F});
  for (int sweep = 0; sweep < 20; ++sweep) {
    users = Solve(indices, values, items, /*for_columns=*/false);
    items = Solve(indices, values, users, /*for_columns=*/true);
  }

  const Tensor scores = walnut::Operator("MaskedMatmul")({{"a", users},
                                                          {"b", items},
                                                          {"mask_indices", indices},
                                                          {"transpose_a", Tensor::Scalar(false)},
                                                          {"transpose_b", Tensor::Scalar(true)}})
                            .at("prod_values");
  float error = 0;
  for (int64_t e = 0; e < values.size(); ++e) error += std::abs(scores.Flat<float>()[e] - values.Flat<float>()[e]);
  std::cout << "total error on the observed entries: " << error << '\n';
  return error < 0.05F ? 0 : 1;
}
