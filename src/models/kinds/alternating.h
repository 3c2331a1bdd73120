// What the two kinds of WALS model share.
#pragma once

#include <span>

#include "als/sparse_matrix.h"
#include "kernels/sparse_view.h"
#include "models/kind.h"

namespace walnut::models {

// A kind in which the rows of either side follow from the other side by least squares.
class AlternatingKind : public Kind {
 public:
  void Refresh(ModelData& model, const StaleRows& stale) const final;

 protected:
  // Sets out[i] to the solution for row i of `rows`, whose columns are rows of `other_side`.
  virtual void Solve(const ModelData& model, Side side, const kernels::SparseView& rows,
                     MatrixView<const float> other_side, MatrixView<float> out) const = 0;
};

// A model's pairs by user, with their weights. Under explicit feedback the values are the ratings.
class WeightedPairs {
 public:
  explicit WeightedPairs(const ModelData& model);

  kernels::SparseView view() const { return {pairs_.offsets.span(), pairs_.items.span(), weights_, ratings_}; }

 private:
  const data::Interactions& pairs_;
  Buffer<float> weights_;
  std::span<const float> ratings_;
};

// The one row that a user with this history would have there.
als::SparseMatrix RowOfHistory(const ModelData& model, std::span<const PastEvent> history);

// Throws ResourceExhausted unless a fit with factors of this width has room.
void RequireRoomToFit(const ModelData& model, int64_t width);

als::Objective ObjectiveOf(const Settings& settings);

struct StartOptions {
  const ModelData* warm = nullptr;  // Its tastes go into the first columns.
  int32_t first_row = 0;
  double scale = 1;
};

// Fills rows of one side's tastes with random factors.
void Start(const ModelData& model, Side side, const StartOptions& options, MatrixView<float> tastes);

}  // namespace walnut::models
