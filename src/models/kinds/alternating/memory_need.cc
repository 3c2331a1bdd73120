#include "models/kinds/alternating/memory_need.h"

#include "als/factorize.h"
#include "core/parallel.h"

namespace walnut::models {
namespace {

constexpr double kBytesPerPair = 20;   // Its item, strength, time and weight.
constexpr double kBytesPerEvent = 20;  // Its user, item, value and time.
constexpr double kEstimateMargin = 1.1;
constexpr double kModelsKeptBySearch = 3;  // The best, and two that choose the epochs, beside the one being fitted.

double FactorBytes(const LogSize& size, int64_t width) {
  return (size.users + size.items) * static_cast<double>(width) * sizeof(float);
}

}  // namespace

double FitBytes(const LogSize& size, int64_t width) {
  const auto k = static_cast<double>(width);
  const double systems = ThreadCount() * k * k;
  const double transpose = 2 * size.pairs;
  return FactorBytes(size, width) + (systems + transpose) * sizeof(float) +
         als::WorkspaceBytes(static_cast<int64_t>(size.users), static_cast<int64_t>(size.items), width);
}

double TrainingBytes(const LogSize& size, int factors) {
  return kEstimateMargin * (FitBytes(size, factors) + kBytesPerPair * size.pairs);
}

// The best model keeps its pairs while those of another half-life are summed.
double SearchBytes(const LogSize& size, int factors) {
  return TrainingBytes(size, factors) + kModelsKeptBySearch * FactorBytes(size, factors) +
         (kBytesPerEvent + kBytesPerPair) * size.pairs;
}

}  // namespace walnut::models
