// The items' features as a part of the blend: how alike two items are described, whatever their events.
#pragma once

#include <cstdint>

#include "models/kinds/blend/item_facts.h"
#include "models/kinds/neighbours/link_table.h"
#include "models/model_data.h"
#include "models/model_part.h"

namespace walnut::models::blend {

struct Content {
  neighbours::LinkTable tokens_of_items;  // Each item's strongest tokens, with their values in its row of features.

  // The other way round, for a few items of each token: those whose value times the length of their factors is largest.
  // That length stands for popularity, in a way that cold items share.
  neighbours::LinkTable items_of_tokens;

  // Both require a model with item features.
  static Content Fit(const ModelData& model, const ItemFacts& facts);
  static Content Load(const ModelData& model, const PartReader& part);

  void Save(const PartWriter& part) const;

  // Returns the cosine of two items' rows of features, as far as their strongest tokens go.
  float Likeness(int32_t item, int32_t other) const;
};

}  // namespace walnut::models::blend
