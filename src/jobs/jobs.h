// The jobs that every front end offers. A front end fills in Options, opens a RunScope, calls one of these functions
// and shows the summary. Querying a model needs no job: call a method of Model with Options::list.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jobs/options.h"
#include "walnut/evaluate.h"
#include "walnut/model.h"

namespace walnut::jobs {

// A job's outcome, ready to print.
struct Summary {
  std::string text;                   // Lines for a person, without the warnings.
  std::string json;                   // One object, for a script. It has the warnings too.
  std::vector<std::string> warnings;  // Each is a whole sentence.
};

// Returns a source that reads these paths: files, folders, or "-" for standard input.
LogSource LogFiles(std::vector<std::filesystem::path> paths);

// Writes a synthetic log to Options::output, replacing the file atomically.
Summary Sample(const Options& options);

Summary InspectLog(const LogSource& source, const Options& options);
Summary InspectModel(const Model& model);

struct Trained {
  Model model;
  Summary summary;
};

// Checks the output paths, reads the items and the log, tunes, fits, saves and reports. The report takes its scores
// from EvaluateBySplit, so the tuning behind those scores has not seen their test events.
Trained TrainModel(const LogSource& source, const Options& options);

struct Evaluated {
  Evaluation evaluation;
  Summary summary;
};

// Scores a trained model. The test log is read with the options of the model's training log, except for those that the
// caller has set.
Evaluated EvaluateModel(const Model& model, const LogSource& test, const Options& options);

// Holds out part of the log, trains on the rest and scores that model. With several Options::kinds, the summary
// compares them, and the evaluation and the report describe the best one.
Evaluated EvaluateBySplit(const LogSource& source, const Options& options);

struct Changed {
  Model model;
  ChangeReport report;
  Summary summary;
};

// Folds a log, a newer item table or both into the model; `source` may be null. The log is read as in EvaluateModel.
Changed UpdateModel(const Model& model, const LogSource& source, const Options& options);

struct Gated {
  std::optional<Model> model;  // Absent if the gate refused it. Nothing is saved then.
  Summary summary;
};

// Trains the model afresh, with the same additions as UpdateModel takes. There may be none.
Gated RetrainModel(const Model& model, const LogSource& source, const Options& options);

Changed Forget(const Model& model, const std::vector<std::string>& users, const std::vector<std::string>& items,
               const Options& options);

// Returns the model in the precision that the options ask for, or unchanged if they name none.
Model AsAsked(const Model& model, const Options& options);

// Returns a warning that names the `unknown` ids of a Ranking, Rankings or Explanation, or "" if there are none.
std::string UnknownWarning(std::span<const std::string> unknown);

}  // namespace walnut::jobs
