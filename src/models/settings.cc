#include "models/settings.h"

#include "core/errors.h"
#include "models/kinds/sequence/sequence_kind.h"

namespace walnut::models {
namespace {

// Far above any use, and low enough that the solvers' products stay within float.
constexpr double kLargest = 1e12;

void RequireWithin(std::string_view flag, double value, double most) {
  if (value >= 0 && value <= most) return;
  throw InvalidArgument("{} must be from 0 to {:g}, got {}", flag, most, value);
}

void RequirePositive(std::string_view flag, int value) {
  if (value < 1) throw InvalidArgument("{} must be at least 1, got {}", flag, value);
}

}  // namespace

Settings DefaultSettings(Feedback feedback) {
  if (feedback == Feedback::kImplicit) return {};
  return {.feedback = Feedback::kExplicit,
          .factors = 32,
          .epochs = 10,
          .regularization = 1.5,
          .unobserved_weight = 0,
          .frequency_scaling = 0.5,
          .solver = Solver::kExact};
}

Settings DefaultSequenceSettings() {
  const sequence::TrainSettings defaults;
  return {.model = ModelKind::kSequence, .factors = defaults.factors, .epochs = defaults.epochs};
}

void Validate(const Settings& settings) {
  RequirePositive("--factors", settings.factors);
  if (settings.model == ModelKind::kSequence) {
    sequence::Validate(TrainSettingsOf(settings));
  } else {
    RequirePositive("--epochs", settings.epochs);
  }
  RequireWithin("--regularization", settings.regularization, kLargest);
  RequireWithin("--unobserved-weight", settings.unobserved_weight, kLargest);
  RequireWithin("--frequency-scaling", settings.frequency_scaling, 2);
  RequireWithin("--half-life, in seconds,", settings.half_life_seconds, kLargest);
  if (settings.model != ModelKind::kWals && settings.feedback == Feedback::kExplicit) {
    throw InvalidArgument("--model {} does not predict ratings; leave out --feedback explicit, or use --model wals",
                          NameOf(settings.model));
  }
}

}  // namespace walnut::models
