// Integer keys, each beside its word, so that a lookup costs one cache miss. Written by hand because no library's map
// takes a batch, and overlapping the misses of a batch is most of the speed.
#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/buffer.h"
#include "core/parallel.h"
#include "tables/key_map.h"
#include "tables/probing.h"

namespace walnut::tables {
namespace {

struct Slot {
  int64_t key;  // 0 in a free slot.
  Word word;
};

// Probes go a cache line at a time.
constexpr size_t kLineSlots = kAlignment / sizeof(Slot);
static_assert(kLineSlots == 4, "PlaceIn and Put spell a line out");

// How many keys ahead of a lookup its prefetch runs.
constexpr size_t kLookahead = 48;

// Enough to be worth clearing on another thread.
constexpr int64_t kTaskSlots = 1 << 19;

// Linear probing without tombstones. Every probe starts at the head of a line, so each line fills from its head, and
// a key is absent once a line's last slot is free. One more line, after the others, serves the key 0 and holds 1 in its
// place.
class Slots {
 public:
  explicit Slots(size_t count) : slots_(count + kLineSlots), mask_(count - 1) {
    // The first touch of fresh pages can cost more than the inserts that follow.
    ParallelFor(std::ssize(slots_), kTaskSlots,
                [&](int64_t begin, int64_t end) { std::fill(slots_.begin() + begin, slots_.begin() + end, Slot{}); });
  }

  size_t count() const { return mask_ + 1; }
  const Slot& operator[](size_t position) const { return slots_[position]; }
  bool IsUsed(size_t position) const { return slots_[position].key != 0; }
  int64_t KeyAt(size_t position) const { return position <= mask_ ? slots_[position].key : 0; }

  // Calls `visit(i, slot, is_final)` for each of at most kBlockKeys keys, until `is_final`: the slot then holds the key
  // or is free. Equal keys are visited in their order, and `visit` may Put.
  //
  // Each round takes the keys that are still open one line further. No branch depends on what a line holds, since none
  // could be predicted, and a wrong guess would throw away the loads that are under way.
  template <typename Key, typename Visit>
  void Locate(std::span<const Key> keys, Visit visit) const {
    const Slot* const slots = slots_.data();
    const size_t mask = mask_;
    std::array<const Slot*, kBlockKeys + kLookahead> lines;
    std::array<uint32_t, kBlockKeys> open;  // The key that each of `lines` is for.
    for (size_t i = 0; i < keys.size(); ++i) {
      open[i] = i;
      lines[i] = slots + Home(keys[i], mask);
    }
    for (size_t count = keys.size(); count > 0;) {
      std::fill_n(&lines[count], kLookahead, slots);
      for (size_t j = 0; j < std::min(kLookahead, count); ++j) Prefetch(lines[j]);
      for (size_t j = 0, end = std::exchange(count, 0); j < end; ++j) {
        Prefetch(lines[j + kLookahead]);
        const Slot* line = lines[count] = lines[j];
        const size_t i = open[count] = open[j];
        const int64_t key = Stored(keys[i]);
        const Slot& slot = line[PlaceIn(line, key)];
        const bool is_final = std::min<uint64_t>(slot.key ^ key, slot.key) == 0;
        visit(i, slot, is_final);
        count += !is_final;
      }
      for (size_t j = 0; j < count; ++j) lines[j] = slots + ((lines[j] - slots + kLineSlots) & mask);
    }
  }

  // Stores a key in its final slot, or if that is free, in the first free one of that line.
  void Put(const Slot& slot, int64_t key, Word word) {
    size_t position = &slot - slots_.data();
    const size_t line = position & -kLineSlots;
    if (slot.key == 0) position = line + IsUsed(line) + IsUsed(line + 1) + IsUsed(line + 2);
    slots_[position] = {Stored(key), word};
  }

  // For one key on its own: the slot that holds it, or a free one.
  size_t Position(int64_t key) const {
    if (key == 0) return count();
    return Probe(Home(key, mask_), mask_, [&](size_t at) { return slots_[at].key == key || !IsUsed(at); });
  }

  // Moves back each later key whose probe would otherwise stop at the gap.
  void Free(size_t gap) {
    if (gap <= mask_) {
      for (size_t next = (gap + 1) & mask_; IsUsed(next); next = (next + 1) & mask_) {
        if (((next - Home(slots_[next].key, mask_)) & mask_) < ((next - gap) & mask_)) continue;
        slots_[gap] = slots_[next];
        gap = next;
      }
    }
    slots_[gap].key = 0;
  }

 private:
  static int64_t Stored(int64_t key) { return key + (key == 0); }

  // The hash is a shorter Mix, of which only the upper bits are good. It depends on the size. Otherwise keys that come
  // in the order of a larger table, as an export has them, would crowd one end of this one and take quadratic time.
  static size_t Home(int64_t key, size_t mask) {
    if (key == 0) [[unlikely]] {
      return mask + 1;
    }
    const uint64_t half_mixed = (key + mask) * 0xBF58476D1CE4E5B9;
    return (((half_mixed ^ (half_mixed >> 32)) * 0x94D049BB133111EB) >> std::countl_zero(mask)) & -kLineSlots;
  }

  // The key's place in the line, or else the last place.
  static size_t PlaceIn(const Slot* line, int64_t key) {
    const auto holds = [&](size_t place) { return static_cast<size_t>(line[place].key == key); };
    return 3 - 3 * holds(0) - 2 * holds(1) - holds(2);
  }

  Buffer<Slot> slots_;
  size_t mask_;
};

template <typename Key>
class IntegerMap final : public KeyMap {
 public:
  int64_t size() const override { return size_; }

  void Find(const Tensor& keys, int64_t begin, std::span<Word> words, std::span<bool> found) const override {
    slots_.Locate(keys.Flat<Key>().subspan(begin, words.size()), [=](size_t i, const Slot& slot, bool) {
      found[i] = slot.key != 0;
      words[i] = slot.word;
    });
  }

  void Insert(const Tensor& keys, Source source, Sink replaced) override {
    if (!HasRoom(slots_.count(), size_ + keys.size())) Reserve(size_ + CountAbsent(keys));
    std::array<Word, kBlockKeys> words;
    ForBlocks(keys, [&](int64_t begin, std::span<const Key> block) {
      source(begin, std::span(words).first(block.size()));
      slots_.Locate(block, [&](size_t i, const Slot& slot, bool is_final) {
        if (!is_final) return;
        if (slot.key != 0) {
          replaced(slot.word);
        } else {
          ++size_;
        }
        slots_.Put(slot, block[i], words[i]);
      });
    });
  }

  void Remove(const Tensor& keys, Sink removed) override {
    ForBlocks(keys, [&](int64_t, std::span<const Key> block) {
      slots_.Locate(block,
                    [](size_t, const Slot&, bool) {});  // Only fetches their lines: each removal moves other keys.
      for (const Key key : block) {
        const size_t position = slots_.Position(key);
        if (!slots_.IsUsed(position)) continue;
        removed(slots_[position].word);
        slots_.Free(position);
        --size_;
      }
    });
  }

  void CopyKeys(Tensor& keys) const override {
    Key* next = keys.Flat<Key>().data();
    for (size_t position = 0; position <= slots_.count(); ++position) {
      if (slots_.IsUsed(position)) *next++ = slots_.KeyAt(position);
    }
  }

 private:
  template <typename Body>
  static void ForBlocks(const Tensor& keys, Body body) {
    for (int64_t begin = 0; begin < keys.size(); begin += kBlockKeys) {
      body(begin, keys.Flat<Key>().subspan(begin, std::min(kBlockKeys, keys.size() - begin)));
    }
  }

  int64_t CountAbsent(const Tensor& keys) const {
    int64_t absent = keys.size();
    if (size_ == 0) return absent;
    ForBlocks(keys, [&](int64_t, std::span<const Key> block) {
      slots_.Locate(block, [&](size_t, const Slot& slot, bool is_final) { absent -= is_final && slot.key != 0; });
    });
    return absent;
  }

  void Reserve(int64_t total) {
    if (HasRoom(slots_.count(), total)) return;
    Slots larger(SlotsFor(total));
    std::array<int64_t, kBlockKeys> keys;
    std::array<Word, kBlockKeys> words;
    for (size_t position = 0; position <= slots_.count();) {
      size_t count = 0;
      for (; position <= slots_.count() && count < kBlockKeys; ++position) {
        keys[count] = slots_.KeyAt(position);
        words[count] = slots_[position].word;
        count += slots_.IsUsed(position);
      }
      larger.Locate(std::span<const int64_t>(keys.data(), count), [&](size_t i, const Slot& free, bool is_final) {
        if (is_final) larger.Put(free, keys[i], words[i]);
      });
    }
    slots_ = std::move(larger);
  }

  Slots slots_{kMinSlots};
  int64_t size_ = 0;
};

}  // namespace

std::unique_ptr<KeyMap> MakeIntegerMap(DType dtype) {
  if (dtype == DType::kInt32) return std::make_unique<IntegerMap<int32_t>>();
  return std::make_unique<IntegerMap<int64_t>>();
}

}  // namespace walnut::tables
