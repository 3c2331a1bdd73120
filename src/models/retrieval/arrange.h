// The last step of a list: pins, caps, boosts and the offset.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/function_ref.h"
#include "models/catalogue/attribute_index.h"
#include "models/scorer.h"

namespace walnut::models {

// The rules of ListOptions that arrange a list, in terms of rows.
struct Arrangement {
  struct ColumnCap {
    int32_t column = 0;
    int64_t most = 0;
  };

  struct Move {
    ItemBits items;
    int64_t places = 0;
  };

  const AttributeIndex* attributes = nullptr;
  std::vector<int32_t> pins;  // Distinct.
  std::vector<ColumnCap> caps;
  std::vector<Move> boosts;
  int64_t offset = 0;
  bool has_candidates = false;  // Whether the scorer ranks only candidates, of which it draws more for a longer list.

  bool changes_nothing() const { return pins.empty() && caps.empty() && boosts.empty() && offset == 0; }
};

// Returns the best rows within the limits, best first. A list that is shorter than they ask has all that qualify.
using RowRanker = FunctionRef<ItemList(const ListLimits&)>;

// Returns the limits of the first call that an arranged list makes for its rows, so that many lists can share a scan.
ListLimits FirstRound(const Arrangement& rules, ListLimits limits);

// Returns the page of the arranged list. `pins` are those of the arrangement that the filters allow, with their scores.
// `first_round` is what `best` gives for FirstRound, and `best` is called only if that is not enough.
ItemList Arranged(const Arrangement& rules, const ListLimits& limits, ItemList pins, ItemList first_round,
                  RowRanker best);

}  // namespace walnut::models
