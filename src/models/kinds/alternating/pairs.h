// A model's pairs, and a user's history, as the weighted rows that the ALS solvers take.
#pragma once

#include <span>

#include "als/sparse_matrix.h"
#include "core/buffer.h"
#include "data/interactions.h"
#include "kernels/sparse_view.h"
#include "models/history.h"
#include "walnut/settings.h"

namespace walnut::models {

// The pairs by user, with their weights. Under explicit feedback the values are the ratings. It borrows the pairs.
class WeightedPairs {
 public:
  WeightedPairs(const data::Interactions& pairs, const Settings& settings);

  kernels::SparseView view() const { return {pairs_.offsets.span(), pairs_.items.span(), weights_, ratings_}; }

 private:
  const data::Interactions& pairs_;
  Buffer<float> weights_;
  std::span<const float> ratings_;
};

// Returns the one row that a user with this history would have in WeightedPairs. Ages count back from `now`.
als::SparseMatrix RowOfHistory(std::span<const PastEvent> history, int64_t now, const Settings& settings);

}  // namespace walnut::models
