// What the blend knows of each item by itself: how popular it is and has lately been, and how often it is repeated.
#pragma once

#include <cstdint>

#include "models/factors.h"
#include "models/kinds/blend/traits.h"
#include "models/model_data.h"

namespace walnut::models::blend {

// The columns of ItemFacts. Model files store them in this order.
enum class Fact {
  kUsers,

  // Users that fade with age, at three speeds. Each has a mean of 1 over the warm items, so that a ranker fitted on an
  // earlier part of the log finds the same scale in the whole.
  kSlowTrend,
  kTrend,
  kFastTrend,

  kRepeatRate,   // The share of its users' later visits that have the item again, drawn towards that of all items.
  kInverseNorm,  // Of its WALS factors, or zero if they have no direction.
};

struct ItemFacts {
  Factors table;               // [items, facts]
  SharedArray<int32_t> chart;  // All items, from the most popular lately to the least.

  static ItemFacts Fit(const ModelData& model, const Traits& traits, MatrixView<const float> item_factors);
  static ItemFacts Load(const PartReader& part, int32_t items);
  void Save(PartWriter part) const;

  float Get(int32_t item, Fact fact) const { return table.elements()[item * table.width() + static_cast<int>(fact)]; }
};

}  // namespace walnut::models::blend
