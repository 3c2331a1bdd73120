#include "eval/json.h"

#include <array>
#include <nlohmann/json.hpp>

#include "eval/named_metrics.h"

namespace walnut {
namespace {

using Json = nlohmann::ordered_json;

// The value goes under its name, where a script looks first, and the interval under the same name in "intervals".
void Put(Json& object, Json& intervals, const char* name, const Estimate& estimate) {
  object[name] = estimate.value;
  intervals[name] = Json::array({estimate.low, estimate.high});
}

Json ToObject(const Metrics& metrics, const std::optional<RatingErrors>& errors = {}) {
  Json object;
  Json intervals;
  object["users"] = metrics.users;
  for (const eval::NamedMetric& metric : eval::kMetrics) Put(object, intervals, metric.key, metrics.*metric.member);
  if (errors) {
    Put(object, intervals, "rmse", errors->rmse);
    Put(object, intervals, "mae", errors->mae);
  }
  object["intervals"] = std::move(intervals);
  return object;
}

Json ToObject(const Lead& lead, std::string_view metric) {
  constexpr std::array<const char*, 3> kVerdicts = {"worse", "undecided", "better"};
  return {{"metric", metric},
          {"difference", lead.difference.value},
          {"interval", Json::array({lead.difference.low, lead.difference.high})},
          {"verdict", kVerdicts.at(static_cast<size_t>(lead.verdict))}};
}

Json ToArray(const std::vector<Group>& groups, const char* size, const char* metric,
             const std::vector<double>& values) {
  Json array = Json::array();
  for (size_t i = 0; i < groups.size(); ++i) {
    array.push_back(
        {{"least", groups[i].least}, {"most", groups[i].most}, {size, groups[i].size}, {metric, values[i]}});
  }
  return array;
}

Json ToObject(const Evaluation& evaluation, const Scores& scores, const std::optional<RatingErrors>& errors = {}) {
  Json object = ToObject(scores, errors);
  object["coverage"] = scores.coverage;
  object["novelty"] = scores.novelty;
  object["diversity"] = scores.diversity ? Json(*scores.diversity) : Json();
  if (scores.new_items) object["new_items"] = ToObject(*scores.new_items);
  if (scores.repeated_items) object["repeated_items"] = ToObject(*scores.repeated_items);
  object["by_activity"] = ToArray(evaluation.user_groups, "users", "ndcg", scores.ndcg_by_activity);
  object["by_popularity"] = ToArray(evaluation.item_groups, "pairs", "recall", scores.recall_by_popularity);
  return object;
}

Json ToObject(const CataloguePart& part) {
  Json object = {{"items", part.items}, {"pairs", part.pairs}};
  object.update(ToObject(part.scores));
  object["content_neighbours"] = ToObject(part.content_neighbours);
  object["content_neighbours"]["lead"] = ToObject(part.lead, "ndcg");
  return object;
}

Json BiasesObject(const RatingScores& ratings) {
  Json object;
  Json intervals;
  Put(object, intervals, "rmse", ratings.biases.rmse);
  Put(object, intervals, "mae", ratings.biases.mae);
  object["intervals"] = std::move(intervals);
  object["lead"] = ToObject(ratings.lead, "rmse");
  return object;
}

}  // namespace

std::string eval::LeadJson(const Lead& lead, std::string_view metric) { return ToObject(lead, metric).dump(); }

std::string ToJson(const Evaluation& evaluation) {
  Json json = {{"k", evaluation.k},
               {"include_seen", evaluation.include_seen},
               {"users", evaluation.users},
               {"unknown_users", evaluation.unknown_users},
               {"pairs", evaluation.pairs},
               {"unknown_item_pairs", evaluation.unknown_item_pairs},
               {"repeated_pairs", evaluation.repeated_pairs},
               {"repeat_share", evaluation.repeat_share()}};
  json.update(ToObject(evaluation, evaluation.scores, evaluation.ratings));
  for (const Baseline& baseline : evaluation.baselines) {
    Json& object = json[baseline.name] = ToObject(evaluation, baseline.scores);
    object["description"] = baseline.description;
    object["lead"] = ToObject(baseline.lead, "ndcg");
  }
  if (evaluation.warm_items) json["warm_items"] = ToObject(*evaluation.warm_items);
  if (evaluation.cold_items) json["cold_items"] = ToObject(*evaluation.cold_items);
  if (evaluation.ratings) json["biases"] = BiasesObject(*evaluation.ratings);
  if (const auto& free = evaluation.without_rules) {
    Json& object = json["without_rules"] = ToObject(evaluation, free->scores, free->ratings);
    object["lead"] = ToObject(free->lead, free->metric);
    object["overlap"] = free->overlap;
  }
  if (const auto& against = evaluation.against) {
    Json& object = json["against"] = ToObject(evaluation, against->scores, against->ratings);
    object["lead"] = ToObject(against->lead, against->metric);
    object["overlap"] = against->overlap;
    object["significantly_worse"] = against->significantly_worse();
  }
  json["warnings"] = evaluation.warnings;
  return json.dump(2);
}

}  // namespace walnut
