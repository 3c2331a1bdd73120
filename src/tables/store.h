// The storage that all tables share: a KeyMap for the keys, and a ValueStore for the values.
#pragma once

#include <cstdint>
#include <memory>

#include "tables/key_map.h"
#include "tables/value_store.h"
#include "walnut/table.h"

namespace walnut::tables {

// The dtype and shape of one key and of one value. Each shape is that of a scalar or of a vector.
struct Schema {
  DType key_dtype;
  DType value_dtype;
  Shape key_shape;
  Shape value_shape;

  // Returns the batch shape: the axes of `keys` that come before those of one key.
  Shape BatchOf(const Tensor& keys) const { return keys.shape().Slice(0, keys.rank() - key_shape.rank()); }
};

// Holds a table's entries. Its methods behave like those of Table, but they neither check arguments nor lock.
class Store {
 public:
  explicit Store(const Schema& schema);

  int64_t size() const { return keys_->size(); }
  Tensor Find(const Tensor& keys, const Tensor& defaults) const;
  Tensor Contains(const Tensor& keys) const;
  void Insert(const Tensor& keys, const Tensor& values);
  void Remove(const Tensor& keys);
  TableContents Export() const;

  // Requires scalar keys and values.
  template <typename Key>
  bool FindInto(Key key, void* value) const {
    const Word* word = keys_->FindOne(key);
    if (word != nullptr) values_.UnpackScalar(*word, value);
    return word != nullptr;
  }

  // These two give access in place to a store from scalar keys to non-empty vectors of float32. A key's vector is a row
  // of vectors(), and keeps that row until the key is overwritten or removed. An Insert invalidates the view.
  static constexpr int64_t kNoRow = -1;
  Buffer<int64_t> RowsOf(const Tensor& keys) const;
  MatrixView<float> vectors() { return values_.vectors(); }

 private:
  using Found = FunctionRef<void(int64_t begin, std::span<const Word> words, std::span<const bool> found)>;

  // Looks the keys up block by block, and calls `use` with each block's results, from several threads for a large
  // batch.
  void FindBlocks(const Tensor& keys, Found use) const;

  Schema schema_;
  std::unique_ptr<KeyMap> keys_;
  ValueStore values_;
};

}  // namespace walnut::tables
