// Measures the errors of an explicit-feedback model on test ratings.
#pragma once

#include <cstdint>
#include <vector>

#include "data/event_log.h"
#include "data/interactions.h"
#include "eval/bootstrap.h"
#include "walnut/evaluate.h"

namespace walnut::eval {

// The baseline for ratings: the mean, plus a regularised bias for the user and one for the item, fitted alternately.
class Biases {
 public:
  explicit Biases(const data::Interactions& ratings);

  // A negative row stands for an unknown id, which has no bias.
  double Predict(int32_t user, int32_t item) const;

 private:
  double mean_ = 0;
  std::vector<double> users_;
  std::vector<double> items_;
};

// Accumulates prediction errors into RMSE and MAE.
class ErrorMeans {
 public:
  explicit ErrorMeans(const Blocks& blocks) : squared_(blocks, Mean::Form::kRoot), absolute_(blocks) {}

  void Add(int64_t user, double error);
  RatingErrors Summary() const { return {.rmse = squared_.Summary(), .mae = absolute_.Summary()}; }
  Lead Over(const ErrorMeans& rival) const { return rival.squared_.Over(squared_); }

 private:
  Mean squared_;
  Mean absolute_;
};

struct RatingTrial {
  ErrorMeans model;
  ErrorMeans biases;
};

// Returns the errors of the model and of the biases on `ratings`, which must be built from `log`. Where the model lacks
// the user or the item, it is scored on the biases' prediction.
RatingTrial TryRatings(const Model& model, const data::EventLog& log, const data::Interactions& ratings, uint64_t seed);

}  // namespace walnut::eval
