#include "models/settings.h"

#include "core/errors.h"
#include "models/kind.h"

namespace walnut::models {
namespace {

// This limit is far above any use, and low enough that the solvers' products stay within float.
constexpr double kLargestSetting = 1e12;

void RequireWithin(std::string_view flag, double value, double most) {
  if (value >= 0 && value <= most) return;
  throw InvalidArgument("{} must be from 0 to {:g}, got {}", flag, most, value);
}

}  // namespace

void RequirePositive(const Setting& setting, const Settings& settings) {
  const double count = setting.value.get(settings).value();
  if (count < 1) throw InvalidArgument("{} must be at least 1, got {}", setting.Flag(), count);
}

void Validate(const Settings& settings) {
  const KindDef& kind = KindOf(settings);
  RequirePositive(kFactors, settings);
  if (kind.validate != nullptr) kind.validate(settings);
  RequireWithin(kRegularization.Flag(), settings.regularization, kLargestSetting);
  RequireWithin(kUnobservedWeight.Flag(), settings.unobserved_weight, kLargestSetting);
  RequireWithin(kFrequencyScaling.Flag(), settings.frequency_scaling, kFrequencyScaling.most);
  RequireWithin(kHalfLife.Flag() + ", in seconds,", settings.half_life_seconds, kLargestSetting);
}

}  // namespace walnut::models
