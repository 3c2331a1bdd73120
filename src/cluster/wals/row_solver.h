// The exact solution of one side's rows, under implicit or explicit feedback.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "kernels/sparse_view.h"
#include "kernels/symmetric.h"
#include "models/model_data.h"
#include "walnut/view.h"

namespace walnut::cluster {

// `fixed` is always some rows of the other side: those that the entries' columns index.
class RowSolver {
 public:
  virtual ~RowSolver() = default;

  virtual void Solve(const kernels::SparseView& rows, MatrixView<const float> fixed, MatrixView<float> out) const = 0;

  // The same in steps, for a row whose entries lie on many ranks. The systems of the parts add up, and one of them is
  // begun with the row's count of entries.
  virtual int64_t unknowns() const = 0;
  virtual void Begin(int64_t entries, kernels::SymmetricSystem& system) const = 0;
  virtual void AddEntries(const kernels::SparseRow& row, MatrixView<const float> fixed,
                          kernels::SymmetricSystem& system) const = 0;
  virtual void Finish(kernels::SymmetricSystem& system, std::span<float> out) const = 0;

  // With als::ObservedError, these are the rows' part of the loss. `offsets` are those of the rows' entries.
  virtual double Penalty(std::span<const int64_t> offsets, MatrixView<const float> factors) const = 0;
  virtual double UnobservedError(MatrixView<const float> factors) const = 0;
};

// `gramian` and `fixed_rows` are of the whole other side; ratings need neither. Borrows the model and the Gramian.
std::unique_ptr<RowSolver> MakeRowSolver(const models::ModelData& model, models::Side side,
                                         MatrixView<const float> gramian, int64_t fixed_rows);

}  // namespace walnut::cluster
