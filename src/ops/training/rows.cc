// Operators on chosen rows of a table: embeddings, and their row-sparse gradients.

#include <algorithm>
#include <functional>

#include "core/copy.h"
#include "core/parallel.h"
#include "ops/training/training_ops.h"
#include "walnut/training.h"

namespace walnut::ops {
namespace {

template <typename T>
void AddTo(std::span<T> sum, std::span<const T> term) {
  std::ranges::transform(sum, term, sum.begin(), std::plus());
}

template <typename T>
void RunGather(KernelContext& ctx) {
  const std::span rows = CheckedRows(ctx, "table");
  const MatrixView table = ctx.InputMatrix<T>("table");
  const MatrixView values = ctx.OutputMatrix<T>("values");
  ParallelFor(values.rows(), RowGrain(values.cols()), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) CopyElements(table.Row(rows[i]), values.Row(i));
  });
}

OpDef GatherOp() {
  return {
      .name = "Gather",
      .doc = "Copies chosen rows of a table, such as embeddings. The table's gradient is row-sparse.",
      .inputs = {{"table", "[m, ...]."}, {"rows", "[n], each from 0 to m - 1.", DType::kInt64}},
      .outputs = {{.name = "values", .doc = "`table[rows]`, [n, ...].", .lod_from = "rows"}},
      .shape = [](const ShapeContext& ctx) { return PickedShape(ctx, "table"); },
      .kernels = {{DType::kFloat32, RunGather<float>}, {DType::kFloat64, RunGather<double>}},
      .gradient = [](GradientBuilder& g) { g.AccumulateRows("table", g.Input("rows"), g.OutputGradient("values")); }};
}

Shape ScatterShape(const ShapeContext& ctx) {
  ctx.Expect("values", PickedShape(ctx, "base"));
  return ctx.Input("base");
}

template <typename T>
void RunScatterAdd(KernelContext& ctx) {
  const std::span rows = CheckedRows(ctx, "base");
  const MatrixView values = ctx.InputMatrix<T>("values");
  CopyElements(ctx.InputFlat<T>("base"), ctx.OutputFlat<T>("sum"));
  const MatrixView sum = ctx.OutputMatrix<T>("sum");
  for (int64_t i = 0; i < values.rows(); ++i) AddTo(sum.Row(rows[i]), values.Row(i));
}

void ScatterGradient(GradientBuilder& g) {
  const Value dsum = g.OutputGradient("sum");
  g.Accumulate("base", dsum);
  if (g.Wants("values")) g.Accumulate("values", Gather(dsum, g.Input("rows")));
}

OpDef ScatterAddOp() {
  return {.name = "ScatterAdd",
          .doc = "Adds values to chosen rows of a copy of a table. It makes a row-sparse gradient dense.",
          .inputs = {{"base", "[m, ...]."},
                     {"rows", "[n], each from 0 to m - 1. They may repeat.", DType::kInt64},
                     {"values", "[n, ...]."}},
          .outputs = {{.name = "sum", .doc = "[m, ...].", .lod_from = "base"}},
          .shape = ScatterShape,
          .kernels = {{DType::kFloat32, RunScatterAdd<float>}, {DType::kFloat64, RunScatterAdd<double>}},
          .gradient = ScatterGradient};
}

template <typename T>
void RunMergeRows(KernelContext& ctx) {
  using Term = std::pair<int64_t, const T*>;
  std::vector<Term> terms;
  for (int64_t part = 0; part < ctx.Count("rows"); ++part) {
    const std::span rows = ctx.Input("rows", part).Flat<int64_t>();
    const MatrixView values = ctx.Input("values", part).Matrix<T>();
    for (int64_t i = 0; i < values.rows(); ++i) terms.emplace_back(rows[i], values.Row(i).data());
  }
  std::ranges::stable_sort(terms, {}, &Term::first);  // Stable, so that the order of a row's sum is that of the input.

  std::vector<size_t> starts;
  for (size_t i = 0; i < terms.size(); ++i) {
    if (i == 0 || terms[i].first != terms[i - 1].first) starts.push_back(i);
  }
  const int64_t count = std::ssize(starts);
  starts.push_back(terms.size());

  const std::span rows = ctx.Output("distinct_rows", {count}).Flat<int64_t>();
  const MatrixView sums = ctx.Output("sums", Concat({count}, ctx.Input("values").shape().Slice(1))).Matrix<T>();
  ParallelFor(count, RowGrain(sums.cols()), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const std::span sum = sums.Row(i);
      rows[i] = terms[starts[i]].first;
      std::ranges::fill(sum, 0);
      for (size_t term = starts[i]; term < starts[i + 1]; ++term) AddTo(sum, {terms[term].second, sum.size()});
    }
  });
}

OpDef MergeRowsOp() {
  return {.name = "MergeRows",
          .doc = "Sums row-sparse gradients into one in which no row repeats.",
          .inputs = {{"rows", "For each gradient, [n].", DType::kInt64, Arity::kList},
                     {"values", "For each gradient, [n, ...].", {}, Arity::kList}},
          .outputs = {{"distinct_rows", "[d], ascending.", DType::kInt64}, {"sums", "[d, ...]."}},
          .shape = [](const ShapeContext& ctx) { return OutputShapes{Shape{kUnknown}, MergedShape(ctx, "rows")}; },
          .kernels = {{DType::kFloat32, RunMergeRows<float>}, {DType::kFloat64, RunMergeRows<double>}}};
}

}  // namespace

Shape PickedShape(const ShapeContext& ctx, std::string_view table) {
  if (ctx.Input(table).rank() == 0) throw ctx.Error("expected ", table, " to have rows, got a scalar");
  return Concat(ctx.Expect("rows", {kUnknown}), ctx.Input(table).Slice(1));
}

Shape MergedShape(const ShapeContext& ctx, std::string_view input) {
  if (ctx.Count(input) != ctx.Count("values")) {
    throw ctx.Error("expected as many tensors in ", input, " as in values, got ", ctx.Count(input), " and ",
                    ctx.Count("values"));
  }
  Shape row = Shape::Unknown();
  for (int64_t part = 0; part < ctx.Count(input); ++part) {
    const Shape& rows = ctx.Input(input, part);
    const Shape& values = ctx.Input("values", part);
    if (!rows.MayHaveRank(1) || values.rank() == 0 || !MayEqual(rows[0], values[0]) ||
        !MayEqual(row, values.Slice(1))) {
      throw ctx.Error("expected ", input, " [n] and values [n, ...] with rows like those before, got ", rows, " and ",
                      values);
    }
    row = Merge(row, values.Slice(1));
  }
  return Concat({kUnknown}, row);
}

std::span<const int64_t> CheckedRows(const KernelContext& ctx, std::string_view table, std::string_view input) {
  const std::span rows = ctx.InputFlat<int64_t>(input);
  const int64_t count = ctx.Input(table).shape()[0];
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] < 0 || rows[i] >= count) {
      throw ctx.Error("expected ", input, "[", i, "] to be one of the ", count, " rows of ", table, ", got ", rows[i]);
    }
  }
  return rows;
}

std::span<const int64_t> AscendingRows(const KernelContext& ctx, std::string_view table, std::string_view input) {
  const std::span rows = CheckedRows(ctx, table, input);
  if (const auto fall = std::ranges::adjacent_find(rows, std::greater_equal()); fall != rows.end()) {
    throw ctx.Error("expected strictly ascending ", input, ", got ", fall[0], " before ", fall[1]);
  }
  return rows;
}

std::vector<OpDef> RowOps() { return {GatherOp(), ScatterAddOp(), MergeRowsOp()}; }

}  // namespace walnut::ops
