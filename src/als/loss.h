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

// In parallel, without forming the dense product. The coordinates in `observed` must be distinct.
Loss ComputeLoss(const kernels::SparseView& observed, MatrixView<const float> row_factors,
                 MatrixView<const float> column_factors, const Objective& objective);

// What the observed cells cost, beyond what they would if they were not observed.
double ObservedError(const kernels::SparseView& observed, MatrixView<const float> row_factors,
                     MatrixView<const float> column_factors, double unobserved_weight);

// The sum of the squared scores of all cells: trace(UᵀU VᵀV).
double SquaredScores(MatrixView<const float> row_gramian, MatrixView<const float> column_gramian);

// One side's part of Loss::penalty, given the ridge of each of its rows, or the offsets of their entries.
double Penalty(MatrixView<const float> factors, FunctionRef<double(int64_t)> ridge);
double Penalty(std::span<const int64_t> offsets, MatrixView<const float> factors, const Objective& objective,
               int64_t other_side_rows);

}  // namespace walnut::als
