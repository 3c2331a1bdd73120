// The choices that, with a log, fix a model.
#pragma once

#include <cstdint>
#include <optional>

namespace walnut {

enum class ModelKind { kWals, kPopular, kSequence, kNeighbours, kBlend };

enum class Solver {
  kConjugateGradient,  // A few warm-started steps for each row. Several times faster, at nearly the same loss.
  kExact,              // A Cholesky solve for each row.
};

// How a pair's strength s, the sum of its events' values, becomes its weight.
enum class Weighting {
  kBinary,  // 1
  kLog,     // log2(1 + s)
  kLinear,  // s
};

enum class Feedback {
  kImplicit,  // An event shows interest, and an unobserved pair shows a little disinterest.
  kExplicit,  // A value is a rating to predict, with a bias for each user and item. Unobserved pairs show nothing.
};

// Which items the sequence model compares with the item that really came next.
enum class Softmax {
  kAuto,
  kFull,     // Every other item.
  kSampled,  // A sample of them, with a correction for how often each is drawn.
};

// The precision of the sequence model's RNN weights when it answers. It is always trained in float.
enum class Precision { kInt8, kFloat };

// The settings that only the sequence model has. A zero, an absent value or kAuto leaves the choice to the training.
struct SequenceSettings {
  double learning_rate = 0;
  std::optional<double> dropout;
  int history_length = 0;  // Longer histories are trained on in windows of this many events.
  int batch_size = 0;      // In events.
  Softmax softmax = Softmax::kAuto;
  int negatives = 0;  // The size of a sampled softmax's sample.
  Precision precision = Precision::kInt8;

  bool operator==(const SequenceSettings&) const = default;
};

// What orders the blend's candidates.
enum class RankerKind {
  kAuto,  // Whichever does best on held-out events: one of the two below, or one of the blend's parts alone.
  kLinear,
  kNetwork,
};

// How a model learns from the features of its items and users. docs/features.md has the formulas.
struct FeatureSettings {
  bool of_items = false;  // Whether the model has features of its items. The training sets this and the next.
  bool of_users = false;

  double penalty = 1;             // The pull of the weights of the items' tokens towards zero.
  double user_penalty = 3;        // The same for the users' tokens.
  double cold_normalization = 1;  // From 0 to 1: how far the cold items' vectors are brought to one length.
  double cold_popularity = 0.5;   // The power of an item's predicted popularity that then scales its vector.
  double cold_level = 1;          // The scores of the median cold item, as a multiple of the median warm one's.

  bool operator==(const FeatureSettings&) const = default;
};

// Every setting of a trained model, whether it was given, tuned or left alone.
struct Settings {
  ModelKind model = ModelKind::kWals;
  Feedback feedback = Feedback::kImplicit;
  int factors = 64;
  int epochs = 8;  // For the sequence model, zero lets the training choose.
  double regularization = 0.01;
  double unobserved_weight = 0.03;
  double frequency_scaling = 1;  // The power of a row's total weight that scales its regularisation.
  Solver solver = Solver::kConjugateGradient;
  Weighting weighting = Weighting::kBinary;
  double half_life_seconds = 0;  // Zero means that events do not fade.
  uint64_t seed = 0;
  SequenceSettings sequence;
  RankerKind ranker = RankerKind::kAuto;
  FeatureSettings features;

  bool operator==(const Settings&) const = default;
};

}  // namespace walnut
