// The steps of TrainModel, which evaluating by a split and walnut-cluster share.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/peers.h"
#include "jobs/options.h"
#include "jobs/summaries.h"
#include "walnut/report.h"

namespace walnut::jobs {

// The options that mean nothing where a model is evaluated and not a log.
inline constexpr std::array kGroupsForTraining = {OptionGroup::kSplit,        OptionGroup::kTraining,
                                                  OptionGroup::kKindTraining, OptionGroup::kItems,
                                                  OptionGroup::kUsers,        OptionGroup::kFeatures};

// Returns every model that the options ask for. There is at least one.
std::vector<ModelKind> KindsOf(const Options& options);

// Throws UsageError if the options ask for several models.
void RequireOneKind(const Options& options);

// Checks the options for training before anything is read, and settles where the checkpoints go.
TrainOptions PlanTraining(const Options& options);

// Returns the log's summary, with notes on what the kind of model makes of the log.
LogSummary SummaryForTraining(const Log& log, const Options& options, const Peers& peers = kAlone);

// Returns the options with which to read the log to train on.
ReadOptions ReadOptionsForTraining(const Options& options);

// The tables that come with a log.
struct Tables {
  std::optional<ItemTable> items;
  std::optional<UserTable> users;
};

struct Fitted {
  Model model;
  TrainingFacts facts;
};

Fitted Fit(Log log, const Tables& tables, const TrainOptions& options, Warnings& warnings);

Split SplitFor(const Log& log, const Options& options, Warnings& warnings);

// Returns which events a split tests on, in words.
std::string HeldOut(const Split& split);

Evaluation Score(const Model& model, const Log& test, const Options& options);

// A model that is trained on the whole log has no events left to be tested on. For its report, this trains a second
// model on a split and scores that.
void ScoreStandIn(const Log& log, const Options& options, ReportOptions& report, Warnings& warnings,
                  const Tables& tables = {});

}  // namespace walnut::jobs
