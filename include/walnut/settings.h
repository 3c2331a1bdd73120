// The choices that, with a log, fix a model.
#pragma once

#include <cstdint>

namespace walnut {

enum class ModelKind { kWals, kPopular };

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

// Every setting of a trained model, whether it was given, tuned or left alone.
struct Settings {
  ModelKind model = ModelKind::kWals;
  Feedback feedback = Feedback::kImplicit;
  int factors = 64;
  int epochs = 8;
  double regularization = 0.01;
  double unobserved_weight = 0.03;
  double frequency_scaling = 1;  // The power of a row's total weight that scales its regularisation.
  Solver solver = Solver::kConjugateGradient;
  Weighting weighting = Weighting::kBinary;
  double half_life_seconds = 0;  // Zero means that events do not fade.
  uint64_t seed = 0;

  bool operator==(const Settings&) const = default;
};

}  // namespace walnut
