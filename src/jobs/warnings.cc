#include "jobs/warnings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/counted.h"
#include "core/errors.h"
#include "data/event_log.h"
#include "data/interactions.h"
#include "data/read/columns/column_names.h"
#include "data/read/values/dates.h"
#include "models/kind.h"

namespace walnut::jobs {
namespace {

constexpr int64_t kTellingEvents = 20;  // Fewer may look like the wrong columns by chance.

}  // namespace

void WarnOfWeakModel(const TrainingFacts& facts, Warnings& warnings) {
  const Tuning& tuning = facts.record.tuning;
  if (tuning.best_trial < 0 || tuning.beats_baseline) return;
  if (facts.model.ranker && !facts.model.ranker->signals.empty()) return;  // The trials were of one part of a ranker.
  const double best = tuning.trials.at(tuning.best_trial).score;
  const bool is_explicit = models::KindOf(facts.model.settings).predicts_ratings();
  warnings.push_back(fmt::format(
      "The model does not beat {} clearly: its {} on held-out events is {:.4f} against {:.4f}. The log may hold "
      "little to learn from.",
      is_explicit ? "user and item biases" : "popularity", tuning.metric, best, tuning.baseline_score));
}

void WarnOfLostFeatures(const TrainOptions& options, const ModelInfo& model, Warnings& warnings) {
  const FeatureSettings earlier = options.settings_from.value_or(Settings()).features;
  const bool has_lost_items = earlier.of_items && !options.item_features && model.item_features.empty();
  if (has_lost_items || (earlier.of_users && !options.user_features && model.user_features.empty())) {
    return warnings.push_back(
        fmt::format("The model of --settings-from has {0} features, and this one has none. They need --{0}s FILE, and "
                    "WALS or a blend.",
                    has_lost_items ? "item" : "user"));
  }
  for (const models::KindSetting& row : models::KindOf(model.settings).settings) {
    if (row.AppliesTo(model.settings) || !row.setting->given.get(options)) continue;
    return warnings.push_back(fmt::format("The model has no such features, so {} does nothing.", row.setting->Flag()));
  }
}

void WarnOfTextIds(const Model& before, const Model& after, Warnings& warnings) {
  const auto check = [&](std::string_view noun, IdType ModelInfo::* type, int64_t ModelInfo::* count, auto id_at) {
    if (before.info().*type == after.info().*type) return;
    for (int64_t row = before.info().*count; row < after.info().*count; ++row) {
      if (data::IsWholeNumber((after.*id_at)(row))) continue;
      return warnings.push_back(fmt::format("The {0} {1} is not an integer, so Python now gets all {0} ids as text.",
                                            noun, Quoted((after.*id_at)(row))));
    }
  };
  if (after.info().settings.features.of_items)
    check("item", &ModelInfo::item_id_type, &ModelInfo::items, &Model::ItemId);
  if (after.info().settings.features.of_users)
    check("user", &ModelInfo::user_id_type, &ModelInfo::users, &Model::UserId);
}

void JudgeValues(const Log& log, bool are_ratings, const Peers& peers, LogSummary& summary) {
  const data::EventLog& events = data::EventsOf(log);
  if (peers.All(events.value.empty())) return;
  const double least = peers.Min<double>(events.value.empty() ? HUGE_VAL : std::ranges::min(events.value));
  if (are_ratings) {
    const double greatest = peers.Max<double>(events.value.empty() ? -HUGE_VAL : std::ranges::max(events.value));
    if (least < greatest || summary.events < 2) return;
    return summary.warnings.push_back(
        fmt::format("All ratings are equal, at {}, so there is nothing to predict. Name another --value-column, or "
                    "leave out --feedback explicit.",
                    static_cast<float>(least)));
  }
  const int64_t cancelled = least < 0 ? peers.Sum(data::BuildInteractions(events).cancelled_pairs) : 0;
  if (cancelled == 0) return;
  summary.notes.push_back(fmt::format("negative values are returns, and cancel {}", Counted(cancelled, "pair")));
  const bool is_called_rating = data::FitName(summary.value_column, data::Role::kValue) == data::NameFit();
  if (least != -1 || (!is_called_rating && 20 * cancelled < summary.events)) return;
  summary.warnings.push_back(fmt::format(
      "The value -1 counts as a return, and cancels {}. If it means \"not rated\", give --value-column none.",
      Counted(cancelled, "pair")));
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

void WarnOfUnprovenModel(const Gate& gate, Warnings& warnings) {
  if (gate.verdict == GateVerdict::kUndecided) warnings.push_back("The new model is untested. " + gate.reason);
  if (gate.verdict == GateVerdict::kRefused)
    warnings.push_back("The gate refused, and --force overrode it. " + gate.reason);
}

std::string NoBasketsWarning(const ModelInfo& model) {
  if (model.baskets > 0) return "";
  return "The model has no baskets, so these items are only similar or popular. Train with --basket-column.";
}

}  // namespace walnut::jobs
