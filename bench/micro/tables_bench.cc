// Lookup tables and the index of ids, on one thread. Keys are random, and finds come in another order than inserts.
#include <benchmark/benchmark.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/hash.h"
#include "tables/string_index.h"
#include "walnut/runtime.h"
#include "walnut/table.h"

namespace walnut {
namespace {

// Key number `pick(i)` for each i below `count`. String keys have 16 bytes or fewer.
template <typename Pick>
Tensor Keys(DType dtype, int64_t count, Pick pick) {
  Tensor keys(dtype, {count});
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t key = Mix(pick(i));
    if (dtype == DType::kString) {
      keys.Flat<std::string>()[i] = "id" + std::to_string(key >> 20);
    } else {
      keys.Flat<int64_t>()[i] = static_cast<int64_t>(key);
    }
  }
  return keys;
}

Tensor DistinctKeys(DType dtype, int64_t count) {
  return Keys(dtype, count, [](int64_t i) { return i; });
}

Tensor DrawnKeys(DType dtype, int64_t count, int64_t among) {
  return Keys(dtype, count, [=](int64_t i) { return Mix(~i) % among; });
}

void Insert(benchmark::State& state, DType dtype) {
  const Tensor keys = DistinctKeys(dtype, state.range(0));
  const Tensor values(DType::kInt64, keys.shape());
  for (auto _ : state) Table::Mutable(dtype, DType::kInt64).Insert(keys, values);
  state.SetItemsProcessed(state.iterations() * keys.size());
}
BENCHMARK_CAPTURE(Insert, int64, DType::kInt64)->Arg(10'000'000)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(Insert, string, DType::kString)->Arg(1'000'000)->Unit(benchmark::kMillisecond);

// The arguments are the number of keys, the percentage of finds that hit, and the floats in a value (0 for an int64).
void Find(benchmark::State& state, DType dtype) {
  const RunScope scope({.threads = 1});
  const int64_t count = state.range(0);
  const Tensor absent = state.range(2) == 0 ? Tensor(DType::kInt64, {}) : Tensor(DType::kFloat32, {state.range(2)});
  Table table = Table::Mutable(dtype, absent.dtype(), absent.shape());
  table.Insert(DistinctKeys(dtype, count), Tensor(absent.dtype(), Concat({count}, absent.shape())));
  const Tensor keys = DrawnKeys(dtype, count, count * 100 / state.range(1));
  for (auto _ : state) benchmark::DoNotOptimize(table.Find(keys, absent).data());
  state.SetItemsProcessed(state.iterations() * count);
}
BENCHMARK_CAPTURE(Find, int64, DType::kInt64)
    ->Args({10'000'000, 100, 0})
    ->Args({10'000'000, 50, 0})
    ->Args({10'000, 100, 0})
    ->Args({1'000'000, 100, 32})
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(Find, string, DType::kString)
    ->Args({1'000'000, 100, 0})
    ->Args({1'000'000, 50, 0})
    ->Unit(benchmark::kMillisecond);

// What the reader of a log does: two million ids, drawn from as many as the argument says.
void IndexIds(benchmark::State& state) {
  const Tensor ids = DrawnKeys(DType::kString, 2'000'000, state.range(0));
  const std::vector<std::string_view> views(ids.Flat<std::string>().begin(), ids.Flat<std::string>().end());
  std::vector<int32_t> rows(views.size());
  for (auto _ : state) tables::StringIndex().Add(views, rows);
  state.SetItemsProcessed(state.iterations() * ids.size());
}
BENCHMARK(IndexIds)->Arg(20'000)->Arg(140'000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace walnut
