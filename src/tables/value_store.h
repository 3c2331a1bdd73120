#pragma once

#include <cstdint>
#include <span>

#include "core/buffer.h"
#include "tables/key_map.h"
#include "walnut/tensor.h"

namespace walnut::tables {

// Turns values into words and back, by their width and whatever their dtype. A value that fits in a word is that word.
// Wider ones, and strings, are kept in rows here.
class ValueStore {
 public:
  // Each value has `length` elements.
  ValueStore(DType dtype, int64_t length);

  // Does all that could fail in storing these values, and returns them in the form that Pack takes.
  Tensor Prepare(const Tensor& values);

  // Stores the prepared values from `begin` on.
  void Pack(Tensor& prepared, int64_t begin, std::span<Word> words) noexcept;

  // Ends the life of a word that Pack gave.
  void Release(Word word) noexcept;

  // Writes the values from `begin` on. Those not found come from `defaults`, which holds one value or is like `values`.
  void Unpack(std::span<const Word> words, std::span<const bool> found, const Tensor& defaults, int64_t begin,
              Tensor& values) const;

 private:
  bool FitsInWord() const { return width_ <= sizeof(Word); }
  void MoveRows(Tensor& from, int64_t from_row, Tensor& to, int64_t to_row, int64_t count) const noexcept;

  int64_t length_;
  size_t width_;  // In bytes.
  Tensor rows_;   // [capacity, length]
  int64_t used_rows_ = 0;
  Buffer<Word> free_rows_;  // Among the used. It has room for all of them.
};

}  // namespace walnut::tables
