// Converts the cells of an Arrow column to text, so that a data frame is read by the same rules as a CSV saved from it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "data/read/cells/arrow_abi.h"
#include "data/read/cells/rows.h"
#include "data/read/cells/table.h"

namespace walnut::data {

// One column of a batch of rows.
struct CellColumn {
  std::string_view* first = nullptr;
  int64_t size = 1;
  size_t stride = 1;

  std::string_view& operator[](int64_t row) const { return first[row * stride]; }
};

// Reads the cells of one column.
struct ArrowCells {
  CellType type = CellType::kOther;

  // Fills the column with the texts of the array's rows from the given one on. A null is empty. The texts point into
  // the array or into the writer's copies. An error's message continues "column NAME ...".
  std::function<void(const ArrowArray&, int64_t, CellColumn, RowWriter&)> read;

  bool is_readable = true;  // If not, every cell is empty.

  // Each of these is set if the type allows it, and reads rows without nulls as its namesake in TypedRows does.
  template <typename T>
  using Reader = void (*)(const ArrowArray&, int64_t, std::span<T>);
  Reader<int64_t> read_integers = nullptr;
  Reader<double> read_numbers = nullptr;
  Reader<int64_t> read_keys = nullptr;
};

enum class CellUse {
  kId,         // A float that may have lost digits is an error.
  kScalar,     // Times are microseconds.
  kAttribute,  // Times are dates, for people to read.
};

ArrowCells CellsOf(const ArrowSchema& schema, CellUse use);

inline bool ArrowBit(const void* bits, int64_t index) {
  return (static_cast<const uint8_t*>(bits)[index / 8] >> index % 8 & 1) != 0;
}

inline bool MayHaveNulls(const ArrowArray& array) {
  return array.null_count != 0 && array.n_buffers > 0 && array.buffers[0] != nullptr;
}

// The index must include the array's offset.
inline bool IsNull(const ArrowArray& array, int64_t index) {
  return MayHaveNulls(array) && !ArrowBit(array.buffers[0], index);
}

}  // namespace walnut::data
