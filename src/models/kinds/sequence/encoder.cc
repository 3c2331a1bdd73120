#include "models/kinds/sequence/encoder.h"

#include <algorithm>

#include "core/copy.h"
#include "core/errors.h"
#include "core/parallel.h"
#include "core/progress.h"
#include "models/kinds/sequence/context.h"

namespace walnut::models::sequence {
namespace {

Weights Checked(Weights weights) {
  if (weights.architecture.factors < 1 || weights.items.width() != weights.architecture.width()) {
    throw InvalidArgument("expected an item's row to hold {} factors and a prior, got {} numbers",
                          weights.architecture.factors, weights.items.width());
  }
  for (const auto& [name, rows, cols] : LayerShapes(weights.architecture)) {
    const auto layer = weights.layers.find(name);
    if (layer == weights.layers.end() || layer->second.width() != cols ||
        std::ssize(layer->second.elements()) != rows * cols) {
      throw InvalidArgument("expected the network to have the array {} of {} x {}", name, rows, cols);
    }
  }
  return weights;
}

std::span<const float> VectorOf(const Weights& weights, const std::string& name) {
  return weights.layers.at(name).elements();
}

kernels::LayerNorm NormOf(const Weights& weights, const std::string& name) {
  return {VectorOf(weights, name + "/gain"), VectorOf(weights, name + "/bias")};
}

RnnCell CellOf(const Weights& weights, Precision precision) {
  RnnWeights cell = {.input_weights = weights.layers.at("rnn/input_weights").view(),
                     .recurrent_weights = weights.layers.at("rnn/recurrent_weights").view(),
                     .bias = VectorOf(weights, "rnn/bias")};
  if (ContextWidth(weights.architecture) > 0) cell.aux_input_weights = weights.layers.at("rnn/context_weights").view();
  return precision == Precision::kInt8 ? RnnCell::Quantized(cell, Activation::kTanh) : RnnCell(cell, Activation::kTanh);
}

template <typename T>
MatrixView<T> AsRow(std::span<T> values) {
  return {values.data(), 1, std::ssize(values)};
}

// The parts of State::scratch.
struct Scratch {
  Scratch(const Architecture& architecture, std::span<float> all)
      : embedding(all.first(architecture.factors)),
        output(all.subspan(architecture.factors, architecture.width())),
        context(all.last(ContextWidth(architecture))) {}

  static int64_t Size(const Architecture& architecture) {
    return architecture.factors + architecture.width() + ContextWidth(architecture);
  }

  std::span<float> embedding;
  std::span<float> output;  // Wide enough for a query.
  std::span<float> context;
};

}  // namespace

Encoder::Encoder(Weights weights, Precision precision)
    : weights_(Checked(std::move(weights))),
      cell_(CellOf(weights_, precision)),
      projection_(weights_.layers.at("fc/weights").view()),
      projection_bias_(VectorOf(weights_, "fc/bias")),
      input_norm_(NormOf(weights_, "input_norm")),
      output_norm_(NormOf(weights_, "output_norm")) {}

State Encoder::Start() const {
  return {.hidden = std::vector<float>(weights_.architecture.factors),
          .scratch = std::vector<float>(Scratch::Size(weights_.architecture))};
}

void Encoder::Reset(State& state) const {
  std::ranges::fill(state.hidden, 0.0F);
  state.last_item = State::kNoItem;
  state.last_time = kNoTime;
}

void Encoder::Embed(int32_t item, std::span<float> out) const {
  kernels::Normalize(input_norm_, AsRow(weights_.items.Row(item).first(out.size())), AsRow(out));
}

void Encoder::Advance(State& state, const Event& event) const {
  const Scratch scratch(weights_.architecture, state.scratch);
  Embed(event.item, scratch.embedding);
  WriteContext(weights_.architecture, event, state.last_time, scratch.context);
  cell_.Step(scratch.embedding, scratch.context, state.hidden, scratch.output.first(state.hidden.size()));
  state.last_item = event.item;
  state.last_time = event.time;
}

std::span<const float> Encoder::Query(State& state) const {
  const Scratch scratch(weights_.architecture, state.scratch);
  const std::span tastes = scratch.output.first(state.hidden.size());
  scratch.output.back() = 1;  // Multiplies the item's prior.
  if (state.last_item == State::kNoItem) {
    std::ranges::fill(tastes, 0.0F);
    return scratch.output;
  }
  Embed(state.last_item, scratch.embedding);
  kernels::Combine(1, scratch.embedding, 1, projection_bias_, tastes);
  kernels::MatMul(AsRow(std::span(state.hidden)), projection_, AsRow(tastes), kernels::Write::kAccumulate);
  kernels::Normalize(output_norm_, AsRow(tastes), AsRow(tastes));
  return scratch.output;
}

void Encoder::Encode(const Histories& histories, MatrixView<float> queries) const {
  ParallelFor(histories.size(), 64, [&](int64_t begin, int64_t end) {
    CheckCancelled();
    State state = Start();
    for (int64_t history = begin; history < end; ++history) {
      Reset(state);
      for (int64_t event = histories.offsets[history]; event < histories.offsets[history + 1]; ++event) {
        Advance(state, histories[event]);
      }
      CopyElements(Query(state), queries.Row(history));
    }
  });
}

}  // namespace walnut::models::sequence
