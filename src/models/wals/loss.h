#pragma once

#include <cstdint>

#include "core/function_ref.h"
#include "kernels/sparse_view.h"
#include "models/wals/objective.h"
#include "walnut/view.h"

namespace walnut::wals {

struct Loss {
  double error = 0;    // Σ over all cells of weight · (value − score)², with the value 0 where unobserved.
  double penalty = 0;  // Σ over the rows of both sides of ridge · |factors|².

  double total() const { return error + penalty; }
};

// In parallel, without forming the dense product. The coordinates in `observed` must be distinct.
Loss ComputeLoss(const kernels::SparseView& observed, MatrixView<const float> row_factors,
                 MatrixView<const float> column_factors, const Objective& objective);

// One side's part of Loss::penalty, given the ridge of each of its rows.
double Penalty(MatrixView<const float> factors, FunctionRef<double(int64_t)> ridge);

}  // namespace walnut::wals
