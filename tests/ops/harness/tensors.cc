#include "ops/harness/tensors.h"

#include <cmath>
#include <tuple>

namespace walnut::test {
namespace {

// Calls `visit` with the elements of a tensor of any plain dtype.
template <typename AnyTensor, typename Visit>
void VisitNumbers(AnyTensor& tensor, const Visit& visit) {
  const auto attempt = [&]<typename T>(T) {
    if (tensor.dtype() == DTypeOf<T>()) visit(tensor.template Flat<T>());
  };
  std::apply([&](auto... types) { (attempt(types), ...); },
             std::tuple<bool, int8_t, int32_t, int64_t, float, double>());
}

testing::AssertionResult SameType(const Tensor& got, const Tensor& want) {
  if (got.dtype() == want.dtype() && got.shape() == want.shape()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "got " << Name(got.dtype()) << ' ' << got.shape() << ", want "
                                     << Name(want.dtype()) << ' ' << want.shape();
}

template <typename T>
testing::AssertionResult SameElements(std::span<const T> got, std::span<const T> want) {
  for (size_t index = 0; index < got.size(); ++index) {
    bool same = got[index] == want[index];
    if constexpr (std::is_floating_point_v<T>) {
      same = same ? std::signbit(got[index]) == std::signbit(want[index])
                  : std::isnan(got[index]) && std::isnan(want[index]);
    }
    if (!same) {
      return testing::AssertionFailure() << "element " << index << " is " << testing::PrintToString(got[index])
                                         << ", want " << testing::PrintToString(want[index]);
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace

Tensor RandomTensor(DType dtype, const Shape& shape, Random& random) {
  Tensor tensor(dtype, shape);
  if (dtype == DType::kString) {
    for (std::string& text : tensor.Flat<std::string>()) text.assign(random.Below(3), 'a');
  }
  VisitNumbers(tensor, [&]<typename T>(std::span<T> elements) {
    for (T& element : elements) element = static_cast<T>(IsFloat(dtype) ? random.Normal() : random.Below(3));
  });
  return tensor;
}

std::vector<double> Doubles(const Tensor& tensor) {
  std::vector<double> doubles;
  VisitNumbers(tensor, [&](auto elements) { doubles.assign(elements.begin(), elements.end()); });
  return doubles;
}

testing::AssertionResult Identical(const Tensor& got, const Tensor& want) {
  testing::AssertionResult result = SameType(got, want);
  if (!result) return result;
  if (got.dtype() == DType::kString) return SameElements(got.Flat<std::string>(), want.Flat<std::string>());
  if (got.dtype() == DType::kResource) return SameElements(got.Flat<ResourceHandle>(), want.Flat<ResourceHandle>());
  VisitNumbers(got, [&]<typename T>(std::span<const T> elements) { result = SameElements(elements, want.Flat<T>()); });
  return result;
}

testing::AssertionResult Near(const Tensor& got, const Tensor& want, double tolerance) {
  if (auto result = SameType(got, want); !result) return result;
  const std::vector<double> actual = Doubles(got);
  const std::vector<double> expected = Doubles(want);
  double largest = 0;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  for (size_t index = 0; index < actual.size(); ++index) {
    if (!(std::abs(actual[index] - expected[index]) <= tolerance * (1 + largest))) {
      return testing::AssertionFailure() << "element " << index << " is " << actual[index] << ", want "
                                         << expected[index];
    }
  }
  return testing::AssertionSuccess();
}

std::vector<Argument<Tensor>> Arguments(const NamedTensors& tensors) {
  std::vector<Argument<Tensor>> arguments;
  for (const auto& [name, tensor] : tensors) arguments.emplace_back(name, tensor);
  return arguments;
}

}  // namespace walnut::test
