// Finds the items that meet conditions on their attributes, without a pass over the table.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/lazy.h"
#include "models/catalogue/attributes.h"
#include "models/catalogue/column_index.h"
#include "walnut/model.h"

namespace walnut::models {

// One byte for each item: 1 if it is in the set, and otherwise 0.
using ItemMask = std::vector<uint8_t>;

// Each column is indexed when a condition first names it, and the masks of the latest conditions are kept. Any thread
// may call any method, and none waits for another.
class AttributeIndex {
 public:
  static constexpr size_t kMostCachedMasks = 64;
  static constexpr size_t kMostCachedBytes = size_t{32} << 20;  // The latest mask is kept even if it is larger.

  AttributeIndex(Attributes attributes, data::Ids items);

  // Indexes every column now, so that no later call has to.
  void Prepare() const;

  // Returns the items that meet all the conditions, of which there must be at least one. Appends each condition that
  // no item meets to `unmet`, as "column=value". Throws InvalidArgument for a column that the table lacks.
  std::shared_ptr<const ItemMask> Matching(std::span<const Condition> conditions,
                                           std::vector<std::string>& unmet) const;

 private:
  // A condition in a form that does not depend on its spelling. An item meets it by having any of the values.
  struct Term {
    int32_t column;
    std::vector<int32_t> values;

    auto operator<=>(const Term&) const = default;
  };

  struct CachedMask {
    std::vector<Term> terms;
    std::shared_ptr<const ItemMask> mask;
    size_t bytes = 0;
  };

  const ColumnIndex& IndexOf(int32_t column) const;
  ItemMask Evaluate(std::span<const Term> terms) const;
  std::shared_ptr<const ItemMask> Recall(const std::vector<Term>& terms) const;
  void Remember(std::vector<Term> terms, std::shared_ptr<const ItemMask> mask) const;

  Attributes attributes_;
  data::Ids items_;
  Lazy<std::vector<int32_t>> item_of_row_;
  std::vector<Lazy<ColumnIndex>> columns_;

  // A thread that finds the mutex taken does without the cache. It therefore cannot hang in a forked child.
  mutable std::mutex cache_mutex_;
  mutable std::list<CachedMask> cache_;  // The most recently used comes first.
  mutable size_t cached_bytes_ = 0;
};

}  // namespace walnut::models
