// Byte strings to dense rows and back. Written by hand because no library's table can be used in place from a file.
//
// The layout is part of the model file, so it can never change:
//
//   bytes    The keys, end to end, in the order of their rows.
//   offsets  size + 1 of them, from 0: row r is bytes [offsets[r], offsets[r + 1]).
//   slots    An open-addressing table. Its length is the least power of two that is at least 8 and at least 1.5 times
//            the size; `mask` is that length less one. A free slot is 0. With h = Hash(key), a key lies in the first
//            slot from h & mask onwards (wrapping round) that was free when the keys were placed in row order, and
//            that slot holds ((h >> 32) & ~mask) | (row + 1).
//
// So the arrays depend on the keys and their order alone, and take the keys' bytes plus 10 to 16 bytes a key.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "core/buffer.h"

namespace walnut::tables {

// Numbers keys 0, 1, 2, ... in order of first insertion. Const methods may run side by side. A call that throws has
// changed nothing. No key given to Add may point into the index itself.
//
// The batched methods overlap their cache misses; a few hundred keys a call are enough. Their spans have one length,
// and `hashes[i]` is Hash(keys[i]), from core/hash.h.
class StringIndex {
 public:
  static constexpr int32_t kAbsent = -1;
  // Add throws ResourceExhausted past either.
  static constexpr int64_t kMaxKeys = std::numeric_limits<int32_t>::max();
  static constexpr int64_t kMaxBytes = std::numeric_limits<uint32_t>::max();

  struct Arrays {
    std::span<const char> bytes;
    std::span<const uint32_t> offsets;
    std::span<const uint32_t> slots;
  };

  // Uses stored arrays in place, until the first new key copies them. Throws DataLoss unless they are well formed: no
  // contents that pass can make a later call hang or read out of bounds.
  static StringIndex FromArrays(SharedArray<char> bytes, SharedArray<uint32_t> offsets, SharedArray<uint32_t> slots);

  // Valid until the next Add or Merge, as are the keys that Key returns.
  Arrays arrays() const {
    return slots_.empty() ? StoredArrays() : Arrays{.bytes = bytes_, .offsets = offsets_, .slots = slots_};
  }

  int32_t size() const { return static_cast<int32_t>(arrays().offsets.size() - 1); }
  bool empty() const { return size() == 0; }

  std::string_view Key(int32_t row) const { return KeyIn(arrays(), row); }

  // The key's row, or kAbsent. `row_values` is an array that the caller will read at those rows, and is prefetched.
  int32_t Find(std::string_view key) const;
  void Find(std::span<const std::string_view> keys, std::span<int32_t> rows,
            const uint64_t* row_values = nullptr) const;
  void Find(std::span<const std::string_view> keys, std::span<const uint64_t> hashes, std::span<int32_t> rows) const;

  // The key's row, which for a new key is the size before it came.
  int32_t Add(std::string_view key);
  int32_t Add(std::string_view key, uint64_t hash);
  void Add(std::span<const std::string_view> keys, std::span<int32_t> rows);
  void Add(std::span<const std::string_view> keys, std::span<const uint64_t> hashes, std::span<int32_t> rows);

  // Adds the keys of another index in their order, and returns the row here of each row there. Merging the indexes of
  // consecutive pieces of a text gives exactly the index of the whole.
  Buffer<int32_t> Merge(const StringIndex& other);

  // Makes room for this many keys in all. After it the slots may be longer than the layout says.
  void Reserve(int64_t keys);

  // Forgets the rows from `rows` on, and keeps the memory. After it the slots may be longer than the layout says.
  void Truncate(int32_t rows);

 private:
  static std::string_view KeyIn(const Arrays& arrays, int32_t row) {
    return {arrays.bytes.data() + arrays.offsets[row], arrays.offsets[row + 1] - arrays.offsets[row]};
  }
  // Of the key's slot, or of the free one that it would take.
  static size_t PositionIn(const Arrays& arrays, std::string_view key, uint64_t hash);
  static int32_t FindIn(const Arrays& arrays, std::string_view key, uint64_t hash);
  template <typename HashAt>
  void FindAll(std::span<const std::string_view> keys, HashAt hash_at, std::span<int32_t> rows,
               const uint64_t* row_values) const;

  Arrays StoredArrays() const;
  int32_t Append(std::string_view key, uint64_t hash, size_t position);
  void Own();
  void Rehash(size_t slot_count);

  // The index lies in the buffers once `slots_` is not empty. Before that it lies in the stored arrays, or is empty.
  Buffer<char> bytes_;
  Buffer<uint32_t> offsets_;
  Buffer<uint32_t> slots_;
  SharedArray<char> stored_bytes_;
  SharedArray<uint32_t> stored_offsets_;
  SharedArray<uint32_t> stored_slots_;
};

}  // namespace walnut::tables
