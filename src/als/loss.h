#pragma once

#include <cstdint>
#include <span>

#include "als/objective.h"
#include "core/function_ref.h"
#include "kernels/sparse_view.h"
#include "walnut/view.h"

namespace walnut::als {

struct Loss {
  double error = 0;    // Σ over all cells of weight · (value − score)², with the value 0 where unobserved.
  double penalty = 0;  // Σ over the rows of both sides of ridge · |factors|².

  double total() const { return error + penalty; }
};

// Computes the loss in parallel, without forming the dense product. No cell may occur twice in `observed`.
Loss ComputeLoss(const kernels::SparseView& observed, MatrixView<const float> row_factors,
                 MatrixView<const float> column_factors, const Objective& objective);

// Returns the error of the observed cells, less the error that they would have if they were unobserved.
double ObservedError(const kernels::SparseView& observed, MatrixView<const float> row_factors,
                     MatrixView<const float> column_factors, double unobserved_weight);

// Returns the sum of the squared scores of all cells, which is trace(UᵀU VᵀV).
double SquaredScores(MatrixView<const float> row_gramian, MatrixView<const float> column_gramian);

// These return one side's part of Loss::penalty. The first takes each row's ridge. The second derives the ridge from
// the row's number of entries, which `offsets` gives.
double Penalty(MatrixView<const float> factors, FunctionRef<double(int64_t)> ridge);
double Penalty(std::span<const int64_t> offsets, MatrixView<const float> factors, const Objective& objective,
               int64_t other_side_rows);

}  // namespace walnut::als
