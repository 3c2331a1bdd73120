// Fits candidates, scores them, keeps the best, and counts the work.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "core/progress.h"
#include "models/fit.h"
#include "models/kinds/alternating/candidate.h"
#include "models/tuning.h"
#include "walnut/tuning.h"

namespace walnut::models {

struct Outcome {
  Candidate candidate;
  Model model;
  ValidationScore score;
  int64_t trial = 0;  // The position of the trial in the record.
};

class Trials {
 public:
  // Borrows `validation` and `fixed`. The first trial, of `start` for `epochs`, is run whatever it costs.
  Trials(const Validation& validation, const TrainOptions& fixed, const Candidate& start, int epochs, double budget);

  const Outcome& best() const { return *best_; }
  void Adopt(Outcome outcome) { best_ = std::move(outcome); }

  // Fits for `epochs` starting at `from`, or at random factors if that is null. Returns nothing if that would take the
  // work done past `share` of the budget, if the settings overflow, or if the fit does not fit in memory.
  std::optional<Outcome> Run(const Candidate& candidate, const Outcome* from, int epochs, double share = 1);

  // Fits an untried candidate, starting at the best model. Adopts it, and returns true, if it is ahead by the margin.
  bool Challenge(const Candidate& candidate, Margin margin, double share = 1);

  // Returns the mean score of a candidate's first trial, if it had one.
  std::optional<double> ScoreOf(const Candidate& candidate) const;

  Tuning Record() const;

  // Whether a trial was left out for want of memory.
  bool lacked_memory() const { return lacked_memory_; }

 private:
  double Work(const Settings& settings) const;
  Outcome Fit(const Candidate& candidate, const Outcome* from, int epochs);

  const Validation& validation_;
  const TrainOptions& fixed_;
  double budget_;
  double spent_ = 0;
  bool lacked_memory_ = false;
  Stage stage_;

  TrainingData data_;
  double half_life_seconds_;  // The half-life with which `data_` was summed.
  std::vector<std::pair<Candidate, double>> scores_;
  std::vector<Trial> record_;
  std::optional<Outcome> best_;
};

}  // namespace walnut::models
