#include <utility>

#include "core/parallel.h"
#include "kernels/parallel_matmul.h"
#include "ops/common/definitions.h"
#include "ops/network/network_ops.h"
#include "ops/training/training_ops.h"
#include "walnut/gradient.h"

namespace walnut::ops {
namespace {

bool IsTransposed(const OpContext& ctx, const std::string& operand) { return ctx.Attr<bool>("transpose_" + operand); }

// An operand's shape after any transposition.
struct Matrices {
  Shape batch = Shape::Unknown();
  int64_t rows = kUnknown;
  int64_t cols = kUnknown;
};

Matrices MatricesOf(const ShapeContext& ctx, const std::string& operand) {
  const Shape& shape = ctx.Input(operand);
  if (!shape.has_rank()) return {};
  const int64_t axis = shape.rank() - 2;
  if (axis < 0) throw ctx.Error("expected ", operand, " to be a matrix or a batch of them, got ", shape);
  Matrices matrices = {shape.Slice(0, axis), shape[axis], shape[axis + 1]};
  if (IsTransposed(ctx, operand)) std::swap(matrices.rows, matrices.cols);
  return matrices;
}

Shape MatMulShape(const ShapeContext& ctx) {
  const Matrices a = MatricesOf(ctx, "a");
  const Matrices b = MatricesOf(ctx, "b");
  if (!MayEqual(a.batch, b.batch) || !MayEqual(a.cols, b.rows)) {
    throw ctx.Error("expected a [..., M, K] and b [..., K, N] after any transposition, got ", ctx.Input("a"), " and ",
                    ctx.Input("b"));
  }
  return Concat(Merge(a.batch, b.batch), {a.rows, b.cols});
}

template <typename T>
MatrixView<T> MatrixAt(Tensor& batch, int64_t index) {
  const int64_t rows = batch.shape()[batch.rank() - 2];
  const int64_t cols = batch.shape()[batch.rank() - 1];
  return {batch.Flat<T>().data() + index * rows * cols, rows, cols};
}

template <typename T>
void RunMatMul(KernelContext& ctx) {
  Tensor a = ctx.Input("a");
  Tensor b = ctx.Input("b");
  Tensor& product = ctx.Output("product");
  const bool flip_a = IsTransposed(ctx, "a"), flip_b = IsTransposed(ctx, "b");
  if (!flip_a || a.rank() > 2) InheritLod(a, product);
  if (product.size() == 0) return;
  const int64_t count = product.shape().Slice(0, product.rank() - 2).ElementCount();
  ParallelFor(count, RowGrain((a.size() + b.size()) / count), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      kernels::ParallelMatMul<T>({MatrixAt<T>(a, i), flip_a}, {MatrixAt<T>(b, i), flip_b}, MatrixAt<T>(product, i));
    }
  });
}

// For C = A B, dA = dC Bᵀ and dB = Aᵀ dC. An operand that is stored transposed gets the transpose of that.
void MatMulGradient(GradientBuilder& g) {
  const auto multiply = [&](Value left, bool flip_left, Value right, bool flip_right) -> Value {
    return g.graph().Apply("MatMul", {{"a", left}, {"b", right}},
                           {{"transpose_a", flip_left}, {"transpose_b", flip_right}});
  };
  const Value a = g.Input("a"), b = g.Input("b"), dc = g.OutputGradient("product");
  const bool flip_a = IsTransposed(g, "a"), flip_b = IsTransposed(g, "b");
  if (g.Wants("a")) g.Accumulate("a", flip_a ? multiply(b, flip_b, dc, true) : multiply(dc, false, b, !flip_b));
  if (g.Wants("b")) g.Accumulate("b", flip_b ? multiply(dc, true, a, flip_a) : multiply(a, !flip_a, dc, false));
}

}  // namespace

OpDef MatMulOp() {
  return {.name = "MatMul",
          .doc = "Multiplies two matrices, or two batches of them pair by pair.",
          .inputs = {{"a", "[..., M, K]."}, {"b", "[..., K, N], with the same leading sizes."}},
          .outputs = {{"product", "[..., M, N]. It keeps the LoD of `a` if that keeps its first axis."}},
          .attrs = {{"transpose_a", "`a` is [..., K, M].", AttrType::kBool, false},
                    {"transpose_b", "`b` is [..., N, K].", AttrType::kBool, false}},
          .shape = MatMulShape,
          .kernels = {{kFloat, RunMatMul<float>}, {DType::kFloat64, RunMatMul<double>}},
          .gradient = MatMulGradient};
}

}  // namespace walnut::ops
