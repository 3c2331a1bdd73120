#include <limits>

#include "core/counting_sort.h"
#include "core/parallel.h"
#include "kernels/wals.h"
#include "ops/wals/wals_ops.h"

namespace walnut::ops {
namespace {

// About how many entries are worth a task of their own.
constexpr int64_t kEntryGrain = 1 << 15;

int64_t BlockSize(const ShapeContext& ctx) {
  ctx.Expect("input_block_size", {});
  const Tensor* known = ctx.Known("input_block_size");
  if (known == nullptr) return kUnknown;
  const int64_t size = known->Item<int64_t>();
  if (size < 0) throw ctx.Error("expected input_block_size to be 0 or more, got ", size);
  return size;
}

void CheckWeightMode(const ShapeContext& ctx, int64_t n, int64_t m, int64_t nnz) {
  const Shape by_factor = ctx.Expect("factor_weights", {kUnknown});
  const Shape by_row = ctx.Expect("input_weights", {kUnknown});
  const Shape by_entry = ctx.Expect("entry_weights", {kUnknown});
  const bool product =
      MayEqual(by_entry[0], 0) && MayEqual(by_factor[0], m) && (by_row[0] == kUnknown || by_row[0] >= n);
  const bool per_entry = MayEqual(by_entry[0], nnz) && MayEqual(by_factor[0], 0) && MayEqual(by_row[0], 0);
  if (!product && !per_entry) {
    throw ctx.Error("expected either factor_weights ", Shape{m}, " and input_weights of at least ", Shape{n},
                    ", or entry_weights ", Shape{nnz}, ", with the rest empty; got factor_weights ", by_factor,
                    ", input_weights ", by_row, " and entry_weights ", by_entry);
  }
}

OutputShapes PartialShapes(const ShapeContext& ctx) {
  const Shape factors = ctx.Expect("factors", {kUnknown, kUnknown});
  const Shape indices = ctx.Expect("input_indices", {kUnknown, 2});
  const int64_t nnz = ctx.Expect("input_values", {indices[0]})[0];
  ctx.Expect("unobserved_weights", {});
  ctx.Expect("input_is_transpose", {});
  const int64_t n = BlockSize(ctx);
  const int64_t k = factors[1];
  CheckWeightMode(ctx, n, factors[0], nnz);
  return {Shape{n, k, k}, Shape{n, k}};
}

// The observed entries, whichever way they are laid out and weighted.
class Entries {
 public:
  // Checks every one of them.
  explicit Entries(const KernelContext& ctx)
      : indices_(ctx.InputMatrix<int64_t>("input_indices")),
        row_axis_(ctx.InputScalar<bool>("input_is_transpose") ? 1 : 0),
        rows_(ctx.InputScalar<int64_t>("input_block_size")),
        columns_(ctx.Input("factors").shape()[0]),
        by_row_(ctx.InputFlat<float>("input_weights")),
        by_factor_(ctx.InputFlat<float>("factor_weights")),
        by_entry_(ctx.InputFlat<float>("entry_weights")) {
    ParallelFor(size(), kEntryGrain, [&](int64_t begin, int64_t end) {
      for (int64_t e = begin; e < end; ++e) {
        if (!IsValid(e)) throw FirstFault(ctx);
      }
    });
  }

  int64_t size() const { return indices_.rows(); }
  int64_t Row(int64_t e) const { return indices_(e, row_axis_); }
  int64_t Column(int64_t e) const { return indices_(e, 1 - row_axis_); }
  float Weight(int64_t e) const { return by_entry_.empty() ? by_row_[Row(e)] * by_factor_[Column(e)] : by_entry_[e]; }

 private:
  bool IsInside(int64_t e) const { return IsIndex(Row(e), rows_) && IsIndex(Column(e), columns_); }
  bool IsValid(int64_t e) const { return IsInside(e) && Weight(e) >= 0; }

  // The same error, whichever thread met a fault first.
  Error FirstFault(const KernelContext& ctx) const {
    int64_t e = 0;
    while (IsValid(e)) ++e;
    if (IsInside(e)) return ctx.Error("expected the weight of entry ", e, " to be 0 or more, got ", Weight(e));
    return StrayPair(ctx, "input_indices", e, row_axis_ == 0 ? Shape{rows_, columns_} : Shape{columns_, rows_});
  }

  MatrixView<const int64_t> indices_;
  int row_axis_;
  int64_t rows_;
  int64_t columns_;
  std::span<const float> by_row_;
  std::span<const float> by_factor_;
  std::span<const float> by_entry_;
};

// The entries grouped by row, in their order.
class EntriesByRow {
 public:
  EntriesByRow(KernelContext& ctx, const Entries& entries, int64_t rows)
      : offsets_(ctx.Scratch(DType::kInt64, {rows + 1})),
        columns_(ctx.Scratch(DType::kInt32, {entries.size()})),
        weights_(ctx.Scratch(DType::kFloat32, {entries.size()})),
        values_(ctx.Scratch(DType::kFloat32, {entries.size()})) {
    const std::span given_values = ctx.InputFlat<float>("input_values");
    const std::span offsets = offsets_.Flat<int64_t>();
    const std::span columns = columns_.Flat<int32_t>();
    const std::span weights = weights_.Flat<float>();
    const std::span values = values_.Flat<float>();
    const auto row_of = [&](int64_t e) { return entries.Row(e); };
    CountingSort(entries.size(), offsets, row_of, [&](int64_t e, int64_t slot) {
      columns[slot] = static_cast<int32_t>(entries.Column(e));
      weights[slot] = entries.Weight(e);
      values[slot] = given_values[e];
    });
    view_ = {offsets, columns, weights, values};
  }

  const kernels::SparseView& view() const { return view_; }

 private:
  Tensor offsets_;
  Tensor columns_;
  Tensor weights_;
  Tensor values_;
  kernels::SparseView view_;
};

void RunPartial(KernelContext& ctx) {
  const Entries entries(ctx);
  const MatrixView factors = ctx.InputMatrix<float>("factors");
  const MatrixView lhs = ctx.OutputMatrix<float>("partial_lhs");
  const MatrixView rhs = ctx.OutputMatrix<float>("partial_rhs");
  if (rhs.empty()) return;
  if (factors.rows() > std::numeric_limits<int32_t>::max()) {
    throw ctx.Error("expected factors to have fewer than 2^31 rows, got ", factors.rows());
  }
  const EntriesByRow rows(ctx, entries, rhs.rows());
  kernels::PartialLhsAndRhs(rows.view(), factors, ctx.InputScalar<float>("unobserved_weights"), lhs, rhs);
}

}  // namespace

OpDef PartialLhsAndRhsOp() {
  constexpr DType kFloat = DType::kFloat32;
  return {.name = "WALSComputePartialLhsAndRhs",
          .doc =
              "Sums the observed entries' share of each row's WALS system. Entry e lies in row i and column j, and "
              "weighs `w_e = r_i c_j` or else `entry_weights[e]`, which must be 0 or more. Entries may come in any "
              "order, and repeat. With F the factors, the row's solution u satisfies "
              "`(w0 FᵀF + λI + partial_lhs[i]) u = partial_rhs[i]`.",
          .inputs = {{"factors", "The side held fixed, [m, k]. Row j is `f_j`.", kFloat},
                     {"factor_weights", "`c_j`, [m]; or [0] with entry weights.", kFloat},
                     {"unobserved_weights", "`w0`, a scalar.", kFloat},
                     {"input_weights", "`r_i`, [n] or longer; or [0] with entry weights.", kFloat},
                     {"input_indices", "Each entry's (i, j), [nnz, 2].", DType::kInt64},
                     {"input_values", "`a_e`, [nnz].", kFloat},
                     {"entry_weights", "`w_e`, [nnz]; or [0] with the other two weights.", kFloat},
                     {"input_block_size", "n, a scalar: the number of rows being solved.", DType::kInt64},
                     {"input_is_transpose", "A scalar: whether the indices are (j, i).", DType::kBool}},
          .outputs = {{"partial_lhs", "`Σ w_e f_j f_jᵀ`, [n, k, k], exactly symmetric.", kFloat},
                      {"partial_rhs", "`Σ (w0 + w_e) a_e f_j`, [n, k].", kFloat}},
          .shape = PartialShapes,
          .kernels = {{kFloat, RunPartial}}};
}

}  // namespace walnut::ops
