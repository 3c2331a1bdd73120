// Runs a trained network: from events to the query whose dot product with an item's row is that item's score.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/matmul.h"
#include "kernels/rowwise.h"
#include "models/kinds/sequence/histories.h"
#include "models/kinds/sequence/weights.h"
#include "walnut/rnn.h"
#include "walnut/settings.h"

namespace walnut::models::sequence {

// All that the network remembers of a history. To restore a saved one, set the first three members of Encoder::Start().
struct State {
  static constexpr int32_t kNoItem = -1;

  std::vector<float> hidden;  // [factors]
  int32_t last_item = kNoItem;
  int64_t last_time = kNoTime;

  std::vector<float> scratch;
};

// Never changes, so any number of threads may use it, each with states of its own. Items must be rows of the weights.
// A type or a time that the network was not trained on counts as not given.
class Encoder {
 public:
  // Throws InvalidArgument if an array is missing, or does not fit the architecture.
  Encoder(Weights weights, Precision precision);

  int64_t width() const { return weights_.architecture.width(); }

  // The state of an empty history, whose query ranks the items by their priors.
  State Start() const;

  // These three allocate nothing. The query is [width], and valid until the state is next used.
  void Reset(State& state) const;
  void Advance(State& state, const Event& event) const;
  std::span<const float> Query(State& state) const;

  // The query after each whole history, [histories, width]: to the last bit what stepping gives. Runs in parallel.
  void Encode(const Histories& histories, MatrixView<float> queries) const;

 private:
  void Embed(int32_t item, std::span<float> out) const;

  Weights weights_;
  RnnCell cell_;
  kernels::PackedMatrix<float> projection_;
  std::span<const float> projection_bias_;
  kernels::LayerNorm input_norm_;
  kernels::LayerNorm output_norm_;
};

}  // namespace walnut::models::sequence
