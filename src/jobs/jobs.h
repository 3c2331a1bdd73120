// Whole jobs, as every front end offers them. A front end fills in Options, opens a RunScope, calls one of these and
// shows the summary. Questions to a model need no job: they are Model's methods, with Options::list.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "jobs/options.h"
#include "walnut/evaluate.h"
#include "walnut/model.h"

namespace walnut::jobs {

// What a job has to say.
struct Summary {
  std::string text;                   // Lines for a person, without the warnings.
  std::string json;                   // One object, for a script. It has the warnings too.
  std::vector<std::string> warnings;  // Sentences.
};

// Files, folders, or "-" for standard input.
LogSource LogFiles(std::vector<std::filesystem::path> paths);

// Writes a synthetic log to Options::output, which is replaced in one step.
Summary Sample(const Options& options);

Summary InspectLog(const LogSource& source, const Options& options);
Summary InspectModel(const Model& model);

struct Trained {
  Model model;
  Summary summary;
};

// Checks the paths to write, reads the items and the log, tunes, fits, saves and reports. The report's scores are
// those of EvaluateBySplit, so that nothing they are measured on has reached the tuning.
Trained TrainModel(const LogSource& source, const Options& options);

struct Evaluated {
  Evaluation evaluation;
  Summary summary;
};

// The test log is read as the model's training log was, but for the reading options that were set.
Evaluated EvaluateModel(const Model& model, const LogSource& test, const Options& options);

// Holds out part of the log, trains on the rest and scores that model. With several Options::kinds, the summary has
// them side by side, and the evaluation and the report are those of the best.
Evaluated EvaluateBySplit(const LogSource& source, const Options& options);

struct Changed {
  Model model;
  ChangeReport report;
  Summary summary;
};

// Folds in a log, newer items or both; `source` may be null. The log is read as for EvaluateModel.
Changed UpdateModel(const Model& model, const LogSource& source, const Options& options);

Changed Forget(const Model& model, const std::vector<std::string>& users, const std::vector<std::string>& items,
               const Options& options);

// The model in the precision that the options ask for, if they do.
Model AsAsked(const Model& model, const Options& options);

// The warning for the `unknown` of a Ranking, of Rankings or of an Explanation. Empty if there are none.
std::string UnknownWarning(std::span<const std::string> unknown);

}  // namespace walnut::jobs
