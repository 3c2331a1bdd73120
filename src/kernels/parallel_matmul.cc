#include "kernels/parallel_matmul.h"

#include <algorithm>

#include "core/buffer.h"
#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/bias.h"

namespace walnut::kernels {
namespace {

// Blocks start at multiples of these, so that they hold whole register tiles.
constexpr int64_t kRowStep = 6;
constexpr int64_t kColStep = 64;

// No block is cut shorter than this, so it has few rows only if the whole has, and sums as the whole would.
constexpr int64_t kLeastRows = kFewRows + 2 * kRowStep;

// An output with fewer columns is narrow: blocks that lie side by side in it share many of their pages.
constexpr int64_t kNarrow = 2048;

// Where part `index` of `parts` starts.
int64_t Cut(int64_t size, int64_t index, int64_t parts, int64_t step) {
  return index == parts ? size : (size * index / parts + step / 2) / step * step;
}

// How many tasks of a few microseconds the product would fill. Any shorter, and handing one over costs what it saves.
int64_t TasksWorthMaking(int64_t m, int64_t k, int64_t n) {
  constexpr double kMultiplicationsPerTask = 1 << 18;
  static constexpr int64_t kThinnest = 2;  // A thinner product waits for the cache, and takes as long as this one.
  const auto side = [](int64_t size) { return static_cast<double>(size == 0 ? 0 : std::max(size, kThinnest)); };
  return static_cast<int64_t>(side(m) * side(k) * side(n) / kMultiplicationsPerTask);
}

// A short product gives each thread one block, which it will find in its own cache the next time. A longer one gives it
// a few, so that a thread that runs slowly holds up no other.
int64_t ChooseTasks(int64_t worth_making) {
  const int64_t threads = ThreadCount();
  return threads == 1 ? 1 : std::min(worth_making, std::clamp(worth_making / 8, threads, 4 * threads));
}

// Blocks are as square as they can be, because each reads its own rows of `a` and columns of `b`. But the hardware
// prefetches to the end of a page, so threads that write side by side in one take each other's cache lines: a narrow
// output is cut into whole rows, if it has enough for every thread.
Grid ChooseGrid(int64_t m, int64_t n, int64_t tasks) {
  constexpr int64_t kRowsWorthPacking = 128;
  const int64_t threads = ThreadCount();
  if (const int64_t bands = std::min(tasks, m / kRowsWorthPacking); n < kNarrow && bands >= threads) {
    return {.down = bands / threads * threads};
  }
  Grid grid;
  while (2 * grid.down * grid.across <= tasks) {
    const int64_t height = m / grid.down;
    const int64_t width = n / grid.across;
    if (height >= 2 * kLeastRows && (height >= width || width < 2 * kColStep)) {
      grid.down *= 2;
    } else if (width >= 2 * kColStep) {
      grid.across *= 2;
    } else {
      break;
    }
  }
  return grid;
}

// A small output has too few blocks to share, so a deep sum is cut instead. The cuts show in the rounding, and
// therefore follow from the sizes alone.
int64_t DepthParts(int64_t m, int64_t k, int64_t n) {
  constexpr int64_t kSmallOutput = int64_t{128} * 128;
  constexpr int64_t kLeastDepth = 512;
  constexpr int64_t kMostParts = 32;
  if (m * n > kSmallOutput || k < 2 * std::max(m, n)) return 1;
  return std::min({TasksWorthMaking(m, k, n), k / kLeastDepth, kMostParts});
}

// Writes the bias, if there is one, and says how a product should follow it.
template <typename T>
Write StartFrom(std::span<const T> bias, MatrixView<T> out) {
  if (bias.empty()) return Write::kOverwrite;
  FillRows(bias, out);
  return Write::kAccumulate;
}

template <typename T>
void SumDepthParts(int64_t parts, Operand<T> a, Operand<T> b, MatrixView<T> out, std::span<const T> bias) {
  const int64_t n = out.cols();
  Matrix<T> products(parts, out.rows() * n);
  ParallelFor(parts, 1, [&](int64_t part, int64_t) {
    const int64_t p = Cut(a.cols(), part, parts, kLine<T>);
    const int64_t p_end = Cut(a.cols(), part + 1, parts, kLine<T>);
    MatMul(a.Cols(p, p_end), b.Rows(p, p_end), MatrixView(products.Row(part).data(), out.rows(), n));
  });
  const Matrix<T> ones(1, parts, 1);
  const Write write = StartFrom(bias, out);
  for (int64_t i = 0; i < out.rows(); ++i) {
    MatMul(ones.view(), products.view().Cols(i * n, (i + 1) * n), out.Rows(i, i + 1), write);
  }
}

}  // namespace

Grid GridFor(int64_t m, int64_t k, int64_t n) { return ChooseGrid(m, n, ChooseTasks(TasksWorthMaking(m, k, n))); }

template <typename T>
void FillInBlocks(Grid grid, MatrixView<T> out,
                  std::type_identity_t<FunctionRef<void(OutputBlock, MatrixView<T>)>> fill) {
  constexpr int64_t kMostScratch = 1 << 15;
  const int64_t m = out.rows(), n = out.cols();
  if (out.empty()) return;
  ParallelFor(grid.down * grid.across, 1, [&](int64_t task, int64_t) {
    const int64_t i = task % grid.down, j = task / grid.down;
    const OutputBlock bounds = {Cut(m, i, grid.down, kRowStep), Cut(m, i + 1, grid.down, kRowStep),
                                Cut(n, j, grid.across, kColStep), Cut(n, j + 1, grid.across, kColStep)};
    const MatrixView<T> block = out.Rows(bounds.top, bounds.bottom).Cols(bounds.left, bounds.right);
    if (grid.across == 1 || n >= kNarrow || block.rows() * block.cols() > kMostScratch) return fill(bounds, block);
    // A product passes over its output several times, and each pass would take cache lines from the blocks beside it.
    Matrix<T> scratch(block.rows(), block.cols());
    fill(bounds, scratch.view());
    for (int64_t row = 0; row < block.rows(); ++row) CopyElements(scratch.Row(row), block.Row(row));
  });
}

template <typename T>
void MultiplyInBlocks(SerialProduct<T> multiply, Grid grid, Operand<T> a, Operand<T> b, MatrixView<T> out,
                      std::span<const T> bias) {
  FillInBlocks(grid, out, [&](OutputBlock bounds, MatrixView<T> block) {
    const auto [i, i_end, j, j_end] = bounds;
    const Write write = StartFrom(bias.empty() ? bias : bias.subspan(j, j_end - j), block);
    multiply(a.Rows(i, i_end), b.Cols(j, j_end), block, write);
  });
}

template <typename T>
void ParallelMatMul(std::type_identity_t<Operand<T>> a, std::type_identity_t<Operand<T>> b, MatrixView<T> out,
                    std::type_identity_t<std::span<const T>> bias) {
  const int64_t m = out.rows(), k = a.cols(), n = out.cols();
  if (const int64_t parts = DepthParts(m, k, n); parts > 1) return SumDepthParts(parts, a, b, out, bias);
  Grid grid = GridFor(m, k, n);
  // Each band packs all of `b`, and a transpose needs more rows to repay that.
  if (b.transposed() && grid.across == 1) {
    constexpr int64_t kRowsWorthTransposing = 512;
    const int64_t threads = ThreadCount();
    grid.down = std::min(grid.down, std::max<int64_t>(m / kRowsWorthTransposing / threads, 1) * threads);
  }
  MultiplyInBlocks<T>(MatMul<T>, grid, a, b, out, bias);
}

template <typename T>
void SumRows(MatrixView<const T> rows, std::span<T> sum) {
  if (sum.empty()) return;
  const Matrix<T> ones(1, rows.rows(), 1);
  ParallelMatMul(ones.view(), rows, MatrixView(sum.data(), 1, std::ssize(sum)));
}

template void FillInBlocks<float>(Grid, MatrixView<float>, FunctionRef<void(OutputBlock, MatrixView<float>)>);
template void FillInBlocks<double>(Grid, MatrixView<double>, FunctionRef<void(OutputBlock, MatrixView<double>)>);
template void MultiplyInBlocks(SerialProduct<float>, Grid, Operand<float>, Operand<float>, MatrixView<float>,
                               std::span<const float>);
template void ParallelMatMul<float>(Operand<float>, Operand<float>, MatrixView<float>, std::span<const float>);
template void ParallelMatMul<double>(Operand<double>, Operand<double>, MatrixView<double>, std::span<const double>);
template void SumRows(MatrixView<const float>, std::span<float>);
template void SumRows(MatrixView<const double>, std::span<double>);

}  // namespace walnut::kernels
