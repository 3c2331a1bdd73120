#include "kernels/packed_layer.h"

#include <algorithm>

#include "core/dispatch.h"
#include "kernels/activation.h"
#include "kernels/bias.h"
#include "kernels/parallel_matmul.h"

namespace walnut::kernels {
namespace {

template <typename T>
void ActivateRows(Activation activation, MatrixView<T> rows) {
  if (activation == Activation::kNone) return;
  if (rows.stride() == rows.cols()) return Activate(activation, std::span(rows.data(), rows.rows() * rows.cols()));
  for (int64_t i = 0; i < rows.rows(); ++i) Activate(activation, rows.Row(i));
}

// Computes `out` in bands, each of which stays in the cache from its bias to its activation. `add(x, band, first_unit)`
// adds a band's product. `depth` is that of a float product that takes as long.
template <typename T, typename Add>
void ApplyInBands(MatrixView<const T> x, int64_t depth, std::span<const T> bias, Activation activation,
                  MatrixView<T> out, const Add& add) {
  constexpr int64_t kBandRows = 96;
  FillInBlocks(GridFor(out.rows(), depth, out.cols()), out, [&](OutputBlock bounds, MatrixView<T> block) {
    for (int64_t top = 0; top < block.rows(); top += kBandRows) {
      const int64_t bottom = std::min(top + kBandRows, block.rows());
      const MatrixView band = block.Rows(top, bottom);
      if (!bias.empty()) FillRows(bias.subspan(bounds.left, band.cols()), band);
      for (int64_t i = 0; bias.empty() && i < band.rows(); ++i) std::ranges::fill(band.Row(i), T{0});
      if (x.cols() > 0) add(x.Rows(bounds.top + top, bounds.top + bottom), band, bounds.left);
      ActivateRows(activation, band);
    }
  });
}

}  // namespace

template <typename T>
void ApplyLayer(MatrixView<const T> x, const PackedMatrix<T>& weights, std::span<const T> bias, Activation activation,
                MatrixView<T> out) {
  ApplyInBands(x, x.cols(), bias, activation, out, [&](MatrixView<const T> rows, MatrixView<T> band, int64_t first) {
    MatMul(rows, weights, band, Write::kAccumulate, first);
  });
}

void ApplyLayer(MatrixView<const float> x, const PackedInt8& weights, std::span<const float> bias,
                Activation activation, MatrixView<float> out) {
  const auto add = [&](MatrixView<const float> rows, MatrixView<float> band, int64_t first_unit) {
    Matrix<int8_t> values(rows.rows(), weights.quads() * kQuad);
    Buffer<float> scales(rows.rows());
    Quantize(rows, {values.view(), scales});
    AddInt8Product({values.view(), scales}, weights, band, first_unit);
  };
  // A quad takes as long as one float multiplication, or as two without an instruction that sums it.
  const bool is_slower = ActiveIsa() == Isa::kAvx2 || ActiveIsa() == Isa::kSse4;
  ApplyInBands(x, weights.quads() * (is_slower ? 2 : 1), bias, activation, out, add);
}

template void ApplyLayer(MatrixView<const float>, const PackedMatrix<float>&, std::span<const float>, Activation,
                         MatrixView<float>);
template void ApplyLayer(MatrixView<const double>, const PackedMatrix<double>&, std::span<const double>, Activation,
                         MatrixView<double>);

}  // namespace walnut::kernels
