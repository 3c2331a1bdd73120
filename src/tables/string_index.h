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

// Numbers keys 0, 1, 2, ... in order of first insertion. Const methods may run concurrently. A call that throws has
// changed nothing. No key given to Add may point into the index itself.
//
// The batched methods are faster because they overlap their cache misses; a few hundred keys per call are enough. Their
// spans must have equal lengths, and `hashes[i]` must be Hash(keys[i]), from core/hash.h.
class StringIndex {
 public:
  static constexpr int32_t kAbsent = -1;
  // Add throws ResourceExhausted if it would exceed either of these limits.
  static constexpr int64_t kMaxKeys = std::numeric_limits<int32_t>::max();
  static constexpr int64_t kMaxBytes = std::numeric_limits<uint32_t>::max();

  struct Arrays {
    std::span<const char> bytes;
    std::span<const uint32_t> offsets;
    std::span<const uint32_t> slots;
  };

  // Makes an index that uses stored arrays in place, and copies them when the first new key is added. Throws DataLoss
  // unless they are well formed. Arrays that pass this check cannot make a later call hang or read out of bounds.
  static StringIndex FromArrays(SharedArray<char> bytes, SharedArray<uint32_t> offsets, SharedArray<uint32_t> slots);

  // These arrays, and the keys that Key returns, are valid until the next Add or Merge.
  Arrays arrays() const {
    return slots_.empty() ? StoredArrays() : Arrays{.bytes = bytes_, .offsets = offsets_, .slots = slots_};
  }

  int32_t size() const { return static_cast<int32_t>(arrays().offsets.size() - 1); }
  bool empty() const { return size() == 0; }

  std::string_view Key(int32_t row) const { return KeyIn(arrays(), row); }

  // Returns the key's row, or kAbsent. If the caller will read an array at the rows found, passing it as `row_values`
  // prefetches those elements.
  int32_t Find(std::string_view key) const;
  int32_t Find(std::string_view key, const uint64_t* row_values) const;
  void Find(std::span<const std::string_view> keys, std::span<int32_t> rows,
            const uint64_t* row_values = nullptr) const;
  void Find(std::span<const std::string_view> keys, std::span<const uint64_t> hashes, std::span<int32_t> rows) const;

  // Adds the key if it is new, and returns its row. A new key's row is the size of the index before the call.
  int32_t Add(std::string_view key);
  int32_t Add(std::string_view key, uint64_t hash);
  void Add(std::span<const std::string_view> keys, std::span<int32_t> rows);
  void Add(std::span<const std::string_view> keys, std::span<const uint64_t> hashes, std::span<int32_t> rows);

  // Adds the keys of `other` in their order, and returns an array that maps its rows to rows of this index. Merging the
  // indexes of consecutive pieces of a text gives exactly the index of the whole.
  Buffer<int32_t> Merge(const StringIndex& other);

  // Makes room for this many keys in all. Afterwards there may be more slots than the layout above specifies.
  void Reserve(int64_t keys);

  // Removes the rows from `rows` on, and keeps the memory. Like Reserve, it may leave more slots than specified.
  void Truncate(int32_t rows);

 private:
  static std::string_view KeyIn(const Arrays& arrays, int32_t row) {
    return {arrays.bytes.data() + arrays.offsets[row], arrays.offsets[row + 1] - arrays.offsets[row]};
  }
  // Returns the position of the key's slot, or of the free slot that the key would take.
  static size_t PositionIn(const Arrays& arrays, std::string_view key, uint64_t hash);
  static int32_t FindIn(const Arrays& arrays, std::string_view key, uint64_t hash);
  template <typename HashAt>
  void FindAll(std::span<const std::string_view> keys, HashAt hash_at, std::span<int32_t> rows,
               const uint64_t* row_values) const;

  Arrays StoredArrays() const;
  int32_t Append(std::string_view key, uint64_t hash, size_t position);
  void Own();
  void Rehash(size_t slot_count);

  // If `slots_` is not empty, these buffers hold the index. Otherwise the stored arrays hold it, or it is empty.
  Buffer<char> bytes_;
  Buffer<uint32_t> offsets_;
  Buffer<uint32_t> slots_;
  SharedArray<char> stored_bytes_;
  SharedArray<uint32_t> stored_offsets_;
  SharedArray<uint32_t> stored_slots_;
};

}  // namespace walnut::tables
