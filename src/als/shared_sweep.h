// One sweep, or half an epoch, of plain ALS, in which all cells have the same weight. Every row's system then has the
// same matrix, so one inverse solves them all exactly, in about half the time that conjugate gradients take.
#pragma once

#include <optional>

#include "als/objective.h"
#include "core/progress.h"
#include "kernels/sparse_view.h"
#include "walnut/view.h"

namespace walnut::als {

// Returns the loss after the sweep, without the fixed side's penalty, and advances `stage` by the entries. Changes
// nothing and returns nullopt if the rows' matrices differ, or if the shared one is too ill-conditioned to invert in
// float32.
std::optional<double> TrySharedSweep(const kernels::SparseView& rows, const Objective& objective,
                                     MatrixView<const float> gramian, MatrixView<const float> fixed,
                                     MatrixView<float> solved, Stage& stage);

}  // namespace walnut::als
