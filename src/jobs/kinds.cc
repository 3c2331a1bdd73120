#include "jobs/kinds.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "jobs/options.h"

namespace walnut::jobs {
namespace {

// Clears what the sequence model, or else every other kind, lacks. Returns the flag of one such option, if any.
std::string_view DropForeign(bool is_sequence, TrainOptions& options) {
  std::string_view dropped;
  const auto drop = [&](std::string_view flag, auto& option) {
    if (option) dropped = flag;
    option = {};
  };
  if (is_sequence) {
    drop("--regularization", options.regularization);
    drop("--unobserved-weight", options.unobserved_weight);
    drop("--frequency-scaling", options.frequency_scaling);
    drop("--solver", options.solver);
    drop("--weighting", options.weighting);
    drop("--half-life", options.half_life_seconds);
  } else {
    drop("--learning-rate", options.learning_rate);
    drop("--dropout", options.dropout);
    drop("--history-length", options.history_length);
    drop("--batch-size", options.batch_size);
    drop("--softmax", options.softmax);
    drop("--negatives", options.negatives);
    drop("--precision", options.precision);
    if (!options.checkpoint.path.empty()) dropped = "--checkpoint";
    if (options.checkpoint.every_seconds != CheckpointOptions().every_seconds) dropped = "--checkpoint-every";
    drop("--resume", options.checkpoint.resume);
    options.checkpoint = {};
  }
  if (options.settings_from && (options.settings_from->model == ModelKind::kSequence) != is_sequence) {
    drop("--settings-from with this model", options.settings_from);
  }
  return dropped;
}

}  // namespace

ModelKind KindOf(const TrainOptions& options) {
  return options.model.value_or(options.settings_from ? options.settings_from->model : ModelKind::kWals);
}

void RequireMeaningful(const TrainOptions& options, std::span<const ModelKind> kinds) {
  const int64_t sequences = std::ranges::count(kinds, ModelKind::kSequence);
  if (sequences > 0 && sequences < std::ssize(kinds)) return;
  TrainOptions rest = options;
  const std::string_view flag = DropForeign(sequences > 0, rest);
  if (flag.empty()) return;
  throw UsageError(sequences > 0 ? fmt::format("{} is for --model wals, and means nothing to the sequence model", flag)
                                 : fmt::format("{} goes with --model sequence", flag));
}

std::vector<std::string> WarnOfIdleSettings(const TrainOptions& options, std::span<const ModelKind> kinds) {
  const bool has_wals = std::ranges::count(kinds, ModelKind::kWals) > 0;
  const bool has_factors = has_wals || std::ranges::count(kinds, ModelKind::kSequence) > 0;
  const Feedback feedback = options.feedback.value_or(options.settings_from.value_or(Settings()).feedback);
  const bool has_weights = has_wals && feedback == Feedback::kImplicit;
  std::vector<std::string_view> idle;
  const auto check = [&](std::string_view flag, const auto& given, bool is_used) {
    if (given && !is_used) idle.push_back(flag);
  };
  check("--factors", options.factors, has_factors);
  check("--epochs", options.epochs, has_factors);
  check("--regularization", options.regularization, has_wals);
  check("--frequency-scaling", options.frequency_scaling, has_wals);
  check("--unobserved-weight", options.unobserved_weight, has_weights);
  check("--weighting", options.weighting, has_weights);
  check("--solver", options.solver, has_weights);
  if (idle.empty()) return {};
  return {fmt::format("With {} these settings do nothing: {}.", has_wals ? "--feedback explicit" : "--model popular",
                      fmt::join(idle, ", "))};
}

TrainOptions OptionsFor(ModelKind kind, TrainOptions options) {
  DropForeign(kind == ModelKind::kSequence, options);
  options.model = kind;
  return options;
}

}  // namespace walnut::jobs
