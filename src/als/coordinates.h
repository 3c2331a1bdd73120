// From the coordinate lists that WalsModel takes to the compressed rows that the solvers take.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "als/sparse_matrix.h"
#include "walnut/wals_model.h"

namespace walnut::als {

inline constexpr std::array<std::string_view, 2> kSideNames = {"row", "column"};

// Throws InvalidArgument unless there are `count` weights or just one, and none is negative or not finite.
void CheckWeights(std::span<const float> weights, int64_t count, std::string_view name);

// Checked entries, seen from one side: "own" indices are the rows if `side` is 0, and the columns if it is 1.
class Coordinates {
 public:
  // Borrows the entries.
  Coordinates(const SparseEntries& entries, int side, int64_t other_count);

  // The distinct own indices, in order of first appearance.
  std::vector<int64_t> OwnIds() const;

  // Row p of the result holds the entries of ids[p]. An entry without a weight of its own gets own_weights[p] times
  // other_weights[its other index]; a single weight stands for all, and none for zero.
  SparseMatrix Group(std::span<const int64_t> ids, std::span<const float> own_weights,
                     std::span<const float> other_weights) const;

  // Throws InvalidArgument if a cell comes twice in `grouped`, a result of Group(ids, ...).
  void CheckDistinct(const SparseMatrix& grouped, std::span<const int64_t> ids) const;

 private:
  MatrixView<const int64_t> indices_;
  std::span<const float> values_;
  std::span<const float> weights_;
  int side_;
  int64_t other_count_;
};

}  // namespace walnut::als
