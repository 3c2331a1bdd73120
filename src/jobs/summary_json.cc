#include <nlohmann/json.hpp>

#include "eval/json.h"
#include "jobs/flags.h"
#include "jobs/parse.h"
#include "jobs/summaries.h"

namespace walnut::jobs {
namespace {

using Object = nlohmann::ordered_json;

Object Time(const std::optional<int64_t>& time) { return time ? Object(SpellTime(*time)) : Object(); }

Object TextOrNull(const std::string& text) { return text.empty() ? Object() : Object(text); }

// Keyed by the options' names, and with values that those options take.
Object ToObject(const Settings& settings) {
  Object object;
  for (const auto& [name, text, is_number] : Spell(settings)) {
    object[std::string(name)] = is_number ? Object::parse(text) : Object(text);
  }
  return object;
}

Object ToObject(const LogSummary& log) {
  Object skipped_rows = Object::array();
  for (const SkippedRows& rows : log.skipped_rows) {
    skipped_rows.push_back({{"reason", rows.reason}, {"count", rows.count}, {"first", TextOrNull(rows.first)}});
  }
  return {{"events", log.events},
          {"users", log.users},
          {"items", log.items},
          {"skipped", log.skipped},
          {"skipped_rows", skipped_rows},
          {"earliest_time", Time(log.earliest_time)},
          {"latest_time", Time(log.latest_time)},
          {"files", log.files},
          {"format", log.format},
          {"user_column", TextOrNull(log.user_column)},
          {"item_column", TextOrNull(log.item_column)},
          {"value_column", TextOrNull(log.value_column)},
          {"time_column", TextOrNull(log.time_column)},
          {"event_column", TextOrNull(log.event_column)},
          {"session_column", TextOrNull(log.session_column)},
          {"basket_column", TextOrNull(log.basket_column)},
          {"guest_events", log.guest_events},
          {"notes", log.notes}};
}

Object ToObject(const std::optional<RankerChoice>& choice) {
  if (!choice) return {};
  Object scores = Object::array();
  for (const RankerScore& score : choice->scores) {
    scores.push_back({{"name", score.name},
                      {"new_items", score.new_items},
                      {"with_repeats", score.with_repeats ? Object(*score.with_repeats) : Object()}});
  }
  Object signals = Object::array();
  for (const SignalWorth& group : choice->signals) signals.push_back({{"name", group.name}, {"loss", group.loss}});
  return {{"chosen", choice->chosen},
          {"metric", choice->metric},
          {"note", choice->note},
          {"scores", scores},
          {"signals", signals}};
}

Object ToObject(const std::vector<FeatureColumn>& columns) {
  Object array = Object::array();
  for (const FeatureColumn& column : columns) {
    array.push_back({{"name", column.name},
                     {"type", TextOrNull(column.type)},
                     {"tokens", column.tokens},
                     {"left_out", TextOrNull(column.left_out)},
                     {"worth", column.worth ? Object(*column.worth) : Object()}});
  }
  return array;
}

Object ToObject(const ModelInfo& model) {
  return {{"users", model.users},
          {"items", model.items},
          {"pairs", model.pairs},
          {"hidden_pairs", model.hidden_pairs},
          {"baskets", model.baskets},
          {"blocked_items", model.blocked_items},
          {"delisted_items", model.delisted_items},
          {"events", model.events},
          {"updates", model.updates},
          {"latest_time", Time(model.latest_time)},
          {"settings", ToObject(model.settings)},
          {"flags", RepeatFlags(model)},
          {"losses", model.losses},
          {"fallback_window", SpellDuration(model.fallback_window_seconds)},
          {"event_types", model.event_types},
          {"has_sessions", model.has_sessions},
          {"ranker", ToObject(model.ranker)},
          {"item_features", ToObject(model.item_features)},
          {"user_features", ToObject(model.user_features)},
          {"cold_items", model.cold_items},
          {"cold_users", model.cold_users},
          {"attribute_columns", model.attribute_columns},
          {"title_column", TextOrNull(model.title_column)}};
}

Object ToObject(const std::optional<TableFacts>& table) {
  if (!table) return {};
  return {{"rows", table->rows}, {"described", table->described}, {"columns", table->columns}, {"notes", table->notes}};
}

Object ToObject(const Tuning& tuning) {
  Object trials = Object::array();
  for (const Trial& trial : tuning.trials) {
    trials.push_back({{"settings", ToObject(trial.settings)}, {"score", trial.score}});
  }
  Object object = {{"note", tuning.note}, {"trials", trials}};
  if (tuning.best_trial < 0) return object;
  object.update({{"best_trial", tuning.best_trial},
                 {"metric", tuning.metric},
                 {"baseline_score", tuning.baseline_score},
                 {"beats_baseline", tuning.beats_baseline},
                 {"users_scored", tuning.users_scored}});
  return object;
}

Object ToObject(const TrainingFacts& facts) {
  Object object = ToObject(facts.model);
  object.update({{"epoch_seconds", facts.record.epoch_seconds},
                 {"tuning_seconds", facts.record.tuning_seconds},
                 {"seconds", facts.seconds},
                 {"tuning", ToObject(facts.record.tuning)},
                 {"log", ToObject(facts.log)},
                 {"item_table", ToObject(facts.items)},
                 {"user_table", ToObject(facts.users)},
                 {"item_features", ToObject(facts.record.item_features.columns)},
                 {"item_feature_notes", facts.record.item_features.notes},
                 {"user_features", ToObject(facts.record.user_features.columns)},
                 {"user_feature_notes", facts.record.user_features.notes}});
  if (const auto& cluster = facts.cluster) {
    object["cluster"] = {{"ranks", cluster->peak_bytes.size()},
                         {"threads", cluster->threads},
                         {"peak_bytes", cluster->peak_bytes},
                         {"epoch_bytes", cluster->epoch_bytes ? Object(*cluster->epoch_bytes) : Object()}};
  }
  return object;
}

Object ToObject(const EvaluationFacts& facts) {
  Object object = Object::parse(ToJson(facts.evaluation));
  object["log"] = ToObject(facts.log);
  if (facts.training) object.update({{"held_out", facts.held_out}, {"training", ToObject(*facts.training)}});
  return object;
}

Object ToObject(const ChangeFacts& facts) {
  const ChangeReport& report = facts.report;
  return {{"changed", report.changed},
          {"events", report.events},
          {"repeated_events", report.repeated_events},
          {"cancelled_events", report.cancelled_events},
          {"hidden_events", report.hidden_events},
          {"blocked_items", report.blocked_items},
          {"unblocked_items", report.unblocked_items},
          {"delisted_items", report.delisted_items},
          {"relisted_items", report.relisted_items},
          {"repeated_files", report.repeated_files},
          {"new_users", report.new_users},
          {"new_items", report.new_items},
          {"new_pairs", report.new_pairs},
          {"new_baskets", report.new_baskets},
          {"changed_users", report.changed_users},
          {"described_items", report.described_items},
          {"described_users", report.described_users},
          {"removed_users", report.removed_users},
          {"removed_items", report.removed_items},
          {"removed_pairs", report.removed_pairs},
          {"unknown", report.unknown},
          {"notes", report.notes},
          {"log", facts.log ? ToObject(*facts.log) : Object()},
          {"item_table", ToObject(facts.items)},
          {"user_table", ToObject(facts.users)},
          {"model", ToObject(facts.model)}};
}

Object ToObject(const std::vector<GateFinding>& findings) {
  Object array = Object::array();
  for (const GateFinding& one : findings) array.push_back({{"check", one.check}, {"text", one.text}, {"ids", one.ids}});
  return array;
}

Object ToObject(const std::optional<GateScores>& scores) {
  if (!scores) return {};
  const Object lead = Object::parse(eval::LeadJson(scores->lead, scores->metric == "RMSE" ? "rmse" : "ndcg"));
  return {{"old", scores->old_model}, {"new", scores->new_model}, {"lead", lead}};
}

Object ToObject(const Gate& gate) {
  return {{"verdict", Name(gate.verdict)},           {"reason", gate.reason},
          {"objections", ToObject(gate.objections)}, {"clues", ToObject(gate.clues)},
          {"new_events", gate.new_events},           {"judged_users", gate.judged_users},
          {"judged_pairs", gate.judged_pairs},       {"judged_newcomers", gate.judged_newcomers},
          {"accuracy", ToObject(gate.accuracy)},     {"fallback", ToObject(gate.fallback)}};
}

// A file's name need not be UTF-8.
std::string Finished(Object object, const Warnings& warnings) {
  object["warnings"] = warnings;
  return object.dump(2, ' ', false, Object::error_handler_t::replace);
}

}  // namespace

std::string Json(const Written& written, const Warnings& warnings) {
  return Finished({{"file", written.file.string()}}, warnings);
}

std::string Json(const LogFacts& facts, const Warnings& warnings) {
  Object object = {{"pairs", facts.pairs}};
  object.update(ToObject(facts.log));
  return Finished(std::move(object), warnings);
}

std::string Json(const ModelInfo& model, const Warnings& warnings) { return Finished(ToObject(model), warnings); }

std::string Json(const TrainingFacts& facts, const Warnings& warnings) { return Finished(ToObject(facts), warnings); }

std::string Json(const EvaluationFacts& facts, const Warnings& warnings) { return Finished(ToObject(facts), warnings); }

std::string Json(const ComparisonFacts& facts, const Warnings& warnings) {
  Object models;
  for (size_t kind = 0; kind < facts.kinds.size(); ++kind) {
    models[std::string(facts.NameOf(kind))] = ToObject(facts.kinds[kind]);
  }
  return Finished({{"best", facts.NameOf(facts.best)},
                   {"second", facts.NameOf(facts.second)},
                   {"lead", Object::parse(eval::LeadJson(facts.lead, "ndcg"))},
                   {"models", models}},
                  warnings);
}

std::string Json(const ChangeFacts& facts, const Warnings& warnings) { return Finished(ToObject(facts), warnings); }

std::string Json(const RetrainingFacts& facts, const Warnings& warnings) {
  Object object = {{"accepted", facts.is_accepted}, {"gate", ToObject(facts.gate)}};
  object.update(ToObject(facts.change));
  object.update({{"tuning", ToObject(facts.tuning)}, {"seconds", facts.seconds}});
  if (!facts.is_accepted) object["model"] = nullptr;
  return Finished(std::move(object), warnings);
}

}  // namespace walnut::jobs
