// Gives a sink the rows of an Arrow batch: typed where it takes them so, and otherwise as text.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "data/read/cells/arrow_cells.h"
#include "data/read/cells/arrow_fields.h"

namespace walnut::data {

// One selected column of a table.
struct ArrowColumn {
  const ArrowField* field = nullptr;
  ArrowCells cells;
  bool has_ids = false;
};

// What TypedRows::Memo returns. The pieces in which the keys mean the same share one.
using KeyMemo = std::shared_ptr<std::vector<int32_t>>;

// Consecutive rows of a batch.
struct ArrowPiece {
  std::shared_ptr<const ArrowArray> batch;
  int64_t begin = 0;
  int64_t size = 0;
  std::vector<KeyMemo> memos;  // One for each column, or none.
};

// Hands out the memos for a table's pieces, in their order and while no sink is at work.
class KeyMemos {
 public:
  void GiveTo(ArrowPiece& piece, std::span<const ArrowColumn> columns);

 private:
  std::vector<KeyMemo> memos_;
  int64_t rows_ = 0;
};

// `table` names the table in errors.
void WritePiece(const ArrowPiece& piece, std::span<const ArrowColumn> columns, std::string_view table,
                RowWriter& writer);

}  // namespace walnut::data
