// The facts that each job reports. summary_text.cc formats them for a person, and summary_json.cc as JSON.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jobs/jobs.h"
#include "walnut/evaluate.h"
#include "walnut/log.h"
#include "walnut/model.h"
#include "walnut/retrain.h"
#include "walnut/train.h"

namespace walnut::jobs {

using Warnings = std::vector<std::string>;

struct LogFacts {
  LogSummary log;
  int64_t pairs = 0;
};

// What a table of items or of users held.
struct TableFacts {
  int64_t rows = 0;
  int64_t described = 0;  // How many of the model's items or users have a row in the table.
  std::vector<std::string> columns;
  std::vector<std::string> notes;
};

// The files that a job wrote. A path is empty if there was no such file.
struct Written {
  std::filesystem::path file;  // A model, or a sample log.
  std::filesystem::path report;
  std::filesystem::path catalogue;  // A sample's.
};

struct ClusterFacts {
  int threads = 0;                     // The first rank's thread count.
  std::vector<int64_t> peak_bytes;     // Each rank's peak memory.
  std::optional<int64_t> epoch_bytes;  // The bytes that all ranks send in one WALS epoch.
};

struct TrainingFacts {
  LogSummary log;
  std::optional<TableFacts> items;
  std::optional<TableFacts> users;
  ModelInfo model;
  TrainingRecord record;
  double seconds = 0;  // The duration of the whole job.
  Written written;
  std::optional<ClusterFacts> cluster;
};

struct EvaluationFacts {
  Evaluation evaluation;
  LogSummary log;                         // The test log, or the one that was split.
  std::string held_out;                   // After a split: which events were tested on, such as "the latest 20%".
  std::optional<TrainingFacts> training;  // After a split: the training on the remaining events.
  Written written;
};

// The scores of several kinds of model on the same split.
struct ComparisonFacts {
  std::vector<EvaluationFacts> kinds;  // In the order given. Each has its `training`.
  size_t best = 0;                     // The index in `kinds` of the highest NDCG.
  size_t second = 0;
  Lead lead;  // The best model's lead over the second.
  Written written;

  std::string_view NameOf(size_t kind) const;
};

struct ChangeFacts {
  std::optional<LogSummary> log;
  std::optional<TableFacts> items;
  std::optional<TableFacts> users;
  ChangeReport report;
  ModelInfo model;  // The model after the change.
  Written written;
};

struct RetrainingFacts {
  ChangeFacts change;  // After a refusal, its model is the old one.
  bool is_accepted = false;
  Gate gate;
  Tuning tuning;
  double seconds = 0;
};

std::string Text(const Written& written);
std::string Text(const LogFacts& facts);
std::string Text(const ModelInfo& model);
std::string Text(const TrainingFacts& facts);
std::string Text(const EvaluationFacts& facts);
std::string Text(const ComparisonFacts& facts);
std::string Text(const ChangeFacts& facts);
std::string Text(const RetrainingFacts& facts);

std::string Json(const Written& written, const Warnings& warnings);
std::string Json(const LogFacts& facts, const Warnings& warnings);
std::string Json(const ModelInfo& model, const Warnings& warnings);
std::string Json(const TrainingFacts& facts, const Warnings& warnings);
std::string Json(const EvaluationFacts& facts, const Warnings& warnings);
std::string Json(const ComparisonFacts& facts, const Warnings& warnings);
std::string Json(const ChangeFacts& facts, const Warnings& warnings);
std::string Json(const RetrainingFacts& facts, const Warnings& warnings);

// Returns the summary of the log that a job read, or null if it read none.
inline const LogSummary* LogIn(const Written&) { return nullptr; }
inline const LogSummary* LogIn(const ModelInfo&) { return nullptr; }
inline const LogSummary* LogIn(const ComparisonFacts& facts) { return &facts.kinds.front().log; }
inline const LogSummary* LogIn(const ChangeFacts& facts) { return facts.log ? &*facts.log : nullptr; }
inline const LogSummary* LogIn(const RetrainingFacts& facts) { return LogIn(facts.change); }
const LogSummary* LogIn(const auto& facts) { return &facts.log; }

// The warnings about the log come first, since a misread log explains the others.
template <typename Facts>
Summary Summarize(const Facts& facts, Warnings warnings = {}) {
  if (const LogSummary* log = LogIn(facts))
    warnings.insert(warnings.begin(), log->warnings.begin(), log->warnings.end());
  return {.text = Text(facts), .json = Json(facts, warnings), .warnings = std::move(warnings)};
}

}  // namespace walnut::jobs
