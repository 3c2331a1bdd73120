#include "kernels/packed_layer.h"

#include <algorithm>

#include "core/dispatch.h"
#include "kernels/activation.h"
#include "kernels/bias.h"
#include "kernels/packed_term.h"
#include "kernels/parallel_matmul.h"

namespace walnut::kernels {
namespace {

template <typename T>
void ActivateRows(Activation activation, MatrixView<T> rows) {
  if (activation == Activation::kNone) return;
  if (rows.stride() == rows.cols()) return Activate(activation, std::span(rows.data(), rows.rows() * rows.cols()));
  for (int64_t i = 0; i < rows.rows(); ++i) Activate(activation, rows.Row(i));
}

// Sets every row to the bias, or to zero if that is empty.
template <typename T>
void StartFromBias(std::span<const T> bias, MatrixView<T> band) {
  if (!bias.empty()) return FillRows(bias, band);
  for (int64_t i = 0; i < band.rows(); ++i) std::ranges::fill(band.Row(i), T{0});
}

// Computes `out` in bands of `band_rows`, each of which stays in the cache from its bias to its activation.
// `sum(x, bias, band, first_unit)` sets a band to its bias plus its product.
template <typename T, typename Sum>
void ApplyInBands(MatrixView<const T> x, Grid grid, int64_t band_rows, std::span<const T> bias, Activation activation,
                  MatrixView<T> out, const Sum& sum) {
  FillInBlocks(grid, out, [&](OutputBlock bounds, MatrixView<T> block) {
    const std::span<const T> block_bias = bias.empty() ? bias : bias.subspan(bounds.left, block.cols());
    for (int64_t top = 0; top < block.rows(); top += band_rows) {
      const int64_t bottom = std::min(top + band_rows, block.rows());
      const MatrixView band = block.Rows(top, bottom);
      if (x.cols() > 0) {
        sum(x.Rows(bounds.top + top, bounds.top + bottom), block_bias, band, bounds.left);
      } else {
        StartFromBias(block_bias, band);
      }
      ActivateRows(activation, band);
    }
  });
}

// Blocks that lie side by side each quantise the same rows. So if every thread can keep all the weights in its cache,
// the output is cut into whole rows.
Grid Int8Grid(int64_t rows, int64_t quads, int64_t units) {
  constexpr int64_t kLeastRows = 24;
  constexpr int64_t kMostBytes = 256 << 10;
  // A quad takes as long as one float multiplication, or as two without an instruction that sums it.
  const bool is_slower = ActiveIsa() == Isa::kAvx2 || ActiveIsa() == Isa::kSse4;
  const Grid grid = GridFor(rows, quads * (is_slower ? 2 : 1), units);
  const int64_t blocks = grid.down * grid.across;
  return rows >= blocks * kLeastRows && quads * kQuad * units <= kMostBytes ? Grid{.down = blocks} : grid;
}

}  // namespace

template <typename T>
void ApplyLayer(MatrixView<const T> x, const PackedMatrix<T>& weights, std::span<const T> bias, Activation activation,
                MatrixView<T> out) {
  const auto sum = [&](const MatrixView<const T>& rows, std::span<const T> band_bias, const MatrixView<T>& band,
                       int64_t first_unit) {
    StartFromBias(band_bias, band);
    MatMul(rows, weights, band, Write::kAccumulate, first_unit);
  };
  constexpr int64_t kBandRows = 96;
  ApplyInBands(x, GridFor(out.rows(), x.cols(), out.cols()), kBandRows, bias, activation, out, sum);
}

void ApplyLayer(MatrixView<const float> x, const PackedInt8& weights, std::span<const float> bias,
                Activation activation, MatrixView<float> out) {
  const auto sum = [&](const MatrixView<const float>& rows, std::span<const float> band_bias,
                       const MatrixView<float>& band, int64_t first_unit) {
    const PackedTerm<PackedInt8> term(rows, weights);
    if (!band_bias.empty()) return AddInt8ProductToBias(term.rows(), weights, band_bias, band, first_unit);
    StartFromBias(band_bias, band);
    term.AddTo(band, first_unit);
  };
  ApplyInBands(x, Int8Grid(out.rows(), weights.quads(), out.cols()), PackedTerm<PackedInt8>::MostRows(weights), bias,
               activation, out, sum);
}

template void ApplyLayer(MatrixView<const float>, const PackedMatrix<float>&, std::span<const float>, Activation,
                         MatrixView<float>);
template void ApplyLayer(MatrixView<const double>, const PackedMatrix<double>&, std::span<const double>, Activation,
                         MatrixView<double>);

}  // namespace walnut::kernels
