#include "als/row_solver.h"

#include <algorithm>

#include "als/exact.h"
#include "als/loss.h"
#include "als/row_blocks.h"
#include "core/copy.h"
#include "kernels/dot.h"
#include "kernels/rowwise.h"

namespace walnut::als {
namespace {

// Solves the system that set_up() builds, and returns whether it is regular.
//
// A singular system gets a slight ridge, which gives nearly its minimum-norm solution. Dropping the dependent unknowns
// would also solve it. But the rest is often so ill-conditioned that a real direction is dropped too, and later sweeps
// never regain the lost rank.
template <typename SetUp>
bool SolveEvenIfSingular(kernels::SymmetricSystem& system, bool known_singular, const SetUp& set_up) {
  constexpr float kRidge = 1e-5F;  // A share of the largest diagonal element, well above float32's rounding error.
  if (!known_singular) {
    set_up();
    if (system.Solve()) return true;
  }
  set_up();
  float largest = 0;
  for (int64_t i = 0; i < system.size(); ++i) largest = std::max(largest, system.lhs()(i, i));
  for (int64_t i = 0; i < system.size(); ++i) system.lhs()(i, i) += kRidge * largest;
  system.Solve();
  return false;
}

}  // namespace

RowSolver::RowSolver(const Objective& objective, MatrixView<const float> gramian, int64_t fixed_rows,
                     int64_t first_unknown, int64_t unknowns)
    : objective_(objective),
      gramian_(gramian),
      fixed_rows_(fixed_rows),
      first_unknown_(first_unknown),
      unknowns_(unknowns) {}

// Returns the columns of the fixed side that multiply the unknowns.
MatrixView<const float> RowSolver::Inputs(MatrixView<const float> fixed) const {
  return fixed.Cols(first_unknown_, first_unknown_ + unknowns_);
}

void RowSolver::Begin(int64_t entries, kernels::SymmetricSystem& system) const {
  system.Reset(gramian_, static_cast<float>(objective_.unobserved_weight),
               static_cast<float>(objective_.Ridge(entries, fixed_rows_)));
}

void RowSolver::AddEntries(const kernels::SparseRow& row, MatrixView<const float> fixed,
                           kernels::SymmetricSystem& system) const {
  std::vector<float> storage;
  system.AddEntries(ValuesToFit(row, fixed, storage), Inputs(fixed), static_cast<float>(objective_.unobserved_weight));
}

void RowSolver::Finish(kernels::SymmetricSystem& system, std::span<float> out) const {
  const kernels::SymmetricSystem given = system;
  SolveEvenIfSingular(system, false, [&] { system = given; });
  WriteRow(system.rhs(), out);
}

// Leaves the solution in system.rhs(), and returns whether it is unique. `rhs`, if given, replaces the row's own.
bool RowSolver::SolveSystem(const kernels::SparseRow& to_fit, MatrixView<const float> fixed,
                            kernels::SymmetricSystem& system, std::span<const float> mean,
                            std::span<const float> rhs) const {
  return SolveEvenIfSingular(system, IsUnderdetermined(to_fit.size()), [&] {
    Begin(to_fit.size(), system);
    system.AddEntries(to_fit, Inputs(fixed), static_cast<float>(objective_.unobserved_weight));
    if (!mean.empty()) {
      const auto ridge = static_cast<float>(objective_.Ridge(to_fit.size(), fixed_rows_));
      kernels::Combine(1, system.rhs(), ridge, mean, system.rhs());
    }
    CopyElements(rhs, system.rhs());
  });
}

int64_t RowSolver::SolveAndCountSingular(const kernels::SparseView& rows, MatrixView<const float> fixed,
                                         MatrixView<float> out, MatrixView<const float> means) const {
  const auto solve = [&](int64_t begin, int64_t end) {
    kernels::SymmetricSystem system(unknowns_);
    std::vector<float> storage;
    double singular = 0;
    for (int64_t i = begin; i < end; ++i) {
      const kernels::SparseRow row = rows.Row(i);
      const std::span<const float> mean = means.rows() > 0 ? means.Row(i) : std::span<const float>();
      if (row.size() == 0) {
        std::ranges::fill(system.rhs(), 0.0F);
      } else if (!SolveSystem(ValuesToFit(row, fixed, storage), fixed, system, mean)) {
        ++singular;
      }
      WriteRow(system.rhs(), out.Row(i));
    }
    return singular;
  };
  return static_cast<int64_t>(rows.rows() == 1 ? solve(0, 1) : SumOverRowBlocks(rows, solve));
}

// The row's solution is u = A⁻¹ Σ (w0 + w_e) a_e v. Since A is symmetric, u · target = Σ (w0 + w_e) a_e v · A⁻¹ target,
// so one solve gives every entry's part.
std::vector<float> RowSolver::Contributions(const kernels::SparseRow& row, MatrixView<const float> fixed,
                                            std::span<const float> target) const {
  kernels::SymmetricSystem system(unknowns_);
  std::vector<float> storage;
  const kernels::SparseRow to_fit = ValuesToFit(row, fixed, storage);
  SolveSystem(to_fit, fixed, system, /*mean=*/{}, target.subspan(first_unknown_, unknowns_));
  return ContributionsGiven(system.rhs(), to_fit, Inputs(fixed), static_cast<float>(objective_.unobserved_weight));
}

std::vector<float> ContributionsGiven(std::span<const float> x, const kernels::SparseRow& row,
                                      MatrixView<const float> inputs, float unobserved_weight) {
  std::vector<float> contributions(row.size());
  kernels::DotRows(x, inputs, row.columns, contributions);
  for (int64_t e = 0; e < row.size(); ++e) contributions[e] *= (unobserved_weight + row.weight(e)) * row.value(e);
  return contributions;
}

double RowSolver::ObservedError(const kernels::SparseView& rows, MatrixView<const float> solved,
                                MatrixView<const float> fixed) const {
  return als::ObservedError(rows, solved, fixed, objective_.unobserved_weight);
}

double ImplicitSolver::UnobservedError(MatrixView<const float> solved) const {
  return objective().unobserved_weight * SquaredScores(Gramian(solved).view(), gramian());
}

double ImplicitSolver::Penalty(std::span<const int64_t> offsets, MatrixView<const float> solved) const {
  return als::Penalty(offsets, solved, objective(), fixed_rows());
}

kernels::SparseRow ImplicitSolver::ValuesToFit(const kernels::SparseRow& row, MatrixView<const float>,
                                               std::vector<float>&) const {
  return row;
}

bool ImplicitSolver::IsUnderdetermined(int64_t entries) const {
  const int64_t terms = static_cast<float>(objective().unobserved_weight) == 0 ? entries : fixed_rows();
  return terms < unknowns() && static_cast<float>(objective().Ridge(entries, fixed_rows())) == 0;
}

void ImplicitSolver::WriteRow(std::span<const float> solution, std::span<float> out) const {
  CopyElements(solution, out);
}

}  // namespace walnut::als
