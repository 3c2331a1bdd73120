// The RNN's step in its four forms, with as many inputs as units, and a training pass over sequences.
#include <benchmark/benchmark.h>

#include <cmath>
#include <vector>

#include "normal_matrix.h"
#include "walnut/operator.h"
#include "walnut/rnn.h"
#include "walnut/runtime.h"

namespace walnut {
namespace {

using bench::CountFlops;
using bench::NormalTensor;

enum Form { kFloat, kFloatCell, kHybrid, kHybridCell };

Tensor Weights(int64_t units, uint64_t seed) { return NormalTensor(units, units, seed, 1 / std::sqrt(units)); }

template <Form kForm>
void Step(benchmark::State& state) {
  const int64_t batch = state.range(0);
  const int64_t units = state.range(1);
  const Tensor input = NormalTensor(batch, units), wx = Weights(units, 1), wh = Weights(units, 2);
  const std::span x = input.Flat<float>();
  Buffer<float> bias(units, 0.1f), hidden(batch * units, 0), out(batch * units), factors(batch);
  Buffer<int8_t> qwx(units * units), qwh(units * units), qx(batch * units), qh(batch * units);
  const float sx = QuantizeWeights(wx.Flat<float>(), qwx), sh = QuantizeWeights(wh.Flat<float>(), qwh);
  const RnnWeights weights = {wx.Matrix<float>(), {}, wh.Matrix<float>(), bias};
  const Activation tanh = Activation::kTanh;
  const RnnCell cell = kForm == kHybridCell ? RnnCell::Quantized(weights, tanh) : RnnCell(weights, tanh);
  for ([[maybe_unused]] auto _ : state) {
    if (kForm == kFloat) {
      RnnBatchStep(x, wx.Flat<float>(), wh.Flat<float>(), bias, units, units, batch, tanh, hidden, out);
    } else if (kForm == kHybrid) {
      RnnBatchStep(x, qwx, sx, qwh, sh, bias, units, units, batch, tanh, qx, qh, factors, hidden, out);
    } else {
      cell.Step(x, hidden, out);
    }
  }
  CountFlops(state, 2 * batch * units * units);
}

void StepSizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"batch", "units"})->ArgsProduct({{1, 16}, {64, 256, 1024}})->Unit(benchmark::kMicrosecond);
}

BENCHMARK(Step<kFloat>)->Apply(StepSizes);
BENCHMARK(Step<kFloatCell>)->Apply(StepSizes);
BENCHMARK(Step<kHybrid>)->Apply(StepSizes);
BENCHMARK(Step<kHybridCell>)->Apply(StepSizes);

// Forwards and backwards over 256 sequences of 1 to 50 rows.
void Sequences(benchmark::State& state) {
  const RunScope scope({.threads = static_cast<int>(state.range(0))});
  const int64_t units = state.range(1);
  Random random(1);
  std::vector<int64_t> offsets = {0};
  for (int s = 0; s < 256; ++s) offsets.push_back(offsets.back() + 1 + static_cast<int64_t>(random.Below(50)));
  Tensor input = NormalTensor(offsets.back(), units);
  input.set_lod({offsets});
  const std::vector<Argument<Tensor>> inputs = {{"input", input},
                                                {"input_weights", Weights(units, 1)},
                                                {"recurrent_weights", Weights(units, 2)},
                                                {"bias", Tensor(DType::kFloat32, {units})}};
  const Operator forward("RnnSequence", {{"activation", "tanh"}});
  const Operator backward("RnnSequenceGrad", {{"activation", "tanh"}});
  for ([[maybe_unused]] auto _ : state) {
    std::vector<Argument<Tensor>> with_output = inputs;
    with_output.emplace_back("output", forward(inputs).at("output"));
    with_output.emplace_back("output@GRAD", input);
    benchmark::DoNotOptimize(backward(with_output));
  }
  CountFlops(state, 6 * offsets.back() * units * units);
}

BENCHMARK(Sequences)
    ->ArgNames({"threads", "units"})
    ->ArgsProduct({{1, 2}, {64, 256}})
    ->UseRealTime()
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace walnut
