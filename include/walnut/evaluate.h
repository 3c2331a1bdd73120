// How good a model is on events that it has not seen, beside what could be had without it.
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
  const Model* against = nullptr;  // An earlier model to compare with.
  uint64_t seed = 0;               // For the bootstrap.
};

// A mean over users, and its 95% bootstrap interval.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

// All at k, as trec_eval defines them.
struct Metrics {
  int64_t users = 0;
  Estimate recall;
  Estimate precision;
  Estimate ndcg;
  Estimate map;
  Estimate mrr;
  Estimate hit_rate;
};

// How one way of making lists did.
struct Scores : Metrics {
  double coverage = 0;  // The share of its catalogue that is in some list.
  // With include_seen: the same lists against only the test items that are new to the user, and only the others.
  std::optional<Metrics> new_items;
  std::optional<Metrics> repeated_items;
  std::vector<double> ndcg_by_activity;      // For each of Evaluation::user_groups.
  std::vector<double> recall_by_popularity;  // For each of Evaluation::item_groups: the share of its pairs found.
};

enum class Verdict { kWorse, kUndecided, kBetter };

// A model against a rival on the same users.
struct Lead {
  Estimate difference;  // Positive if the model is the better.
  Verdict verdict = Verdict::kUndecided;
};

struct Baseline {
  std::string name;         // "popularity", "recent_popularity" or "buy_again".
  std::string description;  // Such as "the items with the most users".
  Scores scores;
  Lead lead;  // The model's, in NDCG.
};

struct RatingErrors {
  Estimate rmse;
  Estimate mae;
};

// For a model of explicit feedback, over all test ratings.
struct RatingScores : RatingErrors {
  RatingErrors biases;  // The baseline: the mean rating, plus a bias for the user and one for the item.
  Lead lead;            // The model's, in RMSE.
};

struct Comparison {
  Scores scores;  // The earlier model's.
  std::optional<RatingErrors> ratings;
  std::string metric;  // What `lead` is in: "rmse" if both models predict ratings, and otherwise "ndcg".
  Lead lead;           // The new model's.
  double overlap = 0;  // The mean share of a list that both models have.

  bool significantly_worse() const { return lead.verdict == Verdict::kWorse; }
};

// The users, or the items, with `least` to `most` training pairs. Those that the model does not know have none.
struct Group {
  int64_t least = 0;
  int64_t most = 0;
  int64_t size = 0;  // Test users for a group of users, and test pairs for a group of items.
};

struct Evaluation {
  int k = 0;
  bool include_seen = false;

  int64_t users = 0;               // With a test event.
  int64_t unknown_users = 0;       // Of those, the ones that the model gives its fallback.
  int64_t pairs = 0;               // Distinct (user, item) in the test log.
  int64_t unknown_item_pairs = 0;  // Of those, the ones whose item the model cannot recommend.
  int64_t repeated_pairs = 0;      // And the ones that are in the training log too.

  Scores scores;
  std::vector<Baseline> baselines;  // Popularity comes first.
  std::optional<RatingScores> ratings;
  std::optional<Comparison> against;
  std::vector<Group> user_groups;
  std::vector<Group> item_groups;
  std::vector<std::string> warnings;  // Sentences that whoever reads the scores should see.

  double repeat_share() const { return pairs == 0 ? 0 : static_cast<double>(repeated_pairs) / pairs; }
};

// Ranks the whole catalogue for each user of `test`, and averages over those users. Every test item counts, also one
// that the model does not know or hides as seen. The baselines come from the training pairs that the model stores.
Evaluation Evaluate(const Model& model, const Log& test, const EvaluateOptions& options = {});

// One JSON object.
std::string ToJson(const Evaluation& evaluation);

}  // namespace walnut
