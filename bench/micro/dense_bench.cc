// The matrix product and the top-K search, on one thread.
#include <benchmark/benchmark.h>

#include "core/buffer.h"
#include "kernels/matmul.h"
#include "kernels/top_k.h"
#include "normal_matrix.h"
#include "walnut/runtime.h"

namespace walnut::kernels {
namespace {

using bench::CountFlops;
using bench::NormalMatrix;

enum Form { kPlain, kLeftTransposed, kRightTransposed, kPacked };

template <Form kForm>
void Product(benchmark::State& state) {
  const int64_t m = state.range(0);
  const int64_t k = state.range(1);
  const int64_t n = state.range(2);
  const Matrix<float> a = kForm == kLeftTransposed ? NormalMatrix(k, m) : NormalMatrix(m, k);
  const Matrix<float> b = kForm == kRightTransposed ? NormalMatrix(n, k) : NormalMatrix(k, n);
  const Operand<float> left(a.view(), kForm == kLeftTransposed);
  const Operand<float> right(b.view(), kForm == kRightTransposed);
  const PackedMatrix<float> packed(right);
  Matrix<float> out(m, n);
  for ([[maybe_unused]] auto _ : state) {
    kForm == kPacked ? MatMul(left, packed, out.view()) : MatMul(left, right, out.view());
  }
  CountFlops(state, m * k * n);
}

void ProductSizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"m", "k", "n"})->Unit(benchmark::kMicrosecond);
  for (const int64_t m : {1, 16, 64, 1024}) benchmark->Args({m, 128, 128})->Args({m, 1024, 1024});
  benchmark->Args({64, 4096, 64});
}

BENCHMARK(Product<kPlain>)->Apply(ProductSizes);
BENCHMARK(Product<kLeftTransposed>)->Apply(ProductSizes);
BENCHMARK(Product<kRightTransposed>)->Apply(ProductSizes);
BENCHMARK(Product<kPacked>)->Apply(ProductSizes);

void Search(benchmark::State& state) {
  const RunScope scope({.threads = 1});
  const Matrix<float> queries = NormalMatrix(state.range(0), state.range(2), 1);
  const Matrix<float> items = NormalMatrix(state.range(1), state.range(2), 2);
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(TopK(queries.view(), {.items = items.view()}, state.range(3)));
  }
  CountFlops(state, queries.rows() * items.rows() * items.cols());
}

BENCHMARK(Search)
    ->ArgNames({"queries", "items", "factors", "count"})
    ->Unit(benchmark::kMicrosecond)
    ->ArgsProduct({{1, 8, 512}, {20'000}, {64, 128}, {10}})
    ->Args({512, 20'000, 64, 100})
    ->Args({1, 500'000, 64, 10})
    ->Args({128, 500'000, 64, 10});

}  // namespace
}  // namespace walnut::kernels
