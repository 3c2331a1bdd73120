#include <algorithm>
#include <limits>

#include "core/counting_sort.h"
#include "core/parallel.h"
#include "kernels/dot.h"
#include "kernels/sparse_product.h"
#include "kernels/transpose.h"
#include "ops/wals/wals_ops.h"
#include "walnut/gradient.h"

namespace walnut::ops {
namespace {

// About how many elements are worth a task of their own.
constexpr int64_t kGrain = int64_t{1} << 17;

// The size that an operand shares with the other. Untransposed, that is its axis `inner_axis`.
int64_t InnerSize(const ShapeContext& ctx, std::string_view operand, std::string_view flag, int inner_axis) {
  const Shape shape = ctx.Expect(operand, {kUnknown, kUnknown});
  ctx.Expect(flag, {});
  const Tensor* transposed = ctx.Known(flag);
  return transposed == nullptr ? kUnknown : shape[transposed->Item<bool>() ? 1 - inner_axis : inner_axis];
}

Shape ProductShape(const ShapeContext& ctx) {
  const int64_t of_a = InnerSize(ctx, "a", "transpose_a", 1);
  const int64_t of_b = InnerSize(ctx, "b", "transpose_b", 0);
  if (!MayEqual(of_a, of_b)) {
    throw ctx.Error("expected equal inner sizes, got ", of_a, " from a ", ctx.Input("a"), " and ", of_b, " from b ",
                    ctx.Input("b"));
  }
  return {ctx.Expect("mask_indices", {kUnknown, 2})[0]};
}

// The vectors that one column of the mask picks from: an operand's rows, or its columns.
struct MaskedOperand {
  int64_t count() const { return matrix.shape()[in_columns ? 1 : 0]; }

  // Whether copying all the columns would cost more than O(nnz·d).
  bool IsCopiedByEntry(int64_t nnz) const { return in_columns && count() > nnz; }

  Tensor matrix;
  bool in_columns;
};

// Copies the columns `pick(0)` to `pick(count - 1)` into rows, a cache line's worth at a time.
template <typename Pick>
Tensor ColumnsAsRows(KernelContext& ctx, MatrixView<const float> matrix, int64_t count, const Pick& pick) {
  constexpr int64_t kStrip = 16;
  Tensor copy = ctx.Scratch(DType::kFloat32, {count, matrix.rows()});
  const MatrixView rows = copy.Matrix<float>();
  ParallelFor(count, (kGrain / kStrip / (matrix.rows() + 1) + 1) * kStrip, [&](int64_t begin, int64_t end) {
    for (int64_t strip = begin; strip < end; strip += kStrip) {
      for (int64_t t = 0; t < matrix.rows(); ++t) {
        for (int64_t i = strip; i < std::min(strip + kStrip, end); ++i) rows(i, t) = matrix(t, pick(i));
      }
    }
  });
  return copy;
}

// The operand's vectors as rows, which the kernel needs. Where each entry gets a copy of its own, it is renumbered in a
// copy of the mask.
Tensor AsRows(KernelContext& ctx, const MaskedOperand& operand, Tensor& mask, int axis) {
  if (!operand.in_columns) return operand.matrix;
  const MatrixView matrix = operand.matrix.Matrix<float>();
  const int64_t nnz = mask.shape()[0];
  if (!operand.IsCopiedByEntry(nnz)) return ColumnsAsRows(ctx, matrix, operand.count(), [](int64_t i) { return i; });
  mask = mask.Clone();
  const MatrixView pairs = mask.Matrix<int64_t>();
  Tensor rows = ColumnsAsRows(ctx, matrix, nnz, [&](int64_t e) { return pairs(e, axis); });
  for (int64_t e = 0; e < nnz; ++e) pairs(e, axis) = e;
  return rows;
}

// Checks the entries [begin, end). The error names the mask's first stray entry, whichever thread meets one.
void CheckMask(const KernelContext& ctx, int64_t rows, int64_t columns, int64_t begin, int64_t end) {
  const MatrixView pairs = ctx.InputMatrix<int64_t>("mask_indices");
  const auto is_inside = [&](int64_t e) { return IsIndex(pairs(e, 0), rows) && IsIndex(pairs(e, 1), columns); };
  while (begin < end && is_inside(begin)) ++begin;
  if (begin == end) return;
  int64_t first = 0;
  while (is_inside(first)) ++first;
  throw StrayPair(ctx, "mask_indices", first, {rows, columns});
}

std::pair<MaskedOperand, MaskedOperand> MaskedOperands(const KernelContext& ctx) {
  return {{ctx.Input("a"), ctx.InputScalar<bool>("transpose_a")},
          {ctx.Input("b"), !ctx.InputScalar<bool>("transpose_b")}};
}

void RunMaskedMatmul(KernelContext& ctx) {
  const std::pair operands = MaskedOperands(ctx);
  const MaskedOperand& left = operands.first;
  const MaskedOperand& right = operands.second;
  const std::span out = ctx.OutputFlat<float>("prod_values");
  const int64_t nnz = std::ssize(out);

  // The mask is checked a block at a time, as it comes into cache, unless the copies need it first.
  const bool check_first = left.IsCopiedByEntry(nnz) || right.IsCopiedByEntry(nnz);
  if (check_first) CheckMask(ctx, left.count(), right.count(), 0, nnz);
  Tensor mask = ctx.Input("mask_indices");
  const Tensor a = AsRows(ctx, left, mask, 0);
  const Tensor b = AsRows(ctx, right, mask, 1);
  ParallelFor(nnz, kGrain / std::max<int64_t>(a.shape()[1], 16) + 1, [&](int64_t begin, int64_t end) {
    if (!check_first) CheckMask(ctx, left.count(), right.count(), begin, end);
    kernels::MaskedProduct(a.Matrix<float>(), b.Matrix<float>(), mask.Matrix<int64_t>().Rows(begin, end),
                           out.subspan(begin, end - begin));
  });
}

// Writes the gradient of the operand that the mask's column `axis` picks from. Each of its vectors gets the sum of its
// partners' vectors, each times its entry's gradient, which is the product of a sparse and a dense matrix.
void WriteMaskedGradient(KernelContext& ctx, const MaskedOperand& own, const MaskedOperand& other, int axis,
                         MatrixView<float> gradient) {
  if (gradient.empty()) return;
  Tensor mask = ctx.Input("mask_indices");
  const Tensor partners = AsRows(ctx, other, mask, 1 - axis);
  if (partners.shape()[0] > std::numeric_limits<int32_t>::max()) {
    throw ctx.Error("expected fewer than 2^31 vectors in an operand, got ", partners.shape()[0]);
  }
  const MatrixView pairs = mask.Matrix<int64_t>();
  const std::span slopes = ctx.InputFlat<float>("prod_values@GRAD");
  Buffer<int64_t> offsets(own.count() + 1);
  Buffer<int32_t> columns(slopes.size());
  Buffer<float> values(slopes.size());
  const auto place = [&](int64_t e, int64_t slot) {
    columns[slot] = static_cast<int32_t>(pairs(e, 1 - axis));
    values[slot] = slopes[e];
  };
  CountingSort(pairs.rows(), offsets, [&](int64_t e) { return pairs(e, axis); }, place);

  const kernels::SparseView entries = {.offsets = offsets, .columns = columns, .values = values};
  Matrix<float> transposed(own.in_columns ? own.count() : 0, gradient.rows());
  const MatrixView rows = own.in_columns ? transposed.view() : gradient;
  const int64_t grain = kGrain / rows.cols() / (pairs.rows() / rows.rows() + 1) + 1;
  ParallelFor(rows.rows(), grain, [&](int64_t begin, int64_t end) {
    kernels::SparseProduct(entries.Rows(begin, end), partners.Matrix<float>(), rows.Rows(begin, end));
    if (own.in_columns) kernels::Transpose<float>(rows.Rows(begin, end), gradient.Cols(begin, end));
  });
}

void RunMaskedMatmulGrad(KernelContext& ctx) {
  const auto [left, right] = MaskedOperands(ctx);
  CheckMask(ctx, left.count(), right.count(), 0, ctx.Input("mask_indices").shape()[0]);
  if (ctx.Wants("a@GRAD")) WriteMaskedGradient(ctx, left, right, 0, ctx.OutputMatrix<float>("a@GRAD"));
  if (ctx.Wants("b@GRAD")) WriteMaskedGradient(ctx, right, left, 1, ctx.OutputMatrix<float>("b@GRAD"));
}

OutputShapes MaskedGradientShapes(const ShapeContext& ctx) {
  ctx.Expect("prod_values@GRAD", ProductShape(ctx));
  return {ctx.Input("a"), ctx.Input("b")};
}

void MaskedMatmulGradient(GradientBuilder& g) {
  std::vector<Argument<Value>> inputs = g.Inputs();
  inputs.emplace_back("prod_values@GRAD", g.OutputGradient("prod_values"));
  const Node gradients = g.graph().Apply("MaskedMatmulGrad", inputs);
  for (const std::string input : {"a", "b"}) g.Accumulate(input, gradients[input + "@GRAD"]);
}

}  // namespace

OpDef MaskedMatmulOp() {
  return {.name = "MaskedMatmul",
          .doc =
              "Computes chosen entries of a matrix product. With A [p, d] and B [d, q] the operands after any "
              "transposition, it costs O(nnz·d), and is fastest when only `b` is transposed.",
          .inputs = {{"a", "A, or its transpose.", DType::kFloat32},
                     {"b", "B, or its transpose.", DType::kFloat32},
                     {"mask_indices", "Each entry's (i, j), [nnz, 2], in any order. They may repeat.", DType::kInt64},
                     {"transpose_a", "A scalar.", DType::kBool},
                     {"transpose_b", "A scalar.", DType::kBool}},
          .outputs = {{"prod_values", "`Σ_t A[i,t] B[t,j]` for each entry, [nnz].", DType::kFloat32}},
          .shape = ProductShape,
          .kernels = {{DType::kFloat32, RunMaskedMatmul}},
          .gradient = MaskedMatmulGradient};
}

OpDef MaskedMatmulGradOp() {
  std::vector<InputDef> inputs = MaskedMatmulOp().inputs;
  inputs.push_back({"prod_values@GRAD", "[nnz].", DType::kFloat32});
  return {.name = "MaskedMatmulGrad",
          .doc = "The gradients of `MaskedMatmul`. Like it, they never form the whole product.",
          .inputs = inputs,
          .outputs = {{"a@GRAD", "In the shape of `a`.", DType::kFloat32, /*optional=*/true},
                      {"b@GRAD", "In the shape of `b`.", DType::kFloat32, /*optional=*/true}},
          .shape = MaskedGradientShapes,
          .kernels = {{DType::kFloat32, RunMaskedMatmulGrad}}};
}

}  // namespace walnut::ops
