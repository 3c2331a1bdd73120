// What a Model is made of. Under every kind of model, a score is the dot product of a user's vector and an item's.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "als/side.h"
#include "core/buffer.h"
#include "core/lazy.h"
#include "data/ids.h"
#include "data/interactions.h"
#include "models/catalogue/attributes.h"
#include "models/factors.h"
#include "models/kinds/sequence/timelines.h"
#include "walnut/model.h"

namespace walnut::models {

namespace sequence {
class Encoder;
}

using Side = als::Side;

// Copies share the large arrays, so a changed model starts as a copy of the old one.
struct ModelData {
  ModelInfo info;
  data::Ids users;
  data::Ids items;
  data::Interactions pairs;
  Factors user_factors;
  Factors item_factors;
  Factors fallback;  // [items, 1]: the scores for a user of whom nothing is known.
  Attributes attributes;

  // Of the training, under explicit feedback.
  double mean_rating = 0;
  double top_rating = 0;
  double rating_deviation = 1;

  int32_t trained_items = 0;                       // Items from this row on came with an update.
  std::vector<uint64_t> digests;                   // Of the files applied, ascending.
  std::map<uint64_t, uint64_t> journal_positions;  // Up to which each server's journal is applied, by its origin.

  // Of a sequence model.
  Timelines timelines;
  data::Ids event_types;
  std::map<std::string, Factors, std::less<>> layers;  // Its network, but for the items' rows.

  Lazy<std::shared_ptr<const sequence::Encoder>> encoder;
  Lazy<Model> in_other_precision;
  Lazy<Matrix<float>> item_gramian;
  Lazy<Buffer<float>> inverse_user_norms;
  Lazy<Buffer<float>> inverse_item_norms;

  const Settings& settings() const { return info.settings; }
  bool is_sequence() const { return info.settings.model == ModelKind::kSequence; }
  const data::Ids& ids(Side side) const { return side == Side::kUsers ? users : items; }
  const Factors& factors(Side side) const { return side == Side::kUsers ? user_factors : item_factors; }

  uint64_t JournalPosition(uint64_t origin) const {
    return journal_positions.contains(origin) ? journal_positions.at(origin) : 0;
  }
};

// Throws InvalidArgument if a solve or a sum has overflowed, which would make a model that cannot be loaded.
void RequireFinite(const ModelData& model);

// Fills in those parts of `data.info` that follow from the rest.
Model MakeModel(ModelData data);

const ModelData& DataOf(const Model& model);

}  // namespace walnut::models
