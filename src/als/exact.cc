#include "als/exact.h"

#include <algorithm>
#include <functional>

#include "als/row_blocks.h"
#include "als/singular.h"
#include "core/arithmetic.h"
#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/dot.h"
#include "kernels/symmetric.h"
#include "kernels/wals.h"

namespace walnut::als {
namespace {

// Solves the row's system, for `rhs` if that is given and otherwise for its own. Returns whether it is regular.
bool SolveSystem(const kernels::SparseRow& row, const FixedSide& fixed, const Objective& objective,
                 kernels::SymmetricSystem& system, std::span<const float> rhs = {}) {
  const auto unobserved_weight = static_cast<float>(objective.unobserved_weight);
  const auto ridge = static_cast<float>(objective.Ridge(row.size(), fixed.rows));
  const bool has_too_few_terms = ridge == 0 && (unobserved_weight == 0 ? row.size() : fixed.rows) < system.size();
  return SolveEvenIfSingular(system, has_too_few_terms, [&] {
    system.Reset(fixed.gramian, unobserved_weight, ridge);
    system.AddEntries(row, fixed.factors, unobserved_weight);
    CopyElements(rhs, system.rhs());
  });
}

bool SolveWith(kernels::SymmetricSystem& system, const kernels::SparseRow& row, const FixedSide& fixed,
               const Objective& objective, std::span<float> out) {
  if (row.size() == 0) {
    std::ranges::fill(out, 0.0F);
    return true;
  }
  const bool is_unique = SolveSystem(row, fixed, objective, system);
  CopyElements(system.rhs(), out);
  return is_unique;
}

}  // namespace

Matrix<float> Gramian(MatrixView<const float> factors) {
  constexpr int64_t kMaxParts = 64;
  const int64_t k = factors.cols();
  const int64_t grain = std::max({int64_t{1024}, 8 * k, CeilDiv(factors.rows(), kMaxParts)});
  Matrix<float> parts(CeilDiv(factors.rows(), grain), k * k);
  ParallelFor(factors.rows(), grain, [&](int64_t begin, int64_t end) {
    kernels::Gramian(factors.Rows(begin, end), {parts.Row(begin / grain).data(), k, k});
  });
  Matrix<float> gramian(k, k, 0);
  float* sum = gramian.view().data();
  for (int64_t part = 0; part < parts.rows(); ++part) {
    std::transform(sum, sum + k * k, parts.Row(part).begin(), sum, std::plus());
  }
  return gramian;
}

int64_t SolveRows(const kernels::SparseView& rows, const FixedSide& fixed, const Objective& objective,
                  MatrixView<float> out) {
  return static_cast<int64_t>(SumOverRowBlocks(rows, [&](int64_t begin, int64_t end) {
    kernels::SymmetricSystem system(out.cols());
    double singular = 0;
    for (int64_t i = begin; i < end; ++i)
      singular += SolveWith(system, rows.Row(i), fixed, objective, out.Row(i)) ? 0 : 1;
    return singular;
  }));
}

bool SolveRow(const kernels::SparseRow& row, const FixedSide& fixed, const Objective& objective, std::span<float> out) {
  kernels::SymmetricSystem system(std::ssize(out));
  return SolveWith(system, row, fixed, objective, out);
}

// With A the row's symmetric matrix, u · target = Σ (w0 + w_e) a_e · f_e · A⁻¹ target.
std::vector<float> Contributions(const kernels::SparseRow& row, const FixedSide& fixed, const Objective& objective,
                                 std::span<const float> target) {
  kernels::SymmetricSystem system(std::ssize(target));
  SolveSystem(row, fixed, objective, system, target);
  std::vector<float> contributions(row.size());
  kernels::DotRows(system.rhs(), fixed.factors, row.columns, contributions);
  for (int64_t e = 0; e < row.size(); ++e) {
    contributions[e] *= (static_cast<float>(objective.unobserved_weight) + row.weight(e)) * row.value(e);
  }
  return contributions;
}

}  // namespace walnut::als
