// The exact least-squares solution of one side's rows while the other side is fixed. Training, fold-in and
// explanations all use it, in one process and on a cluster.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "als/objective.h"
#include "kernels/sparse_view.h"
#include "kernels/symmetric.h"
#include "walnut/view.h"

namespace walnut::als {

// Builds and solves the system that objective.h states for a row.
//
// In every method, `fixed` holds the factors that the entries' columns index: the whole fixed side, or only those of
// its rows that the entries touch. A solver is immutable, so threads may share it, and making one allocates nothing.
class RowSolver {
 public:
  virtual ~RowSolver() = default;

  // Sets out[i] to the factors of row i. Several rows are solved in parallel, and one row on the calling thread. The
  // unknowns of a row without entries become zero. A singular system gets one of its many solutions, a finite one.
  // If `means` is given, [rows, unknowns], the ridge pulls row i towards means[i] and not towards zero.
  void Solve(const kernels::SparseView& rows, MatrixView<const float> fixed, MatrixView<float> out,
             MatrixView<const float> means = {}) const {
    SolveAndCountSingular(rows, fixed, out, means);
  }

  // Does the same, and returns how many of the rows with entries had a singular system.
  int64_t SolveAndCountSingular(const kernels::SparseView& rows, MatrixView<const float> fixed, MatrixView<float> out,
                                MatrixView<const float> means = {}) const;

  // Returns what each entry of a user's `row` adds to their score for an item. `target` is the item's whole row of
  // factors. The parts sum to the score; for ratings, to the score less the mean and the item's bias.
  std::vector<float> Contributions(const kernels::SparseRow& row, MatrixView<const float> fixed,
                                   std::span<const float> target) const;

  // These steps solve a row whose entries lie on many processes. Each process adds its entries to a system of size
  // unknowns(), on which exactly one of them has called Begin with the row's total number of entries. Finish solves
  // the sum of those systems.
  int64_t unknowns() const { return unknowns_; }
  virtual void Begin(int64_t entries, kernels::SymmetricSystem& system) const;
  void AddEntries(const kernels::SparseRow& row, MatrixView<const float> fixed, kernels::SymmetricSystem& system) const;
  void Finish(kernels::SymmetricSystem& system, std::span<float> out) const;

  // These three sum to the part of the loss that belongs to the rows whose factors are `solved`. `offsets` delimit
  // the rows' entries.
  double ObservedError(const kernels::SparseView& rows, MatrixView<const float> solved,
                       MatrixView<const float> fixed) const;
  virtual double UnobservedError(MatrixView<const float> solved) const = 0;
  virtual double Penalty(std::span<const int64_t> offsets, MatrixView<const float> solved) const = 0;

 protected:
  // The unknowns of a row are its factors in the columns [first_unknown, first_unknown + unknowns).
  RowSolver(const Objective& objective, MatrixView<const float> gramian, int64_t fixed_rows, int64_t first_unknown,
            int64_t unknowns);

  const Objective& objective() const { return objective_; }
  MatrixView<const float> gramian() const { return gramian_; }
  int64_t fixed_rows() const { return fixed_rows_; }
  int64_t first_unknown() const { return first_unknown_; }

 private:
  // Returns `row` with the values that the unknowns must fit. The result may point into `storage`.
  virtual kernels::SparseRow ValuesToFit(const kernels::SparseRow& row, MatrixView<const float> fixed,
                                         std::vector<float>& storage) const = 0;

  // Returns whether a row with this many entries has too few terms for its system to be regular. The Cholesky
  // factorization cannot be trusted to notice, because rounding can leave such a system with positive pivots.
  virtual bool IsUnderdetermined(int64_t entries) const = 0;

  // Turns the solution of a row's system into its whole row of factors.
  virtual void WriteRow(std::span<const float> solution, std::span<float> out) const = 0;

  MatrixView<const float> Inputs(MatrixView<const float> fixed) const;
  bool SolveSystem(const kernels::SparseRow& to_fit, MatrixView<const float> fixed, kernels::SymmetricSystem& system,
                   std::span<const float> mean, std::span<const float> rhs = {}) const;

  Objective objective_;
  MatrixView<const float> gramian_;
  int64_t fixed_rows_;
  int64_t first_unknown_;
  int64_t unknowns_;
};

// The solver for implicit feedback, in which every factor of a row is unknown.
class ImplicitSolver final : public RowSolver {
 public:
  // `gramian`, [k, k], and `fixed_rows` describe the whole fixed side. Borrows the Gramian.
  ImplicitSolver(const Objective& objective, MatrixView<const float> gramian, int64_t fixed_rows)
      : RowSolver(objective, gramian, fixed_rows, 0, gramian.cols()) {}

  double UnobservedError(MatrixView<const float> solved) const override;
  double Penalty(std::span<const int64_t> offsets, MatrixView<const float> solved) const override;

 private:
  kernels::SparseRow ValuesToFit(const kernels::SparseRow& row, MatrixView<const float> fixed,
                                 std::vector<float>& storage) const override;
  bool IsUnderdetermined(int64_t entries) const override;
  void WriteRow(std::span<const float> solution, std::span<float> out) const override;
};

// The last step of RowSolver::Contributions, for a caller that has solved A x = target itself, where A is the row's
// matrix. Entry e, whose vector is v = inputs[row.columns[e]], contributes (w0 + w_e) a_e (v · x).
std::vector<float> ContributionsGiven(std::span<const float> x, const kernels::SparseRow& row,
                                      MatrixView<const float> inputs, float unobserved_weight);

}  // namespace walnut::als
