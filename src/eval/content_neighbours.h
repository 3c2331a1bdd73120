// The baseline for a model with item features: the items whose tokens are most like those of the user's own.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "als/sparse_matrix.h"
#include "eval/test_set.h"
#include "walnut/evaluate.h"

namespace walnut::eval {

// An item's score is the sum of its cosines with the user's items, by the rows of features that the model learns from.
class ContentNeighbours {
 public:
  // Borrows the test set, whose model must have item features.
  explicit ContentNeighbours(const TestSet& test);

  // Returns a list for each of the test's `users`, of up to k items that share a token with theirs. `allowed` is empty,
  // or has a zero for each item to leave out.
  std::vector<std::vector<int32_t>> Lists(std::span<const int64_t> users, std::span<const uint8_t> allowed,
                                          const EvaluateOptions& options) const;

 private:
  const TestSet& test_;
  als::SparseMatrix by_item_;
  als::SparseMatrix by_token_;
};

}  // namespace walnut::eval
