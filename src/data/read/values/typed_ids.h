// Takes ids from typed rows. An integer or a dictionary's entry is spelt and looked up only until its row is known.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "data/read/cells/typed_rows.h"
#include "data/read/values/id_column.h"

namespace walnut::data {

// The ids in one column of one batch after another.
class TypedIds {
 public:
  // Returns the texts of the ids that have not been met before. The caller may check them, or rewrite them.
  std::span<std::string_view> Read(TypedRows& rows, size_t column);

  // Appends the ids that were last read. All that share the column's memo must use pieces of the same IdColumn.
  void AddTo(IdPiece& piece);

 private:
  bool has_keys_ = false;
  std::span<int32_t> memo_;  // Each key's row in the column's index, where that is known.
  std::vector<int64_t> keys_;
  std::vector<int32_t> ids_;     // For each cell, its row in the index, or ~i for `texts_[i]`.
  std::vector<size_t> unknown_;  // The cell that each text comes from.
  std::vector<std::string_view> texts_;
};

}  // namespace walnut::data
