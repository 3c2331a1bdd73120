// What code that serves both implicit feedback and ratings needs to know about the one that it was given.
#pragma once

#include <cstdint>
#include <memory>
#include <variant>

#include "als/objective.h"
#include "als/ratings.h"
#include "als/row_solver.h"
#include "als/side.h"
#include "core/buffer.h"
#include "core/peers.h"
#include "walnut/view.h"

namespace walnut::als {

using AnyObjective = std::variant<Objective, RatingObjective>;

// Returns the length of a whole row of factors, which for ratings includes the bias and the constant.
int64_t RowWidth(const AnyObjective& objective, int64_t factors);

// Returns the CheckedGramian of the fixed side, or an empty matrix for ratings, which need none.
Matrix<float> GramianIfNeeded(const AnyObjective& objective, MatrixView<const float> fixed,
                              const Peers& peers = kAlone);

// `gramian`, from GramianIfNeeded, and `fixed_rows` describe the whole fixed side. The solver borrows the Gramian.
std::unique_ptr<RowSolver> MakeRowSolver(const AnyObjective& objective, Side solved, int64_t width,
                                         MatrixView<const float> gramian, int64_t fixed_rows);

}  // namespace walnut::als
