// Converts the coordinate lists that WalsModel takes into the compressed rows that the solvers take.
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

// Throws InvalidArgument unless there is one weight or `count` of them, and all are finite and not negative.
void CheckWeights(std::span<const float> weights, int64_t count, std::string_view name);

// Validated entries, seen from one side. An entry's "own" index is its row if `side` is 0, and its column if `side` is
// 1.
class Coordinates {
 public:
  // Borrows the entries.
  Coordinates(const SparseEntries& entries, int side, int64_t other_count);

  // Returns the distinct own indices, in order of first appearance.
  std::vector<int64_t> OwnIds() const;

  // Row p of the result holds the entries of ids[p]. An entry without a weight of its own gets own_weights[p] times
  // other_weights[its other index]. A span of one weight applies to every index, and an empty span means zero.
  SparseMatrix Group(std::span<const int64_t> ids, std::span<const float> own_weights,
                     std::span<const float> other_weights) const;

  // Throws InvalidArgument if a cell occurs twice in `grouped`, which is a result of Group(ids, ...).
  void CheckDistinct(const SparseMatrix& grouped, std::span<const int64_t> ids) const;

 private:
  MatrixView<const int64_t> indices_;
  std::span<const float> values_;
  std::span<const float> weights_;
  int side_;
  int64_t other_count_;
};

}  // namespace walnut::als
