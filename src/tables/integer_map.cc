// Integer keys, each beside its word, so that a lookup costs one cache miss. Written by hand because no library's map
// takes a batch, and overlapping the misses of a batch is most of the speed.
#include <algorithm>
#include <array>

#include "core/buffer.h"
#include "core/hash.h"
#include "tables/key_map.h"
#include "tables/probing.h"

namespace walnut::tables {
namespace {

struct Slot {
  int64_t key;  // 0 in a free slot.
  Word word;
};

// A probe starts at the head of a cache line, so that most end in the line that was prefetched.
constexpr size_t kLineSlots = kAlignment / sizeof(Slot);

// How many keys ahead of a lookup its prefetch runs.
constexpr size_t kLookahead = 32;

// Linear probing without tombstones. One more slot, after the others, serves the key 0 and holds 1 in its place.
class Slots {
 public:
  explicit Slots(size_t count) : slots_(count + 1, Slot{}), mask_(count - 1) {}

  size_t count() const { return mask_ + 1; }
  Slot& operator[](size_t position) { return slots_[position]; }
  const Slot& operator[](size_t position) const { return slots_[position]; }

  bool IsUsed(size_t position) const { return slots_[position].key != 0; }
  int64_t KeyAt(size_t position) const { return position <= mask_ ? slots_[position].key : 0; }
  void Set(size_t position, int64_t key, Word word) { slots_[position] = {key != 0 ? key : 1, word}; }

  // Calls `visit(i, position)` with the slot that holds each of at most kBlockKeys keys, or else the free one that
  // would. It may set or free that slot. Equal keys are visited in their order.
  template <typename Key, typename Visit>
  void Locate(std::span<const Key> keys, Visit visit) const {
    const Slot* slots = slots_.data();
    std::array<size_t, kBlockKeys> homes;
    for (size_t i = 0; i < keys.size(); ++i) homes[i] = Home(keys[i]);
    for (size_t i = 0; i < std::min(kLookahead, keys.size()); ++i) Prefetch(slots + homes[i]);

    std::array<uint16_t, kBlockKeys> waiting;  // Keys whose probe runs into a second line, which is on its way.
    size_t waiting_count = 0;
    for (size_t i = 0; i < keys.size(); ++i) {
      if (i + kLookahead < keys.size()) Prefetch(slots + homes[i + kLookahead]);
      const size_t passed = SlotsPassed(slots + homes[i], keys[i]);
      if (passed < kLineSlots && keys[i] != 0) {
        visit(i, homes[i] + passed);
      } else {
        Prefetch(slots + ((homes[i] + kLineSlots) & mask_));
        waiting[waiting_count++] = i;
      }
    }
    for (const size_t i : std::span(waiting).first(waiting_count)) {
      const auto ends_probe = [&](size_t at) { return slots[at].key == keys[i] || slots[at].key == 0; };
      visit(i, keys[i] == 0 ? count() : Probe(homes[i], mask_, ends_probe));
    }
  }

  // Moves back each later key whose probe would otherwise stop at the gap.
  void Free(size_t gap) {
    if (gap <= mask_) {
      for (size_t next = (gap + 1) & mask_; IsUsed(next); next = (next + 1) & mask_) {
        if (((next - Home(slots_[next].key)) & mask_) < ((next - gap) & mask_)) continue;
        slots_[gap] = slots_[next];
        gap = next;
      }
    }
    slots_[gap].key = 0;
  }

 private:
  // The hash depends on the size. Otherwise keys that come in the order of a larger table, as an export has them, would
  // crowd one end of this one and take quadratic time.
  size_t Home(int64_t key) const { return Mix(key + mask_) & mask_ & ~(kLineSlots - 1); }

  // How many of a line's slots come before the key or a free one. It has no branch, since none could be predicted.
  static size_t SlotsPassed(const Slot* line, int64_t key) {
    size_t passed = 0;
    size_t going = 1;
#pragma GCC unroll 4
    for (size_t i = 0; i < kLineSlots; ++i) {
      going &= static_cast<size_t>(line[i].key != key) & static_cast<size_t>(line[i].key != 0);
      passed += going;
    }
    return passed;
  }

  Buffer<Slot> slots_;
  size_t mask_;
};

template <typename Key>
class IntegerMap final : public KeyMap {
 public:
  int64_t size() const override { return size_; }

  void Find(const Tensor& keys, int64_t begin, std::span<Word> words, std::span<bool> found) const override {
    const Slot* slots = &slots_[0];
    slots_.Locate(keys.Flat<Key>().subspan(begin, words.size()), [=](size_t i, size_t position) {
      words[i] = slots[position].word;
      found[i] = slots[position].key != 0;
    });
  }

  void Insert(const Tensor& keys, Source source, Sink replaced) override {
    if (!HasRoom(slots_.count(), size_ + keys.size())) Reserve(size_ + CountAbsent(keys));
    std::array<Word, kBlockKeys> words;
    ForBlocks(keys, [&](int64_t begin, std::span<const Key> block) {
      source(begin, std::span(words).first(block.size()));
      slots_.Locate(block, [&](size_t i, size_t position) {
        if (slots_.IsUsed(position)) {
          replaced(slots_[position].word);
        } else {
          ++size_;
        }
        slots_.Set(position, block[i], words[i]);
      });
    });
  }

  void Remove(const Tensor& keys, Sink removed) override {
    ForBlocks(keys, [&](int64_t, std::span<const Key> block) {
      slots_.Locate(block, [&](size_t, size_t position) {
        if (!slots_.IsUsed(position)) return;
        removed(slots_[position].word);
        slots_.Free(position);
        --size_;
      });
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
      slots_.Locate(block, [&](size_t, size_t position) { absent -= slots_.IsUsed(position); });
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
      larger.Locate(std::span<const int64_t>(keys.data(), count),
                    [&](size_t i, size_t free) { larger.Set(free, keys[i], words[i]); });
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
