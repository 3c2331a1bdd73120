// Alternating sweeps over both sides of a sparse matrix.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "als/objective.h"
#include "core/buffer.h"
#include "core/peers.h"
#include "kernels/sparse_view.h"
#include "walnut/settings.h"
#include "walnut/view.h"

namespace walnut::als {

// Fills `factors` with normal values of deviation 0.1 / √k that depend on the seed and the id alone.
void StartingFactors(uint64_t seed, std::string_view id, std::span<float> factors);

// Throws InvalidArgument if a loss or a sum of squares has overflowed.
void CheckFinite(double value);

// The Gramian of the rows of all peers, checked in that way.
Matrix<float> CheckedGramian(MatrixView<const float> factors, const Peers& peers = kAlone);

// A matrix in both orientations. Borrows its arrays.
struct Observations {
  kernels::SparseView by_row;
  kernels::SparseView by_column;  // Transpose(by_row)
};

struct EpochRecord {
  double seconds = 0;
  double loss = 0;               // Loss::total() after the epoch.
  int64_t singular_systems = 0;  // See SolveRows. Conjugate gradients do not notice them.
};

// Improves both sides in place, from whatever they hold; an epoch solves the rows and then the columns. The factors
// may come back in a rotated basis, which changes no score. Reports progress, and the result does not depend on the
// number of threads. Throws InvalidArgument if the factors overflow.
std::vector<EpochRecord> Factorize(const Observations& observed, const Objective& objective, Solver solver, int epochs,
                                   MatrixView<float> row_factors, MatrixView<float> column_factors);

// What Factorize allocates beside its arguments.
double WorkspaceBytes(int64_t rows, int64_t columns, int64_t factors);

}  // namespace walnut::als
