// Integer keys, in the same cache line as their words, so that a lookup costs one miss. Written by hand because no
// library's map takes a batch, and overlapping the misses of a batch is most of the speed.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

#include "core/buffer.h"
#include "core/dispatch.h"
#include "core/parallel.h"
#include "core/prefetch.h"
#include "tables/key_map.h"
#include "tables/probing.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tables/integer_map.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace walnut::tables::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kLineSlots = 4;

// How many keys ahead of a lookup its line is fetched into the L2 cache, and from there into L1.
constexpr size_t kLookahead = 48;
constexpr size_t kNearLookahead = 16;

// Enough to be worth clearing on another thread.
constexpr int64_t kTaskLines = 1 << 17;

// The slots in one cache line.
struct Line {
  // Has a bit for each place that holds either key.
  HWY_INLINE uint32_t PlacesWith(int64_t key, int64_t other) const {
    constexpr hn::CappedTag<int64_t, kLineSlots> d;
    uint32_t places = 0;
    for (size_t place = 0; place < kLineSlots; place += hn::Lanes(d)) {
      const auto held = hn::Load(d, &keys[place]);
      uint8_t bits[8];
      hn::StoreMaskBits(d, hn::Or(hn::Eq(held, hn::Set(d, key)), hn::Eq(held, hn::Set(d, other))), bits);
      places |= bits[0] << place;
    }
    return places;
  }

  // The first place that holds `key` or is free, or else kLineSlots.
  HWY_INLINE size_t PlaceOf(int64_t key) const {
    const uint32_t stops = PlacesWith(key, 0);
    return stops == 0 ? kLineSlots : std::countr_zero(stops);
  }

  bool IsUsed(size_t place) const { return keys[place] != 0; }

  std::array<int64_t, kLineSlots> keys;  // 0 in a free slot.
  std::array<Word, kLineSlots> words;
};
static_assert(sizeof(Line) == kAlignment);

// Linear probing without tombstones. Every probe starts at the head of a line, so each line fills from its head. One
// more line, after the others, serves the key 0 and holds 1 in its place.
class Slots {
 public:
  explicit Slots(size_t count) : lines_(count / kLineSlots + 1), mask_(count - 1) {
    // The first touch of fresh pages can cost more than the inserts that follow.
    ParallelFor(std::ssize(lines_), kTaskLines,
                [&](int64_t begin, int64_t end) { std::fill(lines_.begin() + begin, lines_.begin() + end, Line{}); });
  }

  size_t count() const { return mask_ + 1; }
  bool IsUsed(size_t position) const { return StoredAt(position) != 0; }
  int64_t KeyAt(size_t position) const { return position <= mask_ ? StoredAt(position) : 0; }
  Word WordAt(size_t position) const { return lines_[position / kLineSlots].words[position % kLineSlots]; }

  // Calls `visit(i, line, place)` for each of at most kBlockKeys keys, with the slot that holds it or else the free one
  // that it would take. Equal keys are visited in their order, and `visit` may Put.
  //
  // Most keys are settled by their first line. The others are set aside, and each later round takes them one line
  // further, so that no key waits for memory on its own.
  template <typename Visit>
  void Locate(std::span<const int64_t> keys, Visit visit) const {
    const Line* const first = lines_.data();
    const size_t mask = mask_;
    std::array<int64_t, kBlockKeys> stored;
    std::array<const Line*, kBlockKeys + kLookahead> lines;
    std::array<uint32_t, kBlockKeys> open;  // The key that each of `lines` is for.
    for (size_t i = 0; i < keys.size(); ++i) {
      lines[i] = first + Home(keys[i], mask) / kLineSlots;
      stored[i] = Stored(keys[i]);
    }
    std::iota(open.begin(), open.begin() + keys.size(), 0);
    for (size_t count = keys.size(); count > 0;) {
      std::fill_n(&lines[count], kLookahead, first);
      for (size_t j = 0; j < std::min(kLookahead, count); ++j) Prefetch(lines[j]);
      for (size_t j = 0, end = std::exchange(count, 0); j < end; ++j) {
        Prefetch(lines[j + kLookahead]);
        Prefetch<Cache::kFirst>(lines[j + kNearLookahead]);
        const size_t i = open[j];
        if (const size_t place = lines[j]->PlaceOf(stored[i]); place < kLineSlots) [[likely]] {
          visit(i, *lines[j], place);
        } else {
          open[count] = i;
          lines[count++] = first + ((lines[j] - first + 1) & (mask / kLineSlots));
        }
      }
    }
  }

  void Put(const Line& line, size_t place, int64_t key, Word word) {
    Set((&line - lines_.data()) * kLineSlots + place, Stored(key), word);
  }

  // For one key on its own: the slot that holds it, or a free one.
  size_t Position(int64_t key) const {
    if (key == 0) return count();
    return Probe(Home(key, mask_), mask_, [&](size_t at) { return StoredAt(at) == key || !IsUsed(at); });
  }

  // Returns the key's word, or null.
  const Word* Find(int64_t key) const {
    if (key == 0) [[unlikely]]
      return lines_.back().IsUsed(0) ? lines_.back().words.data() : nullptr;
    for (size_t position = Home(key, mask_);; position = (position + kLineSlots) & mask_) {
      const Line& line = lines_[position / kLineSlots];
      if (const uint32_t places = line.PlacesWith(key, key); places != 0) [[likely]] {
        return &line.words[std::countr_zero(places)];
      }
      if (!line.IsUsed(kLineSlots - 1)) return nullptr;
    }
  }

  // Moves back each later key whose probe would otherwise stop at the gap.
  void Free(size_t gap) {
    if (gap <= mask_) {
      for (size_t next = (gap + 1) & mask_; IsUsed(next); next = (next + 1) & mask_) {
        if (((next - Home(StoredAt(next), mask_)) & mask_) < ((next - gap) & mask_)) continue;
        Set(gap, StoredAt(next), WordAt(next));
        gap = next;
      }
    }
    Set(gap, 0, 0);
  }

 private:
  static int64_t Stored(int64_t key) { return key == 0 ? 1 : key; }

  // The hash is a shorter Mix, of which only the upper bits are good. It depends on the size. Otherwise keys that come
  // in the order of a larger table, as an export has them, would crowd one end of this one and take quadratic time.
  static size_t Home(int64_t key, size_t mask) {
    const uint64_t half_mixed = (key + mask) * 0xBF58476D1CE4E5B9;
    const size_t position = ((half_mixed ^ (half_mixed >> 32)) * 0x94D049BB133111EB) >> std::countl_zero(mask | 1);
    return key == 0 ? mask + 1 : position & -kLineSlots;
  }

  int64_t StoredAt(size_t position) const { return lines_[position / kLineSlots].keys[position % kLineSlots]; }

  void Set(size_t position, int64_t stored, Word word) {
    Line& line = lines_[position / kLineSlots];
    line.keys[position % kLineSlots] = stored;
    line.words[position % kLineSlots] = word;
  }

  Buffer<Line> lines_;
  size_t mask_;
};

using KeyBlock = std::array<int64_t, kBlockKeys>;

// At most kBlockKeys keys from `begin` on. Those of int32 are widened into `room`.
std::span<const int64_t> KeysFrom(const Tensor& keys, int64_t begin, KeyBlock& room) {
  const size_t count = std::min(kBlockKeys, keys.size() - begin);
  if (keys.dtype() == DType::kInt64) return keys.Flat<int64_t>().subspan(begin, count);
  std::copy_n(keys.Flat<int32_t>().data() + begin, count, room.data());
  return std::span(room).first(count);
}

template <typename Body>
void ForBlocks(const Tensor& keys, Body body) {
  KeyBlock room;
  for (int64_t begin = 0; begin < keys.size(); begin += kBlockKeys) body(begin, KeysFrom(keys, begin, room));
}

class IntegerMap final : public KeyMap {
 public:
  int64_t size() const override { return size_; }

  void Find(const Tensor& keys, int64_t begin, std::span<Word> words, std::span<bool> found) const override {
    KeyBlock room;
    slots_.Locate(KeysFrom(keys, begin, room).first(words.size()), [=](size_t i, const Line& line, size_t place) {
      found[i] = line.IsUsed(place);
      words[i] = line.words[place];
    });
  }

  const Word* FindOne(int64_t key) const override { return slots_.Find(key); }
  const Word* FindOne(std::string_view) const override { return nullptr; }

  void Insert(const Tensor& keys, Source source, Sink replaced) override {
    if (!HasRoom(slots_.count(), size_ + keys.size())) Reserve(size_ + CountAbsent(keys));
    std::array<Word, kBlockKeys> words;
    ForBlocks(keys, [&](int64_t begin, std::span<const int64_t> block) {
      source(begin, std::span(words).first(block.size()));
      slots_.Locate(block, [&](size_t i, const Line& line, size_t place) {
        if (line.IsUsed(place)) {
          replaced(line.words[place]);
        } else {
          ++size_;
        }
        slots_.Put(line, place, block[i], words[i]);
      });
    });
  }

  void Remove(const Tensor& keys, Sink removed) override {
    ForBlocks(keys, [&](int64_t, std::span<const int64_t> block) {
      if (CountPresent(block) == 0) return;  // This also fetches their lines. Each removal may move other keys.
      for (const int64_t key : block) {
        const size_t position = slots_.Position(key);
        if (!slots_.IsUsed(position)) continue;
        removed(slots_.WordAt(position));
        slots_.Free(position);
        --size_;
      }
    });
  }

  void CopyKeys(Tensor& keys) const override {
    const auto copy = [&](auto* next) {
      for (size_t position = 0; position <= slots_.count(); ++position) {
        if (slots_.IsUsed(position)) *next++ = slots_.KeyAt(position);
      }
    };
    keys.dtype() == DType::kInt64 ? copy(keys.Flat<int64_t>().data()) : copy(keys.Flat<int32_t>().data());
  }

 private:
  int64_t CountPresent(std::span<const int64_t> block) const {
    int64_t present = 0;
    slots_.Locate(block, [&](size_t, const Line& line, size_t place) { present += line.IsUsed(place); });
    return present;
  }

  int64_t CountAbsent(const Tensor& keys) const {
    int64_t absent = keys.size();
    if (size_ > 0) ForBlocks(keys, [&](int64_t, std::span<const int64_t> block) { absent -= CountPresent(block); });
    return absent;
  }

  void Reserve(int64_t total) {
    if (HasRoom(slots_.count(), total)) return;
    Slots larger(SlotsFor(total));
    KeyBlock keys;
    std::array<Word, kBlockKeys> words;
    for (size_t position = 0; position <= slots_.count();) {
      size_t count = 0;
      for (; position <= slots_.count() && count < kBlockKeys; ++position) {
        keys[count] = slots_.KeyAt(position);
        words[count] = slots_.WordAt(position);
        count += slots_.IsUsed(position);
      }
      larger.Locate(std::span(keys).first(count),
                    [&](size_t i, const Line& line, size_t place) { larger.Put(line, place, keys[i], words[i]); });
    }
    slots_ = std::move(larger);
  }

  Slots slots_{kMinSlots};
  int64_t size_ = 0;
};

std::unique_ptr<KeyMap> MakeIntegerMap() { return std::make_unique<IntegerMap>(); }

}  // namespace
}  // namespace walnut::tables::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::tables {

HWY_EXPORT(MakeIntegerMap);

std::unique_ptr<KeyMap> MakeIntegerMap() { return WALNUT_DISPATCH(MakeIntegerMap)(); }

}  // namespace walnut::tables
#endif
