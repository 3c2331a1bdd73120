// One sweep, or half an epoch, of the conjugate-gradient solver. It rotates both sides by the eigenvectors of the fixed
// side's Gramian, and improves each row from its previous value. Rotating both sides changes no score, so nothing is
// rotated back.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "als/eigenbasis.h"
#include "als/objective.h"
#include "core/buffer.h"
#include "core/function_ref.h"
#include "core/progress.h"
#include "kernels/conjugate_gradient.h"
#include "kernels/matmul.h"
#include "kernels/sparse_view.h"
#include "walnut/view.h"

namespace walnut::als {

// The size of the whole matrix. A sweep may be given its rows a part at a time.
struct SweepSize {
  int64_t fixed_rows = 0;
  int64_t entries = 0;
};

// The number of entries to sample for TypicalSquares.
inline constexpr int64_t kTypicalSamples = 2048;

// Returns the mean square of each factor over the rows of `fixed` that `sample` lists. The caller lists the rows that
// evenly spaced entries refer to, so a row counts in proportion to its entries.
std::vector<float> TypicalSquares(std::span<const int32_t> sample, MatrixView<const float> fixed);

// What a sweep needs of an ItemPrior. Both members are empty where there is none.
struct SweepPrior {
  MatrixView<float> weights;     // They are rotated with the factors.
  kernels::SparseView features;  // Those of the solved rows. Empty if the sweep solves the other side.
};

class EigenbasisSweep {
 public:
  // `basis` is the eigenbasis of the fixed side's Gramian.
  EigenbasisSweep(const Eigenbasis& basis, const Objective& objective, SweepSize size);

  // Rotates rows of the fixed side in place, and rounds them into `halves`, whose rows have the PaddedWidth.
  void RotateFixed(MatrixView<float> fixed, MatrixView<kernels::Half> halves) const;

  // The same, but rounds them to bytes, whose rows have the ByteWidth.
  void RotateFixed(MatrixView<float> fixed, MatrixView<int8_t> bytes, std::span<float> scales) const;

  // Rotates the weights of a prior in place, which Improve requires.
  void RotateWeights(MatrixView<float> weights) const;

  // Rotates and improves `solved`. The columns of `rows` index `fixed`, and `typical` is the TypicalSquares of the
  // rotated fixed side. Returns the loss of these rows afterwards, including their own penalty. Advances `stage` by
  // their entries.
  double Improve(const kernels::SparseView& rows, const kernels::RoundedFactors& fixed, std::vector<float> typical,
                 MatrixView<float> solved, Stage& stage, const SweepPrior& prior = {}) const;

 private:
  // Returns the rotated rows, padded with zeros to a whole number of SIMD vectors.
  Matrix<float> Rotated(MatrixView<const float> rows) const;

  // Rotates `rows` in place. Each part of the padded result is passed to `use`, with the range of its rows.
  void Rotate(MatrixView<float> rows, FunctionRef<void(MatrixView<const float>, int64_t, int64_t)> use) const;

  Objective objective_;
  SweepSize size_;
  std::vector<float> variances_;
  float unit_;  // The factor that a rounded value of 1 stands for.
  kernels::PackedMatrix<float> rotation_;
};

// Room for the rounded copy of the fixed side. All sweeps of a fit share it, so its pages are faulted in once. A large
// matrix is solved loosely anyway, so it gets bytes, and any other gets halves.
class SweepWorkspace {
 public:
  // `most_rows` is the length of the matrix's longer side.
  SweepWorkspace(const kernels::SparseView& matrix, int64_t most_rows, int64_t factors);

  // Rotates `fixed` in place, and returns its rounded copy, which is valid until the next call of either function.
  kernels::RoundedFactors RotateAndRound(const EigenbasisSweep& sweep, MatrixView<float> fixed);

  // Changes to halves for good, once a sweep's loss is so low that the error of bytes would count.
  void NoteLoss(double loss);

 private:
  int64_t width_;
  double least_loss_for_bytes_ = 0;
  Matrix<kernels::Half> halves_;
  Matrix<int8_t> bytes_;  // This and `scales_` are empty while halves are in use.
  Buffer<float> scales_;
};

// Runs a whole sweep, and returns what Improve does.
double SweepInEigenbasis(const kernels::SparseView& rows, const Objective& objective, MatrixView<const float> gramian,
                         MatrixView<float> fixed, SweepWorkspace& workspace, MatrixView<float> solved, Stage& stage,
                         const SweepPrior& prior = {});

}  // namespace walnut::als
