// The items' attributes by row: their cells, and the items that meet conditions, without a pass over the table.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/lazy.h"
#include "models/catalogue/attributes.h"
#include "models/catalogue/cell_layer.h"
#include "models/catalogue/column_index.h"

namespace walnut::models {

// A condition in terms of the index. An item meets it by having any of the values, or a number in any of the intervals.
struct Term {
  int32_t column = 0;
  std::vector<std::string> values;
  std::vector<Interval> intervals;
  bool is_negated = false;

  bool operator==(const Term&) const = default;
};

struct Matches {
  ItemMask mask;               // The items that meet all the terms.
  std::vector<int32_t> unmet;  // The positions of the terms that no item meets.
};

// Each column is indexed when a condition first names it, and the matches of the latest conditions are kept. Any thread
// may call any method, and none waits for another.
class AttributeIndex {
 public:
  static constexpr size_t kMostCachedMatches = 64;
  static constexpr size_t kMostCachedBytes = size_t{32} << 20;  // The latest matches are kept even if they are larger.

  AttributeIndex(Attributes attributes, data::Ids items);

  // Makes an index in which these cells, by column, lie over those of `earlier`. It shares all that has not changed.
  AttributeIndex(const AttributeIndex& earlier, const std::map<int32_t, ItemCells>& changes);

  const Attributes& table() const { return stored_->attributes; }  // It lacks any changed cells.
  const data::Ids& items() const { return stored_->items; }

  // Indexes every column now, so that no later call has to.
  void Prepare() const;

  // Both are empty where the item has none.
  std::string_view Cell(int32_t item, int32_t column) const;
  std::string_view Title(int32_t item) const;

  const AttributeType& TypeOf(int32_t column) const;

  // Whether some cell of the column has or had this value.
  bool HasValue(int32_t column, std::string_view value) const;

  // Returns the text in which the stored table has this number in the column, or an empty one if it lacks the number.
  std::string_view SpellingOf(int32_t column, double number) const;

  ItemBits Meeting(const Term& term) const;
  std::shared_ptr<const Matches> MeetingAll(std::vector<Term> terms) const;

 private:
  struct Stored {
    Attributes attributes;
    data::Ids items;
    Lazy<std::vector<int32_t>> item_of_row;
    std::vector<Lazy<ColumnIndex>> columns;
  };

  struct CachedMatches {
    std::vector<Term> terms;
    std::shared_ptr<const Matches> matches;
    size_t bytes = 0;
  };

  const ColumnIndex& StoredIndex(int32_t column) const;
  std::shared_ptr<const Matches> Recall(const std::vector<Term>& terms) const;
  void Remember(std::vector<Term> terms, std::shared_ptr<const Matches> matches) const;

  std::shared_ptr<const Stored> stored_;
  std::vector<CellLayer::Stack> changes_;  // One for each column.

  // A thread that finds the mutex taken does without the cache. It therefore cannot hang in a forked child.
  mutable std::mutex cache_mutex_;
  mutable std::list<CachedMatches> cache_;  // The most recently used comes first.
  mutable size_t cached_bytes_ = 0;
};

}  // namespace walnut::models
