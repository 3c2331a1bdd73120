// String and vector keys: each is read as a run of bytes, which a StringIndex turns into a row.
#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "core/prefetch.h"
#include "core/same_text.h"
#include "tables/key_map.h"
#include "tables/string_index.h"

namespace walnut::tables {
namespace {

// The bytes of some keys. Only a vector of strings has to be copied: each string follows its length.
class KeyBytes {
 public:
  KeyBytes(const Tensor& keys, int64_t length, int64_t begin, int64_t count) : views_(count) {
    if (keys.dtype() != DType::kString) {
      const size_t width = length * SizeOf(keys.dtype());
      const auto* bytes = static_cast<const char*>(keys.data());
      for (int64_t i = 0; i < count; ++i) views_[i] = {bytes + (begin + i) * width, width};
      return;
    }
    const auto strings = keys.Flat<std::string>().subspan(begin * length, count * length);
    if (length == 1) {
      std::ranges::copy(strings, views_.begin());
      return;
    }
    joined_.reserve(count);
    for (int64_t i = 0; i < count; ++i) views_[i] = joined_.emplace_back(Join(strings.subspan(i * length, length)));
  }

  std::span<const std::string_view> views() const { return views_; }

  // The reverse, for one key.
  static void Store(std::string_view bytes, int64_t length, int64_t row, Tensor& keys) {
    if (keys.dtype() != DType::kString) {
      bytes.copy(static_cast<char*>(keys.data()) + row * bytes.size(), bytes.size());
    } else if (length == 1) {
      keys.Flat<std::string>()[row] = bytes;
    } else {
      Split(bytes, keys.Flat<std::string>().subspan(row * length, length));
    }
  }

 private:
  static std::string Join(std::span<const std::string> parts) {
    std::string joined;
    for (const std::string& part : parts) {
      const size_t size = part.size();
      joined.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(part);
    }
    return joined;
  }

  static void Split(std::string_view joined, std::span<std::string> parts) {
    for (std::string& part : parts) {
      size_t size = 0;
      std::memcpy(&size, joined.data(), sizeof(size));
      part = joined.substr(sizeof(size), size);
      joined.remove_prefix(sizeof(size) + size);
    }
  }

  Buffer<std::string_view> views_;
  std::vector<std::string> joined_;
};

// What the map knows of a row. A copy of a short key lies beside its word, so that one cache miss confirms a guessed
// row and gives its answer, where the index would take two more.
struct Entry {
  static constexpr size_t kShortKey = 15;

  static bool IsShort(std::string_view key) { return key.size() <= kShortKey; }

  static Entry Dead(std::string_view key) {
    Entry entry{.size = static_cast<uint8_t>(std::min(key.size(), kShortKey + 1))};
    key.copy(entry.bytes, kShortKey);
    return entry;
  }

  bool Confirms(std::string_view key) const { return size <= kShortKey && SameText({bytes, size}, key); }

  Word word;
  char bytes[kShortKey];
  uint8_t size : 7;
  bool is_alive : 1;
};

// The index only grows. A removed key keeps its row, marked as dead, until the dead outnumber the living.
class BytesMap final : public KeyMap {
 public:
  explicit BytesMap(int64_t length) : length_(length) {}

  int64_t size() const override { return size_; }

  void Find(const Tensor& keys, int64_t begin, std::span<Word> words, std::span<bool> found) const override {
    const KeyBytes bytes(keys, length_, begin, std::ssize(words));
    const std::span<const std::string_view> views = bytes.views();
    std::array<int32_t, kBlockKeys> buffer;
    const std::span rows = std::span(buffer).first(views.size());
    // A long key confirms no guess, and its search from the start overlaps with no other.
    const bool guesses = 8 * std::ranges::count_if(views, Entry::IsShort) >= 7 * std::ssize(views);
    guesses ? index_.Guess(views, rows) : index_.Find(views, rows);

    for (size_t i = 0; i < std::min(kLookahead, rows.size()); ++i) PrefetchEntry(rows[i]);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (i + kLookahead < rows.size()) PrefetchEntry(rows[i + kLookahead]);
      int32_t row = rows[i];
      if (guesses && row != StringIndex::kAbsent && !entries_[row].Confirms(views[i])) row = index_.Find(views[i]);
      found[i] = IsAlive(row);
      words[i] = found[i] ? entries_[row].word : 0;
    }
  }

  void Insert(const Tensor& keys, Source source, Sink replaced) override {
    if (index_.size() > 2 * size_) DropDeadRows();
    const int64_t count = keys.size() / length_;
    Buffer<int32_t> rows(count);
    entries_.resize(std::max<size_t>(entries_.size(), index_.size() + count));
    if (index_.empty()) index_.Reserve(count);  // A first batch is mostly a whole vocabulary, without repeats.
    for (int64_t begin = 0; begin < count; begin += kBlockKeys) {  // If this throws, it has added only dead rows.
      const int64_t size = std::min(kBlockKeys, count - begin);
      const int32_t known = index_.size();
      index_.Add(KeyBytes(keys, length_, begin, size).views(), std::span(rows).subspan(begin, size));
      for (int32_t row = known; row < index_.size(); ++row) entries_[row] = Entry::Dead(index_.Key(row));
    }

    std::array<Word, kBlockKeys> words;
    for (int64_t begin = 0; begin < count; begin += kBlockKeys) {
      const auto block = std::span(words).first(std::min(kBlockKeys, count - begin));
      source(begin, block);
      for (size_t i = 0; i < block.size(); ++i) {
        Kill(rows[begin + i], replaced);
        entries_[rows[begin + i]].word = block[i];
        entries_[rows[begin + i]].is_alive = true;
        ++size_;
      }
    }
  }

  void Remove(const Tensor& keys, Sink removed) override {
    Buffer<int32_t> rows(keys.size() / length_);
    index_.Find(KeyBytes(keys, length_, 0, std::ssize(rows)).views(), rows);
    for (const int32_t row : rows) Kill(row, removed);
  }

  void CopyKeys(Tensor& keys) const override {
    int64_t next = 0;
    for (int32_t row = 0; row < index_.size(); ++row) {
      if (IsAlive(row)) KeyBytes::Store(index_.Key(row), length_, next++, keys);
    }
  }

 private:
  static constexpr size_t kLookahead = 32;

  bool IsAlive(int32_t row) const { return row != StringIndex::kAbsent && entries_[row].is_alive; }

  void PrefetchEntry(int32_t row) const {
    if (row == StringIndex::kAbsent) return;
    Prefetch(&entries_[row].word);
    Prefetch(&entries_[row].bytes[Entry::kShortKey - 1]);  // It may reach into the next cache line.
  }

  void Kill(int32_t row, Sink sink) {
    if (!IsAlive(row)) return;
    sink(entries_[row].word);
    entries_[row].is_alive = false;
    --size_;
  }

  void DropDeadRows() {
    StringIndex index;
    Buffer<Entry> entries(size_);
    for (int32_t row = 0; row < index_.size(); ++row) {
      if (IsAlive(row)) entries[index.Add(index_.Key(row))] = entries_[row];
    }
    index_ = std::move(index);
    entries_ = std::move(entries);
  }

  int64_t length_;
  StringIndex index_;
  Buffer<Entry> entries_;  // By row. Any beyond the index's size are not initialised.
  int64_t size_ = 0;
};

}  // namespace

std::unique_ptr<KeyMap> MakeBytesMap(int64_t length) { return std::make_unique<BytesMap>(length); }

}  // namespace walnut::tables
