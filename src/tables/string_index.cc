#include "tables/string_index.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>

#include "core/errors.h"
#include "core/hash.h"
#include "core/prefetch.h"
#include "core/same_text.h"
#include "tables/probing.h"

namespace walnut::tables {
namespace {

// Keys are added this many at a time, so that their cache misses overlap.
constexpr size_t kBlock = 64;

uint32_t Tag(uint64_t hash, uint32_t mask) { return static_cast<uint32_t>(hash >> 32) & ~mask; }
int32_t RowOf(uint32_t slot, uint32_t mask) { return static_cast<int32_t>((slot & mask) - 1); }  // kAbsent if free.

int32_t RowAt(std::span<const uint32_t> slots, size_t position) { return RowOf(slots[position], slots.size() - 1); }

size_t FreePosition(std::span<const uint32_t> slots, uint64_t hash) {
  return Probe(hash, slots.size() - 1, [&](size_t at) { return slots[at] == 0; });
}

void Place(std::span<uint32_t> slots, size_t position, uint64_t hash, int32_t row) {
  slots[position] = Tag(hash, slots.size() - 1) | (row + 1);
}

// The first position on the hash's path that is free, or that has its tag and a row that `accept` takes.
template <typename Accept>
inline size_t Search(std::span<const uint32_t> slots, uint64_t hash, Accept accept) {
  const uint32_t mask = slots.size() - 1;
  const uint32_t tag = Tag(hash, mask);
  return Probe(hash, mask, [&](size_t at) {
    return slots[at] == 0 || ((slots[at] & ~mask) == tag && accept(RowOf(slots[at], mask)));
  });
}

// Calls `body(begin, keys, hashes)` for each block of the keys `key_at(0)` to `key_at(count - 1)`.
template <typename KeyAt, typename Body>
void ForHashedBlocks(size_t count, KeyAt key_at, Body body) {
  std::array<std::string_view, kBlock> keys;
  std::array<uint64_t, kBlock> hashes;
  for (size_t begin = 0; begin < count; begin += kBlock) {
    const size_t size = std::min(kBlock, count - begin);
    for (size_t i = 0; i < size; ++i) {
      keys[i] = key_at(begin + i);
      hashes[i] = Hash(keys[i]);
    }
    body(begin, std::span(keys).first(size), std::span(hashes).first(size));
  }
}

// Grows by doubling, as a vector does. A Buffer, having an allocator of its own, would move one element at a time.
template <typename T>
void MakeRoom(Buffer<T>& buffer, size_t more) {
  if (buffer.size() + more <= buffer.capacity()) return;
  Buffer<T> larger(std::max(buffer.size() + more, 2 * buffer.size()));
  larger.resize(buffer.size());
  std::copy_n(buffer.data(), buffer.size(), larger.data());
  buffer = std::move(larger);
}

// Runs `add`, and takes its keys out again if it throws.
template <typename Add>
void AllOrNothing(StringIndex& index, Add add) {
  const int32_t before = index.size();
  try {
    add();
  } catch (...) {
    index.Truncate(before);
    throw;
  }
}

}  // namespace

StringIndex StringIndex::FromArrays(SharedArray<char> bytes, SharedArray<uint32_t> offsets,
                                    SharedArray<uint32_t> slots) {
  if (offsets.empty() || offsets[0] != 0 || offsets.span().back() != bytes.size() ||
      !std::is_sorted(offsets.begin(), offsets.end())) {
    throw DataLoss("a table of ids is damaged: its offsets do not rise from 0 to its {} bytes", bytes.size());
  }
  const size_t keys = offsets.size() - 1;
  if (keys > kMaxKeys || !std::has_single_bit(slots.size()) || slots.size() < SlotsFor(keys) ||
      slots.size() > SlotsFor(kMaxKeys)) {
    throw DataLoss("a table of ids is damaged: {} keys need {} slots, and it has {}", keys, SlotsFor(keys),
                   slots.size());
  }
  const uint32_t mask = slots.size() - 1;
  size_t used = 0;
  size_t valid = 0;
  for (const uint32_t slot : slots) {
    used += slot != 0;
    valid += static_cast<uint32_t>(RowOf(slot, mask)) < keys;
  }
  if (used != keys || valid != keys) throw DataLoss("a table of ids is damaged: its slots do not fit {} keys", keys);

  StringIndex index;
  index.stored_bytes_ = std::move(bytes);
  index.stored_offsets_ = std::move(offsets);
  index.stored_slots_ = std::move(slots);
  return index;
}

StringIndex::Arrays StringIndex::StoredArrays() const {
  static constexpr std::array<uint32_t, kMinSlots> kZeros{};
  if (stored_slots_.empty()) return {.offsets = std::span(kZeros).first(1), .slots = kZeros};
  return {.bytes = stored_bytes_.span(), .offsets = stored_offsets_.span(), .slots = stored_slots_.span()};
}

inline size_t StringIndex::PositionIn(const Arrays& arrays, std::string_view key, uint64_t hash) {
  return Search(arrays.slots, hash, [&](int32_t row) { return SameText(KeyIn(arrays, row), key); });
}

int32_t StringIndex::FindIn(const Arrays& arrays, std::string_view key, uint64_t hash) {
  return RowAt(arrays.slots, PositionIn(arrays, key, hash));
}

int32_t StringIndex::Find(std::string_view key) const { return FindIn(arrays(), key, Hash(key)); }

int32_t StringIndex::Find(std::string_view key, const uint64_t* row_values) const {
  const uint64_t hash = Hash(key);
  const Arrays index = arrays();
  return RowAt(index.slots, Search(index.slots, hash, [&](int32_t row) {
                 Prefetch(row_values + row);
                 return SameText(KeyIn(index, row), key);
               }));
}

// A lookup has four steps, and each waits for memory that the one before has asked for. So each runs kLag keys behind
// that one, and the misses of some keys overlap the arithmetic of others.
template <typename HashAt>
void StringIndex::FindAll(std::span<const std::string_view> keys, HashAt hash_at, std::span<int32_t> rows,
                          const uint64_t* row_values) const {
  constexpr size_t kLag = 16;
  assert(rows.size() == keys.size());
  const Arrays index = arrays();
  std::array<uint64_t, 4 * kLag> ring;
  const auto hash = [&ring](size_t i) -> uint64_t& { return ring[i % ring.size()]; };
  for (size_t lead = 0; lead < keys.size() + 3 * kLag; ++lead) {  // An index before the first key wraps round.
    if (const size_t i = lead; i < keys.size()) {
      hash(i) = hash_at(i);
      Prefetch(&index.slots[hash(i) & (index.slots.size() - 1)]);
    }
    if (const size_t i = lead - kLag; i < keys.size()) {  // The first row with the tag is nearly always the key's.
      rows[i] = RowAt(index.slots, Search(index.slots, hash(i), [](int32_t) { return true; }));
      Prefetch(&index.offsets[std::max(rows[i], 0)]);
      if (row_values != nullptr) Prefetch(row_values + std::max(rows[i], 0));
    }
    if (const size_t i = lead - 2 * kLag; i < keys.size() && rows[i] != kAbsent) {
      const std::string_view stored = KeyIn(index, rows[i]);
      Prefetch(stored.data());
      Prefetch(stored.data() + stored.size());  // It may reach into the next cache line.
    }
    if (const size_t i = lead - 3 * kLag; i < keys.size() && rows[i] != kAbsent) {
      if (!SameText(KeyIn(index, rows[i]), keys[i])) rows[i] = FindIn(index, keys[i], hash(i));
    }
  }
}

void StringIndex::Find(std::span<const std::string_view> keys, std::span<int32_t> rows,
                       const uint64_t* row_values) const {
  FindAll(keys, [keys](size_t i) { return Hash(keys[i]); }, rows, row_values);
}

void StringIndex::Find(std::span<const std::string_view> keys, std::span<const uint64_t> hashes,
                       std::span<int32_t> rows) const {
  assert(hashes.size() == keys.size());
  FindAll(keys, [hashes](size_t i) { return hashes[i]; }, rows, nullptr);
}

int32_t StringIndex::Add(std::string_view key) { return Add(key, Hash(key)); }

int32_t StringIndex::Add(std::string_view key, uint64_t hash) {
  const Arrays index = arrays();
  const size_t position = PositionIn(index, key, hash);
  return index.slots[position] != 0 ? RowAt(index.slots, position) : Append(key, hash, position);
}

void StringIndex::Add(std::span<const std::string_view> keys, std::span<int32_t> rows) {
  AllOrNothing(*this, [&] {
    ForHashedBlocks(
        keys.size(), [&](size_t i) { return keys[i]; },
        [&](size_t begin, auto block, auto hashes) { Add(block, hashes, rows.subspan(begin, block.size())); });
  });
}

void StringIndex::Add(std::span<const std::string_view> keys, std::span<const uint64_t> hashes,
                      std::span<int32_t> rows) {
  AllOrNothing(*this, [&] {
    for (size_t begin = 0; begin < keys.size(); begin += kBlock) {
      const size_t size = std::min(kBlock, keys.size() - begin);
      Find(keys.subspan(begin, size), hashes.subspan(begin, size), rows.subspan(begin, size));
      for (size_t i = begin; i < begin + size; ++i) {
        if (rows[i] == kAbsent) rows[i] = Add(keys[i], hashes[i]);  // Searches again: it may repeat within the block.
      }
    }
  });
}

Buffer<int32_t> StringIndex::Merge(const StringIndex& other) {
  Buffer<int32_t> rows(other.size());
  AllOrNothing(*this, [&] {
    ForHashedBlocks(
        rows.size(), [&](int32_t row) { return other.Key(row); },
        [&](size_t begin, auto keys, auto hashes) { Add(keys, hashes, std::span(rows).subspan(begin, keys.size())); });
  });
  return rows;
}

void StringIndex::Reserve(int64_t keys) {
  keys = std::min(keys, kMaxKeys);
  Own();
  offsets_.reserve(keys + 1);
  if (!HasRoom(slots_.size(), keys)) Rehash(SlotsFor(keys));
}

void StringIndex::Truncate(int32_t rows) {
  if (rows >= size()) return;
  Own();
  // No earlier key's path crosses the slot of a later one, so freeing those slots breaks none.
  const uint32_t mask = slots_.size() - 1;
  for (uint32_t& slot : slots_) slot = RowOf(slot, mask) < rows ? slot : 0;
  offsets_.resize(rows + 1);
  bytes_.resize(offsets_.back());
}

int32_t StringIndex::Append(std::string_view key, uint64_t hash, size_t position) {
  const int32_t row = size();
  const size_t begin = arrays().bytes.size();
  if (row == kMaxKeys || begin + key.size() > kMaxBytes) {
    throw ResourceExhausted("a table holds at most {} distinct keys and {} bytes of them; split the keys among several",
                            kMaxKeys, kMaxBytes);
  }
  Own();
  if (!HasRoom(slots_.size(), row + 1)) {
    Rehash(2 * slots_.size());
    position = FreePosition(slots_, hash);
  }
  MakeRoom(offsets_, 1);
  MakeRoom(bytes_, key.size());  // The last step that can throw.
  bytes_.resize(begin + key.size());
  key.copy(bytes_.data() + begin, key.size());
  offsets_.push_back(bytes_.size());
  Place(slots_, position, hash, row);
  return row;
}

void StringIndex::Own() {
  if (!slots_.empty()) return;
  const Arrays stored = StoredArrays();
  bytes_.assign(stored.bytes.begin(), stored.bytes.end());
  offsets_.assign(stored.offsets.begin(), stored.offsets.end());
  slots_.assign(stored.slots.begin(), stored.slots.end());
  stored_bytes_ = {};
  stored_offsets_ = {};
  stored_slots_ = {};
}

void StringIndex::Rehash(size_t slot_count) {
  Buffer<uint32_t> slots(slot_count, 0);
  const Arrays index = arrays();
  ForHashedBlocks(
      size(), [&](int32_t row) { return KeyIn(index, row); },
      [&](int32_t row, auto, auto hashes) {
        for (const uint64_t hash : hashes) Prefetch(&slots[hash & (slot_count - 1)]);
        for (const uint64_t hash : hashes) Place(slots, FreePosition(slots, hash), hash, row++);
      });
  slots_ = std::move(slots);
}

}  // namespace walnut::tables
