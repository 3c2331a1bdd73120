// A batch of rows from a source whose columns have types, so that a sink can take numbers without parsing their text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace walnut::data {

// A column is given by its place in the selection, and `out` has an element for each row. A method that returns false
// has met a null, or a type that it does not read.
class TypedRows {
 public:
  TypedRows(int64_t first_line, size_t size) : first_line_(first_line), size_(size) {}
  virtual ~TypedRows() = default;

  int64_t first_line() const { return first_line_; }
  size_t size() const { return size_; }

  // Reads integers, or times as microseconds.
  virtual bool ReadIntegers(size_t column, std::span<int64_t> out) = 0;

  // Reads integers or floats.
  virtual bool ReadNumbers(size_t column, std::span<double> out) = 0;

  // Reads integers, or a dictionary's codes. Cells with the same key have the same text.
  virtual bool ReadKeys(size_t column, std::span<int64_t> out) = 0;

  // Returns a number for each of the keys from 0 up to some limit, which is -1 until a sink sets it. It lasts as long
  // as the keys keep their meaning. All sinks share it, so they must use std::atomic_ref.
  virtual std::span<int32_t> Memo(size_t column) = 0;

  // Spells the cells from the row `first` on, as many as `out` holds. The texts last as long as the batch.
  virtual void ReadTexts(size_t column, size_t first, std::span<std::string_view> out) = 0;

 private:
  int64_t first_line_;
  size_t size_;
};

}  // namespace walnut::data
