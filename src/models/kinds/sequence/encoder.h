// Runs a trained network. It turns events into a query, whose dot product with an item's row is that item's score.
// network.h has the same forward pass as a graph, for training. This one calls the kernels directly, so that it can
// take one event at a time, allocate nothing and use int8 weights. Change the two together: the test
// SequenceEncoder.GivesTheScoresThatTheGraphTrains compares them, with event types and times, in float and in int8.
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

// Everything that the network remembers of a history. To restore a saved state, take Encoder::Start() and set its first
// three members.
struct State {
  static constexpr int32_t kNoItem = -1;

  std::vector<float> hidden;  // [factors]
  int32_t last_item = kNoItem;
  int64_t last_time = kNoTime;

  std::vector<float> scratch;
};

// An encoder is immutable, so any number of threads may use it, each with its own states. Every item must be a row of
// the weights. An event type or a time is ignored if the network was not trained on it.
class Encoder {
 public:
  // Throws InvalidArgument if an array is missing, or does not fit the architecture.
  Encoder(Weights weights, Precision precision);

  int64_t width() const { return weights_.architecture.width(); }

  // Returns the state of an empty history, whose query ranks the items by their priors.
  State Start() const;

  // These three allocate nothing. The query is [width], and valid until the state is next used.
  void Reset(State& state) const;
  void Advance(State& state, const Event& event) const;
  std::span<const float> Query(State& state) const;

  // Writes the query after each whole history into `queries`, [histories, width], in parallel. The result equals that
  // of Advance and Query bit for bit.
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
