#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "core/random.h"
#include "walnut/operator.h"

namespace walnut::test {

inline constexpr DType kFloat = DType::kFloat32;

// Floats are about standard normal, integers from 0 to 2, and strings short.
Tensor RandomTensor(DType dtype, const Shape& shape, Random& random);

// The elements of a tensor of numbers.
std::vector<double> Doubles(const Tensor& tensor);

// The same dtype, shape and elements. The sign of zero counts, and any NaN matches any NaN.
testing::AssertionResult Identical(const Tensor& got, const Tensor& want);

// The same dtype and shape, and elements within `tolerance` * (1 + the largest magnitude in `want`).
testing::AssertionResult Near(const Tensor& got, const Tensor& want, double tolerance);

std::vector<Argument<Tensor>> Arguments(const NamedTensors& tensors);

}  // namespace walnut::test
