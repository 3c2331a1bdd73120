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

// Every setting of a trained model, whether it was given, tuned or left alone.
struct Settings {
  ModelKind model = ModelKind::kWals;
  Feedback feedback = Feedback::kImplicit;
  int factors = 64;
  int epochs = 8;  // For the sequence model, zero means for as long as held-out events are predicted better.
  double regularization = 0.01;
  double unobserved_weight = 0.03;
  double frequency_scaling = 1;  // The power of a row's total weight that scales its regularisation.
  Solver solver = Solver::kConjugateGradient;
  Weighting weighting = Weighting::kBinary;
  double half_life_seconds = 0;  // Zero means that events do not fade.
  uint64_t seed = 0;
  SequenceSettings sequence;
  RankerKind ranker = RankerKind::kAuto;

  bool operator==(const Settings&) const = default;
};

}  // namespace walnut
