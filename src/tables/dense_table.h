#pragma once

#include <optional>

#include "tables/basic_table.h"

namespace walnut::tables {

// MutableDenseHashTable's rules on the same store as every other kind. Its buckets show only in Export and Import, so
// they are counted and not kept: no load factor and no pattern of keys or removals can slow a lookup.
class DenseTable final : public BasicTable {
 public:
  DenseTable(const Tensor& empty_key, DType value_dtype, const DenseTableOptions& options);

  void CheckKeys(const Tensor& keys) const override;
  void Insert(const Tensor& keys, const Tensor& values) override;
  void Remove(const Tensor& keys) override;
  TableContents Export() const override;
  void Import(const Tensor& keys, const Tensor& values) override;
  TableContents Snapshot() const override { return Export(); }
  void Restore(const Tensor& keys, const Tensor& values) override { Import(keys, values); }

  // The empty key, and then the deleted key if there is one: [1 or 2] + the key shape.
  Tensor ReservedKeys() const;

  // An export marks its free buckets with its table's reserved keys, so a table with others would misread it.
  void CheckReservedKeys(const Tensor& saved) const;

 private:
  int64_t key_length() const { return empty_key_.size(); }
  int64_t value_length() const { return schema().value_shape.ElementCount(); }

  // Refuses a count of buckets that could not be exported.
  void RequireRoom(int64_t buckets) const;

  // The rows of `keys` that hold neither reserved key.
  Buffer<int64_t> OrdinaryRows(const Tensor& keys) const;

  Tensor empty_key_;
  std::optional<Tensor> deleted_key_;
  float max_load_factor_;
  int64_t buckets_;
};

}  // namespace walnut::tables
