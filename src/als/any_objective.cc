#include "als/any_objective.h"

#include "als/exact.h"

namespace walnut::als {

int64_t RowWidth(const AnyObjective& objective, int64_t factors) {
  return std::holds_alternative<RatingObjective>(objective) ? factors + 2 : factors;
}

Matrix<float> GramianIfNeeded(const AnyObjective& objective, MatrixView<const float> fixed, const Peers& peers) {
  return std::holds_alternative<RatingObjective>(objective) ? Matrix<float>() : CheckedGramian(fixed, peers);
}

std::unique_ptr<RowSolver> MakeRowSolver(const AnyObjective& objective, Side solved, int64_t width,
                                         MatrixView<const float> gramian, int64_t fixed_rows) {
  if (const auto* ratings = std::get_if<RatingObjective>(&objective)) {
    return std::make_unique<RatingSolver>(*ratings, solved, width);
  }
  return std::make_unique<ImplicitSolver>(std::get<Objective>(objective), gramian, fixed_rows);
}

}  // namespace walnut::als
