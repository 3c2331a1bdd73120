// A cache in front of a column's index, for ids of up to 16 bytes, as most are.
//
// The layout and the hash of a StringIndex are fixed by the model file, and a lookup in it has several branches that
// the CPU cannot predict. Here an id is two words, and it lies in its first slot or the one beside it, so that no
// branch depends on what is found. If both are taken it stays out, and the earlier ids, which tend to be the commoner,
// stay in.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/buffer.h"
#include "tables/string_index.h"

namespace walnut::data {

// Two short ids of one size are equal exactly if their words are. A longer id has zeros.
struct IdWords {
  uint64_t front;
  uint64_t back;
};

// Const methods may run concurrently.
class ShortIds {
 public:
  // Later rows are left out. A larger cache would not fit the CPU's, and the index is better at waiting for memory.
  static constexpr int32_t kMaxRows = 1 << 18;

  bool empty() const { return slots_.empty(); }

  // Takes in the rows that the index has gained since the last call, which must have been for the same index.
  void CatchUp(const tables::StringIndex& index);

  // Sets rows[i] for each ids[i] that the cache has, and lists each other i in `missed`. Returns how many it listed.
  // The spans have equal lengths, and the cache must not be empty.
  size_t Find(std::span<const std::string_view> ids, std::span<int32_t> rows, std::span<uint32_t> missed) const;

 private:
  Buffer<IdWords> words_;   // Those of each row's id.
  Buffer<uint32_t> slots_;  // A free slot is 0, and any other holds a row and the size of its id.
};

}  // namespace walnut::data
