// Measures a model on events that it has not seen, and compares it with baselines that need no model.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "walnut/log.h"
#include "walnut/model.h"
#include "walnut/split.h"

namespace walnut {

struct EvaluateOptions {
  int k = 10;                      // The length of each list.
  bool include_seen = false;       // Whether a list may hold items from the user's training events.
  const Model* against = nullptr;  // An earlier model to compare with, or null. It is borrowed.
  uint64_t seed = 0;               // Seeds the bootstrap.

  // Filters and rules for the models' lists, whose `n` and `include_seen` are not used. The baselines go without them.
  std::optional<ListOptions> rules;
};

// A mean over users, and its 95% bootstrap interval.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

// Ranking metrics at the cut-off k, as trec_eval defines them.
struct Metrics {
  int64_t users = 0;
  Estimate recall;
  Estimate precision;
  Estimate ndcg;
  Estimate map;
  Estimate mrr;
  Estimate hit_rate;
};

// The results of one ranker: a model or a baseline.
struct Scores : Metrics {
  double coverage = 0;  // The share of the ranker's catalogue that appears in at least one list.
  // With include_seen, the same lists are also scored against only the test items that are new to the user, and against
  // only the repeated ones.
  std::optional<Metrics> new_items;
  std::optional<Metrics> repeated_items;
  std::vector<double> ndcg_by_activity;      // The mean NDCG of each of Evaluation::user_groups.
  std::vector<double> recall_by_popularity;  // The share of pairs found, for each of Evaluation::item_groups.

  // The mean over the listed items of -log2(the share of the training's users who have the item), in bits. Each count
  // is raised by one.
  double novelty = 0;

  // One less the mean cosine between two items of a list, by the factors of the model under test. Absent if it has
  // none.
  std::optional<double> diversity;
};

enum class Verdict { kWorse, kUndecided, kBetter };

// The difference between a model and a rival, measured on the same users.
struct Lead {
  Estimate difference;  // Positive if the model is better.
  Verdict verdict = Verdict::kUndecided;
};

struct Baseline {
  std::string name;         // "popularity", "recent_popularity", "buy_again" or "content_neighbours".
  std::string description;  // Such as "the items with the most users".
  Scores scores;
  Lead lead;  // The model's lead over this baseline, in NDCG.
};

struct RatingErrors {
  Estimate rmse;
  Estimate mae;
};

// The errors of an explicit-feedback model, over all test ratings.
struct RatingScores : RatingErrors {
  RatingErrors biases;  // The baseline: the mean rating, plus a bias for the user and one for the item.
  Lead lead;            // The model's lead over the biases, in RMSE.
};

// A comparison with the earlier model in EvaluateOptions::against.
struct Comparison {
  Scores scores;  // The earlier model's scores.
  std::optional<RatingErrors> ratings;
  std::string metric;  // The metric of `lead`: "rmse" if both models predict ratings, and otherwise "ndcg".
  Lead lead;           // The new model's lead over the earlier one.
  double overlap = 0;  // The mean share of a user's list that the two models have in common.

  bool significantly_worse() const { return lead.verdict == Verdict::kWorse; }
};

// The users, or the items, that have from `least` to `most` training pairs. An id that the model does not know has 0.
struct Group {
  int64_t least = 0;
  int64_t most = 0;
  int64_t size = 0;  // The number of test users in a group of users, or of test pairs in a group of items.
};

// The results on one part of the catalogue. The lists hold only its items, and are scored only on its test pairs.
struct CataloguePart {
  int64_t items = 0;
  int64_t pairs = 0;
  Metrics scores;
  Metrics content_neighbours;
  Lead lead;  // The model's lead over the content neighbours, in NDCG.
};

struct Evaluation {
  int k = 0;
  bool include_seen = false;

  int64_t users = 0;               // Users with a test event.
  int64_t unknown_users = 0;       // Test users whom the model does not know, and gives its fallback list.
  int64_t pairs = 0;               // Distinct (user, item) pairs in the test log.
  int64_t unknown_item_pairs = 0;  // Test pairs whose item the model cannot recommend.
  int64_t repeated_pairs = 0;      // Test pairs that are in the training log too.

  Scores scores;
  std::vector<Baseline> baselines;  // Popularity comes first.
  std::optional<RatingScores> ratings;
  std::optional<Comparison> against;
  std::vector<Group> user_groups;
  std::vector<Group> item_groups;
  std::vector<std::string> warnings;  // Caveats to show with the scores, as sentences.

  // Only for a model with item features, and only if the test log has pairs in that part.
  std::optional<CataloguePart> warm_items;
  std::optional<CataloguePart> cold_items;

  // Only with EvaluateOptions::rules: the same model without them. Its `lead` is negative by what the rules cost. The
  // leads over the baselines, and the parts of the catalogue, are then those of the model without the rules.
  std::optional<Comparison> without_rules;

  double repeat_share() const { return pairs == 0 ? 0 : static_cast<double>(repeated_pairs) / pairs; }
};

// Ranks the whole catalogue for each user of `test`, and averages the metrics over those users. Every test item counts,
// even one that the model does not know or hides as seen. The baselines come from the model's stored training pairs.
Evaluation Evaluate(const Model& model, const Log& test, const EvaluateOptions& options = {});

// Returns the evaluation as one JSON object.
std::string ToJson(const Evaluation& evaluation);

}  // namespace walnut
