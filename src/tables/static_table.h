#pragma once

#include <string>

#include "tables/basic_table.h"

namespace walnut::tables {

// Filled once, then read-only. It is never filled with nothing, so it is initialised exactly when it is not empty.
class StaticTable final : public BasicTable {
 public:
  // Words for where entries `first` and `second` came from, such as "on lines 1 and 3".
  using Places = FunctionRef<std::string(int64_t first, int64_t second)>;

  using BasicTable::BasicTable;

  bool initialized() const override { return size() > 0; }
  const Store& Entries() const override;
  void Insert(const Tensor& keys, const Tensor& values) override;
  void Remove(const Tensor& keys) override;
  TableContents Export() const override;
  void Import(const Tensor& keys, const Tensor& values) override;

  // Expects checked keys and values, at least one of each.
  void Fill(const Tensor& keys, const Tensor& values, Places places);
};

}  // namespace walnut::tables
