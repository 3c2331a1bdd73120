// Fits candidates, scores them, keeps the best, and counts the work.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "core/progress.h"
#include "eval/tuning/candidate.h"
#include "eval/tuning/validation.h"
#include "models/fit.h"
#include "walnut/tuning.h"

namespace walnut::eval {

struct Outcome {
  Candidate candidate;
  Model model;
  Score score;
  int64_t trial = 0;  // Its index in Tuning::trials.
};

class Trials {
 public:
  // Borrows `validation` and `fixed`. Runs the first trial, which fits `start` for `epochs`, even if it exceeds the
  // budget.
  Trials(const Validation& validation, const TrainOptions& fixed, const Candidate& start, int epochs, double budget);

  const Outcome& best() const { return *best_; }
  void Adopt(Outcome outcome) { best_ = std::move(outcome); }

  // Fits a candidate for `epochs`, starting from the factors of `from`, or from random ones if that is null. Returns
  // nullopt if the total work would exceed `share` of the budget, or if the settings make the fit overflow.
  std::optional<Outcome> Run(const Candidate& candidate, const Outcome* from, int epochs, double share = 1);

  // Fits an untried candidate, starting from the best factors so far. Adopts it and returns true if it leads by the
  // margin.
  bool Challenge(const Candidate& candidate, Margin margin, double share = 1);

  // Returns the mean score of a candidate's first trial, or nullopt if it has not been tried.
  std::optional<double> ScoreOf(const Candidate& candidate) const;

  Tuning Record() const;

 private:
  double Work(const Settings& settings) const;
  Outcome Fit(const Candidate& candidate, const Outcome* from, int epochs);

  const Validation& validation_;
  const TrainOptions& fixed_;
  double budget_;
  double spent_ = 0;
  Stage stage_;

  models::TrainingData data_;
  double half_life_seconds_;  // The half-life with which `data_` was prepared.
  std::vector<std::pair<Candidate, double>> scores_;
  std::vector<Trial> record_;
  std::optional<Outcome> best_;
};

}  // namespace walnut::eval
