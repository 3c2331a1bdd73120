#include "jobs/warnings.h"

#include <fmt/core.h>

#include "data/event_log.h"
#include "data/read/values/dates.h"
#include "models/kind.h"

namespace walnut::jobs {
namespace {

constexpr int64_t kTellingEvents = 20;  // Fewer may look like the wrong columns by chance.

}  // namespace

void WarnOfWeakModel(const TrainingFacts& facts, Warnings& warnings) {
  const Tuning& tuning = facts.record.tuning;
  if (tuning.best_trial < 0 || tuning.beats_baseline) return;
  const double best = tuning.trials.at(tuning.best_trial).score;
  const bool is_explicit = models::KindOf(facts.model.settings).predicts_ratings();
  warnings.push_back(fmt::format(
      "The model does not beat {} clearly: its {} on held-out events is {:.4f} against {:.4f}. The log may hold "
      "little to learn from.",
      is_explicit ? "user and item biases" : "popularity", tuning.metric, best, tuning.baseline_score));
}

// A column of row numbers looks like ids.
void WarnOfUnlinkedIds(const ModelInfo& model, Warnings& warnings) {
  if (model.pairs != model.events || model.pairs < kTellingEvents) return;
  if (model.users != model.pairs && model.items != model.pairs) return;
  warnings.push_back(fmt::format("No {0} has two events, so there is little to learn. Is --{0}-column right?",
                                 model.users == model.pairs ? "user" : "item"));
}

void WarnOfStrangers(const LogSummary& log, const ChangeReport& report, Warnings& warnings) {
  if (log.events < kTellingEvents || report.new_users < log.users || report.new_items < log.items) return;
  warnings.emplace_back("The model knew none of the log's users or items. Are --user-column and --item-column right?");
}

// Weights fade from the latest time, so one stray date can empty them all.
void WarnOfLeap(const ModelInfo& before, const ModelInfo& after, Warnings& warnings) {
  constexpr double kHalfLives = 10;
  const double reach = kHalfLives * before.settings.half_life_seconds;
  if (reach == 0 || !before.latest_time || !after.latest_time) return;
  if (static_cast<double>(*after.latest_time - *before.latest_time) < reach * data::kMicrosPerSecond) return;
  warnings.push_back(fmt::format(
      "The model's latest time went from {} to {}, so its earlier events hardly count. If that time is wrong, correct "
      "it and update the earlier model.",
      data::FormatTime(*before.latest_time), data::FormatTime(*after.latest_time)));
}

}  // namespace walnut::jobs
