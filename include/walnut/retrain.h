// Trains a model afresh from what it holds and from newer events, behind a gate. docs/retraining.md has the method.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "walnut/evaluate.h"
#include "walnut/log.h"
#include "walnut/model.h"
#include "walnut/train.h"

namespace walnut {

struct RetrainOptions {
  bool retune = false;           // Searches the settings again, except the half-life. By default they all stay.
  bool force = false;            // Makes the new model even if the gate refuses it.
  std::optional<uint64_t> seed;  // By default the model's own.

  // Newer tables, which are merged into the model's as by Model::Update. They are borrowed, and may be null.
  const ItemTable* items = nullptr;
  const UserTable* users = nullptr;
  bool replace_items = false;  // Takes `items` for the whole catalogue, and delists the items that it lacks.
};

enum class GateVerdict {
  kPassed,
  kUndecided,  // The gate has no objection, but too few recent events to compare the models. The new model is made.
  kRefused,
};

// Returns "passed", "undecided" or "refused".
std::string_view Name(GateVerdict verdict);

// Both models' results on the same held-out events.
struct GateScores {
  std::string metric;  // "NDCG@20" or "RMSE".
  double old_model = 0;
  double new_model = 0;
  Lead lead;  // Its difference is positive if the new model is better.
};

struct GateFinding {
  std::string check;             // The name of the check in docs/retraining.md, such as "item_flood".
  std::string text;              // A sentence with the figures. It names no user, so it may be kept after an erasure.
  std::vector<std::string> ids;  // Up to ten of the users or items in question, the busiest first.
};

struct Gate {
  GateVerdict verdict = GateVerdict::kUndecided;
  std::string reason;                   // Sentences that say why. After a refusal they are those of the objections.
  std::vector<GateFinding> objections;  // Any one of them refuses the new model.
  std::vector<GateFinding> clues;       // After a refusal, whatever else may point at its cause.

  int64_t new_events = 0;  // The log's events that the old model lacks.
  int64_t judged_users = 0;
  int64_t judged_pairs = 0;
  bool judged_newcomers = false;  // Whether new users were judged too, for want of established ones.

  // Both are absent if too few users could be judged.
  std::optional<GateScores> accuracy;  // Of the users' own lists, or of their predicted ratings.
  std::optional<GateScores> fallback;  // Of the list that an unknown visitor gets.
};

struct Retrained {
  std::optional<Model> model;  // Absent if the gate refused and `force` was not set.
  Gate gate;
  ChangeReport report;  // What the log and the tables add to the old model.
  Tuning tuning;
};

// The new model holds all that `model` holds and all of the log, each event once. Read the log with the model's
// later_read_options(). Throws as Model::Update and Train do.
Retrained Retrain(const Model& model, const Log& log, const RetrainOptions& options = {});

// Without a log there is nothing to judge on, so the verdict is kUndecided.
Retrained Retrain(const Model& model, const RetrainOptions& options = {});

}  // namespace walnut
