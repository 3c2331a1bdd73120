// What a Model is made of: the parts that every kind shares, and a scorer for the rest.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "data/ids.h"
#include "data/interactions.h"
#include "models/baskets/baskets.h"
#include "models/blocks.h"
#include "models/catalogue/attributes.h"
#include "models/factors.h"
#include "models/features/space.h"
#include "models/hidden.h"
#include "models/known_files.h"
#include "models/scorer.h"
#include "models/timelines.h"
#include "walnut/model.h"

namespace walnut::models {

class AttributeIndex;

// Copies share the large arrays and the scorer, so a changed model starts as a copy of the old one.
struct ModelData {
  ModelInfo info;
  data::Ids users;
  data::Ids items;
  data::Interactions pairs;  // The pairs that are learnt from. AllSeenItems gives all that a user has seen.
  HiddenPairs hidden;
  Blocks blocks;

  // Both are empty unless the kind has KindDef::needs_timelines.
  Timelines timelines;
  data::Ids event_types;

  Baskets baskets;  // Empty unless the kind has KindDef::keeps_baskets.

  Factors fallback;  // [items, 1]: the scores for a user of whom nothing is known.
  Attributes attributes;
  std::shared_ptr<const AttributeIndex> attribute_index;  // MakeModel sets this.

  // A space is empty unless the model has learnt from that side's table. A mask is then set by LinkColdRows.
  Attributes user_attributes;
  features::Space item_features;
  features::Space user_features;
  std::shared_ptr<const std::vector<uint8_t>> cold_items;
  std::shared_ptr<const std::vector<uint8_t>> cold_users;

  int32_t trained_users = 0;  // Users from this row on came after the fit. Only a model with user features stores it.
  int32_t trained_items = 0;  // Items from this row on came after the fit.
  std::vector<uint64_t> digests;                   // The digests of the files that the model holds, ascending.
  std::map<uint64_t, uint64_t> journal_positions;  // How far the model holds each server's journal, by its origin.

  std::shared_ptr<const Scorer> scorer;  // Null until the model is fitted or loaded.

  std::shared_ptr<KnownFiles> known_files = std::make_shared<KnownFiles>();

  const Settings& settings() const { return info.settings; }
  const data::Ids& ids(Side side) const { return side == Side::kUsers ? users : items; }
  const Attributes& table(Side side) const { return side == Side::kUsers ? user_attributes : attributes; }
  const features::Space& space(Side side) const { return side == Side::kUsers ? user_features : item_features; }
  int32_t trained(Side side) const { return side == Side::kUsers ? trained_users : trained_items; }
  bool has_features() const { return !item_features.empty() || !user_features.empty(); }

  // Has a 1 for each cold row of the side. It is empty if the side has no features.
  std::span<const uint8_t> cold(Side side) const {
    const auto& mask = side == Side::kUsers ? cold_users : cold_items;
    return mask != nullptr ? std::span(*mask) : std::span<const uint8_t>();
  }
  bool IsCold(Side side, int32_t row) const { return !cold(side).empty() && cold(side)[row] != 0; }

  bool has_timelines() const { return !timelines.offsets.empty(); }

  uint64_t JournalPosition(uint64_t origin) const {
    return journal_positions.contains(origin) ? journal_positions.at(origin) : 0;
  }
};

// Throws InvalidArgument if a weight or a strength has overflowed, which would make a model that cannot be loaded.
void RequireFinite(const ModelData& model);

// Wraps the data as a Model, and fills in the parts of `data.info` that follow from the rest.
Model MakeModel(ModelData data);

// The result is valid while any copy of the model lives.
const ModelData& DataOf(const Model& model);

}  // namespace walnut::models
