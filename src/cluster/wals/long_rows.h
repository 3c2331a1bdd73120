#pragma once

#include "als/row_solver.h"
#include "cluster/wals/item_rows.h"
#include "cluster/world.h"
#include "core/buffer.h"
#include "walnut/view.h"

namespace walnut::cluster {

// Returns the exact factors of the long items, which are the same on every rank. `users` holds this rank's users. Each
// item costs an all-reduce of half a k x k matrix, however many users it has.
Matrix<float> SolveLongRows(const World& world, const LongRows& rows, const als::RowSolver& solver,
                            MatrixView<const float> users);

}  // namespace walnut::cluster
