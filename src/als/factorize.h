// Weighted alternating least squares (WALS) on implicit feedback, in one process.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "als/epochs.h"
#include "als/item_prior.h"
#include "als/objective.h"
#include "walnut/settings.h"
#include "walnut/view.h"

namespace walnut::als {

// Fills `factors` with normal values of standard deviation 0.1 / √k. They depend only on the seed and the id.
void StartingFactors(uint64_t seed, std::string_view id, std::span<float> factors);

// Runs epochs on both sides in place, starting from the values that they hold. The factors may come back in a rotated
// basis, which changes no score. Reports progress, and the result does not depend on the number of threads. Throws
// InvalidArgument if the factors overflow. A `prior`, if given, is fitted together with the factors.
std::vector<EpochRecord> Factorize(const Observations& observed, const Objective& objective, Solver solver, int epochs,
                                   MatrixView<float> row_factors, MatrixView<float> column_factors,
                                   ItemPrior* prior = nullptr);

// Returns how many bytes Factorize allocates in addition to its arguments.
double WorkspaceBytes(int64_t rows, int64_t columns, int64_t factors);

}  // namespace walnut::als
