// String and vector keys: each is read as a run of bytes, which a StringIndex turns into a row.
#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <vector>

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

// The index only grows. A removed key keeps its row, marked as dead, until the dead outnumber the living.
class BytesMap final : public KeyMap {
 public:
  explicit BytesMap(int64_t length) : length_(length) {}

  int64_t size() const override { return size_; }

  void Find(const Tensor& keys, int64_t begin, std::span<Word> words, std::span<bool> found) const override {
    std::array<int32_t, kBlockKeys> rows;
    index_.Find(KeyBytes(keys, length_, begin, std::ssize(words)).views(), std::span(rows).first(words.size()),
                words_.data());
    for (size_t i = 0; i < words.size(); ++i) {
      found[i] = IsAlive(rows[i]);
      words[i] = found[i] ? words_[rows[i]] : 0;
    }
  }

  const Word* FindOne(int64_t) const override { return nullptr; }

  const Word* FindOne(std::string_view key) const override {
    const int32_t row = index_.Find(key, words_.data());
    return IsAlive(row) ? &words_[row] : nullptr;
  }

  void Insert(const Tensor& keys, Source source, Sink replaced) override {
    if (index_.size() > 2 * size_) DropDeadRows();
    const int64_t count = keys.size() / length_;
    Buffer<int32_t> rows(count);
    if (const size_t most = index_.size() + count; most > alive_.size()) {
      words_.resize(most);
      alive_.resize(most);
    }
    if (index_.empty()) index_.Reserve(count);  // A first batch is mostly a whole vocabulary, without repeats.
    for (int64_t begin = 0; begin < count; begin += kBlockKeys) {  // If this throws, it has added only dead rows.
      const int64_t size = std::min(kBlockKeys, count - begin);
      index_.Add(KeyBytes(keys, length_, begin, size).views(), std::span(rows).subspan(begin, size));
    }

    std::array<Word, kBlockKeys> words;
    for (int64_t begin = 0; begin < count; begin += kBlockKeys) {
      const auto block = std::span(words).first(std::min(kBlockKeys, count - begin));
      source(begin, block);
      for (size_t i = 0; i < block.size(); ++i) {
        Kill(rows[begin + i], replaced);
        words_[rows[begin + i]] = block[i];
        alive_[rows[begin + i]] = true;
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
      if (alive_[row]) KeyBytes::Store(index_.Key(row), length_, next++, keys);
    }
  }

 private:
  bool IsAlive(int32_t row) const { return row != StringIndex::kAbsent && alive_[row]; }

  void Kill(int32_t row, Sink sink) {
    if (!IsAlive(row)) return;
    sink(words_[row]);
    alive_[row] = false;
    --size_;
  }

  void DropDeadRows() {
    StringIndex index;
    Buffer<Word> words(size_);
    std::vector<bool> alive(size_, true);
    for (int32_t row = 0; row < index_.size(); ++row) {
      if (alive_[row]) words[index.Add(index_.Key(row))] = words_[row];
    }
    index_ = std::move(index);
    words_ = std::move(words);
    alive_ = std::move(alive);
  }

  int64_t length_;
  StringIndex index_;
  Buffer<Word> words_;  // By row. Like `alive_`, it may be longer than the index.
  std::vector<bool> alive_;
  int64_t size_ = 0;
};

}  // namespace

std::unique_ptr<KeyMap> MakeBytesMap(int64_t length) { return std::make_unique<BytesMap>(length); }

}  // namespace walnut::tables
