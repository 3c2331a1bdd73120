// Half an epoch of the conjugate-gradient solver. It rotates both sides by the eigenvectors of the fixed side's
// Gramian, and improves each row from its previous value. A rotation of both sides changes no score, so nothing is
// rotated back.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "als/eigenbasis.h"
#include "als/objective.h"
#include "core/buffer.h"
#include "core/progress.h"
#include "kernels/conjugate_gradient.h"
#include "kernels/matmul.h"
#include "kernels/sparse_view.h"
#include "walnut/view.h"

namespace walnut::als {

// The size of a whole matrix, of which a sweep may be given a part at a time.
struct SweepSize {
  int64_t fixed_rows = 0;
  int64_t entries = 0;
};

// How many entries TypicalSquares needs.
inline constexpr int64_t kTypicalSamples = 2048;

// The mean square of each factor over these rows of the fixed side: those of an even sample of the entries.
std::vector<float> TypicalSquares(std::span<const int32_t> sample, MatrixView<const float> fixed);

class EigenbasisSweep {
 public:
  // `basis` is that of the fixed side's Gramian.
  EigenbasisSweep(const Eigenbasis& basis, const Objective& objective, SweepSize size);

  // Rotates rows of the fixed side in place, and rounds them into `halves`, whose rows have the PaddedWidth.
  void RotateFixed(MatrixView<float> fixed, MatrixView<kernels::Half> halves) const;

  // The columns of `rows` are rows of `halves`, and `typical` is the TypicalSquares of the rotated side. Returns the
  // loss of the rows afterwards, with their own penalty. Advances `stage` by the entries.
  double Improve(const kernels::SparseView& rows, MatrixView<const kernels::Half> halves, std::vector<float> typical,
                 MatrixView<float> solved, Stage& stage) const;

 private:
  // The result is padded with zeros to a whole number of vectors.
  Matrix<float> Rotated(MatrixView<const float> rows) const;

  Objective objective_;
  SweepSize size_;
  std::vector<float> variances_;
  float unit_;  // Of the halves.
  kernels::PackedMatrix<float> rotation_;
};

// The whole sweep. `halves` is its workspace, with a row for each of `fixed` at least.
double SweepInEigenbasis(const kernels::SparseView& rows, const Objective& objective, MatrixView<const float> gramian,
                         MatrixView<float> fixed, MatrixView<kernels::Half> halves, MatrixView<float> solved,
                         Stage& stage);

}  // namespace walnut::als
