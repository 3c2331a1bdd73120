#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/function_ref.h"
#include "walnut/tensor.h"

namespace walnut::tables {

// A value of up to 8 bytes, or the number of the row where a wider one is kept.
using Word = uint64_t;

// Work on a batch goes this many keys at a time, so that what lies between its steps stays in the cache.
inline constexpr int64_t kBlockKeys = 1024;

// Maps keys to words. It reads a tensor of keys as flat rows of one key each, and checks neither dtype nor size.
// Const methods may run side by side. A call that throws has changed nothing.
class KeyMap {
 public:
  // Neither may throw. `Source` fills in the words for the keys from `begin` on. `Sink` takes a word that has left.
  using Source = FunctionRef<void(int64_t begin, std::span<Word> words)>;
  using Sink = FunctionRef<void(Word)>;

  virtual ~KeyMap() = default;

  virtual int64_t size() const = 0;

  // For at most kBlockKeys keys from `begin` on. The word of an absent key means nothing.
  virtual void Find(const Tensor& keys, int64_t begin, std::span<Word> words, std::span<bool> found) const = 0;

  // If a key repeats, its last word wins.
  virtual void Insert(const Tensor& keys, Source source, Sink replaced) = 0;

  virtual void Remove(const Tensor& keys, Sink removed) = 0;

  // Writes every key to a tensor of size() rows.
  virtual void CopyKeys(Tensor& keys) const = 0;
};

// For keys of one int32 or int64.
std::unique_ptr<KeyMap> MakeIntegerMap();

// For keys of `length` integers or strings.
std::unique_ptr<KeyMap> MakeBytesMap(int64_t length);

}  // namespace walnut::tables
