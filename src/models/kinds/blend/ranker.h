// The model that turns an item's signals into its score: a small network beside a linear path, or that path alone.
#pragma once

#include <span>
#include <vector>

#include "data/ids.h"
#include "kernels/matmul.h"
#include "models/factors.h"
#include "models/kinds/blend/signals.h"
#include "models/model_part.h"

namespace walnut::models::blend {

// A standardised signal is clipped to this many deviations, so that a value unlike any in training has a bounded
// effect.
inline constexpr float kSignalLimit = 8;

struct Layer {
  Factors weights;  // [inputs, outputs]
  Factors bias;     // [1, outputs]
};

struct RankerWeights {
  std::vector<Signal> inputs;
  Factors scaling;            // [inputs, 2]: a signal is standardised as value · scaling(i, 0) + scaling(i, 1).
  Factors linear;             // [inputs, 1]
  std::vector<Layer> layers;  // None, or some with a ReLU and then one with a single output.
};

// A ranker is immutable.
class Ranker {
 public:
  explicit Ranker(RankerWeights weights);

  // Requires that the ranker reads only signals that apply to a log with these traits.
  static Ranker Load(const PartReader& part, const Traits& traits);
  void Save(PartWriter part) const;

  const RankerWeights& weights() const { return weights_; }
  std::span<const Signal> inputs() const { return weights_.inputs; }

  // The logarithms of the inputs must have been taken. An item's score does not depend on the others, to the last bit.
  void Score(const SignalValues& values, std::span<float> scores) const;

 private:
  RankerWeights weights_;
  data::Ids input_names_;
  kernels::PackedMatrix<float> packed_linear_;
  std::vector<kernels::PackedMatrix<float>> packed_layers_;
};

struct WeightedSignal {
  Signal signal;
  float weight = 1;
};

// Returns the ranker whose score is a weighted sum of signals as they stand. This is how one part ranks by itself.
Ranker SumOfSignals(std::span<const WeightedSignal> terms);

}  // namespace walnut::models::blend
