// The WALS operators, ref_by_trainer_id, and what a call or a node costs beyond its kernel.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <vector>

#include "core/random.h"
#include "walnut/training.h"

namespace walnut {
namespace {

constexpr int64_t kColumns = 20'000;

Tensor Uniform(const Shape& shape) {
  Tensor tensor(DType::kFloat32, shape);
  Random random(1);
  std::ranges::generate(tensor.Flat<float>(), [&] { return random.Uniform(); });
  return tensor;
}

// In order of rows, as a SparseTensor has them.
Tensor Indices(int64_t rows, int64_t entries_per_row) {
  Tensor indices(DType::kInt64, {rows * entries_per_row, 2});
  const MatrixView pairs = indices.Matrix<int64_t>();
  Random random(2);
  for (int64_t e = 0; e < pairs.rows(); ++e) {
    pairs(e, 0) = e / entries_per_row;
    pairs(e, 1) = random.Below(kColumns);
  }
  return indices;
}

// Through an Operator, which allocates its outputs, or else a graph, which keeps them from run to run.
void Time(benchmark::State& state, bool in_graph, const char* type, const std::vector<Argument<Tensor>>& inputs) {
  const Operator alone(type);
  Graph graph;
  std::vector<Argument<Value>> constants;
  constants.reserve(inputs.size());
  for (const auto& [name, items] : inputs) constants.emplace_back(name, graph.Constant(items[0]));
  const Node node = graph.Apply(type, constants);
  for (auto _ : state) in_graph ? graph.Run({}, {}, {node}).clear() : alone(inputs).clear();
}

// The arguments are the factors, the entries in a row, and whether it runs in a graph.
void PartialLhsAndRhs(benchmark::State& state) {
  constexpr int64_t kRows = 4096;
  const int64_t nnz = kRows * state.range(1);
  Time(state, state.range(2) == 1, "WALSComputePartialLhsAndRhs",
       {{"factors", Uniform({kColumns, state.range(0)})},
        {"factor_weights", Uniform({kColumns})},
        {"unobserved_weights", Tensor::Scalar(0.1F)},
        {"input_weights", Uniform({kRows})},
        {"input_indices", Indices(kRows, state.range(1))},
        {"input_values", Uniform({nnz})},
        {"entry_weights", Tensor()},
        {"input_block_size", Tensor::Scalar(kRows)},
        {"input_is_transpose", Tensor::Scalar(false)}});
  state.SetItemsProcessed(state.iterations() * nnz);
}
BENCHMARK(PartialLhsAndRhs)->ArgsProduct({{64, 128}, {10, 100}, {0, 1}})->UseRealTime()->Unit(benchmark::kMillisecond);

// The arguments are the factors, and whether `b` is transposed.
void MaskedMatmul(benchmark::State& state) {
  constexpr int64_t kRows = 20'000, kEntriesPerRow = 100;
  const int64_t k = state.range(0);
  const bool transposed = state.range(1) == 1;
  Time(state, /*in_graph=*/false, "MaskedMatmul",
       {{"a", Uniform({kRows, k})},
        {"b", Uniform(transposed ? Shape{kColumns, k} : Shape{k, kColumns})},
        {"mask_indices", Indices(kRows, kEntriesPerRow)},
        {"transpose_a", Tensor::Scalar(false)},
        {"transpose_b", Tensor::Scalar(transposed)}});
  state.SetItemsProcessed(state.iterations() * kRows * kEntriesPerRow);
}
BENCHMARK(MaskedMatmul)->ArgsProduct({{64, 128}, {0, 1}})->UseRealTime()->Unit(benchmark::kMillisecond);

// The argument is the size of a snapshot, on which the time must not depend.
void RefByTrainerId(benchmark::State& state) {
  const Operator ref("ref_by_trainer_id");
  const std::vector<Argument<Tensor>> inputs = {{"X", std::vector(3, Uniform({state.range(0)}))},
                                                {"TrainerId", Tensor::Vector<int64_t>({1})}};
  for (auto _ : state) benchmark::DoNotOptimize(ref(inputs));
}
BENCHMARK(RefByTrainerId)->Arg(1)->Arg(1 << 22);

// A chain of as many additions of one number as the argument says.
void RunNodes(benchmark::State& state) {
  Graph graph;
  const Value x = graph.Input("x", DType::kFloat32, {kUnknown});
  std::vector<Value> last = {x};
  for (int64_t node = 0; node < state.range(0); ++node) last[0] = last[0] + x;
  const std::vector<Feed> feeds = {{x, Uniform({1})}};
  for (auto _ : state) benchmark::DoNotOptimize(graph.Run(feeds, last));
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(RunNodes)->Arg(1)->Arg(100);

}  // namespace
}  // namespace walnut
