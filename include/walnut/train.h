// Trains a model on a log.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "walnut/features.h"
#include "walnut/log.h"
#include "walnut/model.h"
#include "walnut/settings.h"
#include "walnut/split.h"
#include "walnut/tuning.h"

namespace walnut {

// Lets a sequence model's training outlive its process. The caller removes the file afterwards.
struct CheckpointOptions {
  std::filesystem::path path;  // If empty, no checkpoint is written.
  double every_seconds = 60;   // A checkpoint is also written when the training is cancelled.

  // Continues from the file, to the result of an unbroken run. Throws NotFound if there is none, and FailedPrecondition
  // if it was made from another log or other settings.
  bool resume = false;
};

// What is given here stays fixed. The rest comes from `settings_from` if there is one, else from a search on held-out
// events, else from fixed defaults. See Settings for the meaning of each. The sequence model refuses the settings of
// WALS, and the other kinds refuse the sequence model's. Popularity and explicit feedback ignore the settings of WALS
// that they have no use for.
struct TrainOptions {
  std::optional<ModelKind> model;
  std::optional<Feedback> feedback;
  std::optional<int> factors;
  std::optional<int> epochs;
  std::optional<double> regularization;
  std::optional<double> unobserved_weight;
  std::optional<double> frequency_scaling;
  std::optional<Solver> solver;
  std::optional<Weighting> weighting;
  std::optional<double> half_life_seconds;
  std::optional<uint64_t> seed;

  // These are for the sequence model, which also takes `factors` and `epochs`. The blend takes `history_length`.
  std::optional<double> learning_rate;
  std::optional<double> dropout;
  std::optional<int> history_length;
  std::optional<int> batch_size;
  std::optional<Softmax> softmax;
  std::optional<int> negatives;
  std::optional<Precision> precision;
  CheckpointOptions checkpoint;

  bool tune = true;
  Effort effort = Effort::kNormal;
  std::optional<SplitKind> tuning_split;  // How the search holds events out. By default by time, where that works.
  std::optional<Settings> settings_from;  // Such as an earlier model's info().settings.

  std::optional<RankerKind> ranker;  // This is for the blend alone, which also takes the settings of WALS.

  // Tables to store in the model, and for WALS and the blend to learn from. They are borrowed, and may be null.
  const ItemTable* items = nullptr;
  const UserTable* users = nullptr;

  // The default for the items is Auto under the blend, and otherwise none. For the users it is Auto.
  std::optional<FeatureChoice> item_features;
  std::optional<FeatureChoice> user_features;

  // See FeatureSettings.
  std::optional<double> feature_penalty;
  std::optional<double> user_feature_penalty;
  std::optional<double> cold_normalization;
  std::optional<double> cold_popularity;
  std::optional<double> cold_level;
};

// How a training went. A model holds none of this, so that the same log and seed give the same bytes.
struct TrainingRecord {
  Tuning tuning;
  double tuning_seconds = 0;
  std::vector<double> epoch_seconds;  // The duration of each epoch of the final fit.
  std::vector<std::string> warnings;  // Sentences on the stray events that it left out, and on useless tables.
  FeatureRecord item_features;
  FeatureRecord user_features;
};

// Tunes, and then fits on all of the log. If the log is moved in, its events are freed before the fit. Throws
// InvalidArgument for bad options or a log without pairs, and ResourceExhausted for factors that would not fit.
Model Train(Log log, const TrainOptions& options = {}, TrainingRecord* record = nullptr);

}  // namespace walnut
