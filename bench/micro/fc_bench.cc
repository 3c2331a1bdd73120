// fc and fc_grad as operators, on a square layer and one thread, with Walnut's kernel and with oneDNN's.
#include <benchmark/benchmark.h>

#include <vector>

#include "normal_matrix.h"
#include "ops/fc/onednn.h"
#include "walnut/operator.h"
#include "walnut/runtime.h"

namespace walnut {
namespace {

using bench::NormalTensor;

void Layer(benchmark::State& state, bool is_gradient) {
  const bool use_onednn = state.range(0) != 0;
  if (use_onednn && !ops::HasOneDnn()) return state.SkipWithError("built without oneDNN");
  const RunScope scope({.threads = 1});
  const int64_t batch = state.range(1);
  const int64_t width = state.range(2);
  std::vector<Argument<Tensor>> inputs = {
      {"Input", NormalTensor(batch, width)}, {"W", NormalTensor(width, width)}, {"Bias", NormalTensor(1, width)}};
  if (is_gradient) inputs.emplace_back("Out@GRAD", NormalTensor(batch, width));
  const Operator layer(is_gradient ? "fc_grad" : "fc", {{"use_mkldnn", use_onednn}});
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(layer(inputs));
  bench::CountFlops(state, (is_gradient ? 2 : 1) * batch * width * width);
}

void Sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"onednn", "batch", "width"})->ArgsProduct({{0, 1}, {1, 16, 128, 1024}, {128, 1024}});
  benchmark->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(Layer, fc, false)->Apply(Sizes);
BENCHMARK_CAPTURE(Layer, fc_grad, true)->Apply(Sizes);

}  // namespace
}  // namespace walnut
