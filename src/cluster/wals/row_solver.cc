#include "cluster/wals/row_solver.h"

#include <vector>

#include "als/exact.h"
#include "als/loss.h"
#include "als/singular.h"
#include "core/copy.h"
#include "models/kinds/alternating.h"
#include "models/kinds/ratings/rating_solver.h"

namespace walnut::cluster {
namespace {

using kernels::SymmetricSystem;

class ImplicitRows final : public RowSolver {
 public:
  ImplicitRows(const Settings& settings, MatrixView<const float> gramian, int64_t fixed_rows)
      : objective_(models::ObjectiveOf(settings)), gramian_(gramian), fixed_rows_(fixed_rows) {}

  void Solve(const kernels::SparseView& rows, MatrixView<const float> fixed, MatrixView<float> out) const override {
    als::SolveRows(rows, {fixed, gramian_, fixed_rows_}, objective_, out);
  }

  int64_t unknowns() const override { return gramian_.cols(); }

  void Begin(int64_t entries, SymmetricSystem& system) const override {
    system.Reset(gramian_, unobserved_weight(), static_cast<float>(objective_.Ridge(entries, fixed_rows_)));
  }

  void AddEntries(const kernels::SparseRow& row, MatrixView<const float> fixed,
                  SymmetricSystem& system) const override {
    system.AddEntries(row, fixed, unobserved_weight());
  }

  void Finish(SymmetricSystem& system, std::span<float> out) const override {
    als::SolveEvenIfSingular(system);
    CopyElements(system.rhs(), out);
  }

  double Penalty(std::span<const int64_t> offsets, MatrixView<const float> factors) const override {
    return als::Penalty(offsets, factors, objective_, fixed_rows_);
  }

  double UnobservedError(MatrixView<const float> factors) const override {
    return objective_.unobserved_weight * als::SquaredScores(als::Gramian(factors).view(), gramian_);
  }

 private:
  float unobserved_weight() const { return static_cast<float>(objective_.unobserved_weight); }

  als::Objective objective_;
  MatrixView<const float> gramian_;
  int64_t fixed_rows_;
};

class RatedRows final : public RowSolver {
 public:
  RatedRows(const models::ModelData& model, models::Side side) : model_(model), side_(side) {}

  void Solve(const kernels::SparseView& rows, MatrixView<const float> fixed, MatrixView<float> out) const override {
    Against(fixed).Solve(rows, out);
  }

  int64_t unknowns() const override { return AgainstNone().unknowns(); }
  void Begin(int64_t entries, SymmetricSystem& system) const override { AgainstNone().Begin(entries, system); }

  void AddEntries(const kernels::SparseRow& row, MatrixView<const float> fixed,
                  SymmetricSystem& system) const override {
    std::vector<float> residuals;
    Against(fixed).AddEntries(row, residuals, system);
  }

  void Finish(SymmetricSystem& system, std::span<float> out) const override { AgainstNone().Finish(system, out); }

  double Penalty(std::span<const int64_t> offsets, MatrixView<const float> factors) const override {
    return AgainstNone().Penalty(offsets, factors);
  }

  double UnobservedError(MatrixView<const float>) const override { return 0; }

 private:
  models::RatingSolver Against(MatrixView<const float> fixed) const { return {model_, side_, fixed}; }
  models::RatingSolver AgainstNone() const {
    return Against({nullptr, 0, models::RatingsKind().Width(model_.settings())});
  }

  const models::ModelData& model_;
  models::Side side_;
};

}  // namespace

std::unique_ptr<RowSolver> MakeRowSolver(const models::ModelData& model, models::Side side,
                                         MatrixView<const float> gramian, int64_t fixed_rows) {
  if (model.settings().feedback == Feedback::kExplicit) return std::make_unique<RatedRows>(model, side);
  return std::make_unique<ImplicitRows>(model.settings(), gramian, fixed_rows);
}

}  // namespace walnut::cluster
