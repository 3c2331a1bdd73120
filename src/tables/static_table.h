#pragma once

#include <string>

#include "tables/basic_table.h"

namespace walnut::tables {

// A table that is filled once and is read-only afterwards. Filling requires at least one entry, so the table is
// initialised exactly when it is not empty.
class StaticTable final : public BasicTable {
 public:
  // Describes where the entries `first` and `second` came from, such as "on lines 1 and 3", for an error message.
  using Places = FunctionRef<std::string(int64_t first, int64_t second)>;

  using BasicTable::BasicTable;

  bool initialized() const override { return size() > 0; }
  const Store& Entries() const override;
  void Insert(const Tensor& keys, const Tensor& values) override;
  void Remove(const Tensor& keys) override;
  TableContents Export() const override;
  void Import(const Tensor& keys, const Tensor& values) override;

  // Fills the table, or checks that it holds the same mapping already. Requires checked, non-empty keys and values.
  void Fill(const Tensor& keys, const Tensor& values, Places places);

 private:
  void CheckAbsent(const ScalarKey& /*key*/) const override { Entries(); }
};

}  // namespace walnut::tables
