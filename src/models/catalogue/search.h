// Finds items by the words of their ids and titles.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "models/catalogue/attribute_index.h"

namespace walnut::models {

struct ItemMatches {
  int64_t count = 0;          // How many items match in all.
  std::vector<int32_t> best;  // The rows of the first n.
};

// An item matches if its id or its title contains each word of the text, in any case. One whose id or title is the
// whole text comes first, and the others go by `popularity`, which has a score for each item.
ItemMatches SearchCatalogue(const AttributeIndex& catalogue, std::span<const float> popularity, std::string_view text,
                            int64_t n);

}  // namespace walnut::models
