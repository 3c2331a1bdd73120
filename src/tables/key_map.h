// The hash map inside a table, which maps each key to one 64-bit word.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "core/function_ref.h"
#include "walnut/tensor.h"

namespace walnut::tables {

// A Word holds a value of up to 8 bytes, or the number of the ValueStore row that holds a wider one.
using Word = uint64_t;

// A batch is processed this many keys at a time, so that intermediate results stay in the cache.
inline constexpr int64_t kBlockKeys = 1024;

// Maps keys to words. It reads a tensor of keys as flat rows of one key each, and checks neither dtype nor size. Const
// methods may run concurrently. A call that throws has changed nothing.
class KeyMap {
 public:
  // A Source fills in the words for the keys from `begin` on. A Sink receives each word that is replaced or removed.
  // Neither may throw.
  using Source = FunctionRef<void(int64_t begin, std::span<Word> words)>;
  using Sink = FunctionRef<void(Word)>;

  virtual ~KeyMap() = default;

  virtual int64_t size() const = 0;

  // Looks up at most kBlockKeys keys, from `begin` on. The word of an absent key is unspecified.
  virtual void Find(const Tensor& keys, int64_t begin, std::span<Word> words, std::span<bool> found) const = 0;

  // These return the word of one scalar key, or null. The word is valid until the map changes.
  virtual const Word* FindOne(int64_t key) const = 0;
  virtual const Word* FindOne(std::string_view key) const = 0;

  // If a key repeats, its last word wins.
  virtual void Insert(const Tensor& keys, Source source, Sink replaced) = 0;

  virtual void Remove(const Tensor& keys, Sink removed) = 0;

  // Writes every key to a tensor of size() rows.
  virtual void CopyKeys(Tensor& keys) const = 0;
};

// Returns a map whose keys are single int32 or int64 values.
std::unique_ptr<KeyMap> MakeIntegerMap();

// Returns a map whose keys each consist of `length` integers or strings.
std::unique_ptr<KeyMap> MakeBytesMap(int64_t length);

}  // namespace walnut::tables
