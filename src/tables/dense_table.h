#pragma once

#include <optional>

#include "tables/basic_table.h"

namespace walnut::tables {

// Implements the rules of MutableDenseHashTable on the same Store as the other tables. Its buckets are visible only in
// Export and Import, so it tracks their number and does not store them. Thus no load factor, and no pattern of keys or
// removals, can slow a lookup.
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

  // Returns the empty key, followed by the deleted key if there is one. The shape is [1 or 2] + the key shape.
  Tensor ReservedKeys() const;

  // Throws InvalidArgument unless `saved` equals ReservedKeys(). An export marks its free buckets with the reserved
  // keys, so a table with different ones would misread it.
  void CheckReservedKeys(const Tensor& saved) const;

 private:
  void CheckAbsent(const ScalarKey& key) const override;

  int64_t key_length() const { return empty_key_.size(); }
  int64_t value_length() const { return schema().value_shape.ElementCount(); }

  // Throws ResourceExhausted if an export of this many buckets would not fit in memory.
  void RequireRoom(int64_t buckets) const;

  // Returns the rows of `keys` that hold neither reserved key.
  Buffer<int64_t> OrdinaryRows(const Tensor& keys) const;

  Tensor empty_key_;
  std::optional<Tensor> deleted_key_;
  float max_load_factor_;
  int64_t buckets_;
};

}  // namespace walnut::tables
