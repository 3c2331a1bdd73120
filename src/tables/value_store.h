#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>

#include "core/buffer.h"
#include "tables/key_map.h"
#include "walnut/tensor.h"

namespace walnut::tables {

// Converts values to words and back. A value that fits in a word is stored as that word, whatever its dtype. Wider
// values and strings are kept in rows of this store, and their word is the row's number. So are all vectors of float32,
// which an optimiser changes in place.
class ValueStore {
 public:
  // `shape` is that of one value.
  ValueStore(DType dtype, const Shape& shape);

  // Does every part of storing these values that could fail, and returns them in the form that Pack takes.
  Tensor Prepare(const Tensor& values);

  // Stores the prepared values from `begin` on, and writes their words to `words`.
  void Pack(Tensor& prepared, int64_t begin, std::span<Word> words) noexcept;

  // Frees the storage behind a word that Pack wrote.
  void Release(Word word) noexcept;

  // Writes the words' values to `values`, from `begin` on. A key that was not found gets its value from `defaults`,
  // which holds one value or has the shape of `values`.
  void Unpack(std::span<const Word> words, std::span<const bool> found, const Tensor& defaults, int64_t begin,
              Tensor& values) const;

  // Writes a word's value to an element of the store's dtype. Requires a store of scalars.
  void UnpackScalar(Word word, void* value) const {
    if (width_ == sizeof(Word)) {
      std::memcpy(value, &word, sizeof(Word));
    } else {
      UnpackOtherScalar(word, value);
    }
  }

  // Returns the rows of a store of float32 vectors. The view is valid until the next Prepare.
  MatrixView<float> vectors() { return rows_.Matrix<float>(); }

 private:
  [[gnu::noinline]] void UnpackOtherScalar(Word word, void* value) const {
    if (width_ < sizeof(Word)) {
      std::memcpy(value, &word, width_);
    } else {
      *static_cast<std::string*>(value) = rows_.Flat<std::string>()[word];
    }
  }

  bool FitsInWord() const { return width_ == 0 || (width_ <= sizeof(Word) && !has_float_vectors_); }
  void MoveRows(Tensor& from, int64_t from_row, Tensor& to, int64_t to_row, int64_t count) const noexcept;

  int64_t length_;
  size_t width_;  // The size of one value in bytes.
  bool has_float_vectors_;
  Tensor rows_;  // [capacity, length]
  int64_t used_rows_ = 0;
  Buffer<Word> free_rows_;  // Released rows below `used_rows_`. It has capacity for all rows, so Release cannot fail.
};

}  // namespace walnut::tables
