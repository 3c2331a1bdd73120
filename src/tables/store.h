#pragma once

#include <cstdint>
#include <memory>

#include "tables/key_map.h"
#include "tables/value_store.h"
#include "walnut/table.h"

namespace walnut::tables {

// What one key and one value are. Each shape is a scalar's or a vector's.
struct Schema {
  DType key_dtype;
  DType value_dtype;
  Shape key_shape;
  Shape value_shape;

  // The axes of `keys` that come before those of one key.
  Shape BatchOf(const Tensor& keys) const { return keys.shape().Slice(0, keys.rank() - key_shape.rank()); }
};

// The entries of a table of any kind. Its methods do what those of Table do, but neither check nor lock.
class Store {
 public:
  explicit Store(const Schema& schema);

  int64_t size() const { return keys_->size(); }
  Tensor Find(const Tensor& keys, const Tensor& defaults) const;
  Tensor Contains(const Tensor& keys) const;
  void Insert(const Tensor& keys, const Tensor& values);
  void Remove(const Tensor& keys);
  TableContents Export() const;

 private:
  using Found = FunctionRef<void(int64_t begin, std::span<const Word> words, std::span<const bool> found)>;

  // Calls `use` for each block of keys, from several threads if there are many.
  void FindBlocks(const Tensor& keys, Found use) const;

  Schema schema_;
  std::unique_ptr<KeyMap> keys_;
  ValueStore values_;
};

}  // namespace walnut::tables
