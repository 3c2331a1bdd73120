// The fitted parts from which the blend draws its candidates and its signals.
#pragma once

#include <memory>
#include <span>

#include "models/kinds/blend/content.h"
#include "models/kinds/blend/item_facts.h"
#include "models/kinds/blend/past.h"
#include "models/kinds/blend/traits.h"
#include "models/kinds/neighbours/item_neighbours.h"
#include "models/model_data.h"

namespace walnut::models::blend {

// All that the blend needs to know about one user.
struct Profile {
  Encoding factors;  // The WALS part's encoding.
  Past past;
  bool is_described = false;  // Whether the user's features have a part in `factors`.
  Encoding sequence;          // The sequence part's encoding, if there is one.
};

// The parts belong to one model's ids and pairs. They are immutable, and copies share them.
struct Parts {
  Traits traits;
  std::shared_ptr<const Scorer> wals;
  neighbours::ItemNeighbours item_neighbours;
  std::shared_ptr<const Scorer> sequence;  // Null unless `traits.has_sequence`.

  // These follow from the model and from the members above, so any change to the model makes them again.
  neighbours::LinkTable users_of_items;
  neighbours::LinkTable transitions;  // Empty unless the log has an order.
  ItemFacts facts;
  Factors gramian;  // Of the warm items' factors.
  Content content;  // Empty unless the model has item features.

  static Parts Complete(const ModelData& model, const Traits& traits, std::shared_ptr<const Scorer> wals,
                        neighbours::ItemNeighbours item_neighbours);
  static Parts Load(const ModelData& model, const Settings& settings, const PartReader& part);
  void Save(PartWriter& part) const;

  // Returns these parts with this sequence part, or with none if it is null.
  Parts WithSequence(std::shared_ptr<const Scorer> scorer) const;

  MatrixView<const float> item_factors() const { return wals->factors(Side::kItems)->view(); }

  // Returns the cosine of two items' factors, or zero if either has no direction.
  float Cosine(int32_t item, int32_t other) const;

  Profile ProfileOfUser(const ModelData& model, int32_t user) const;
  Profile ProfileOfHistory(const ModelData& model, std::span<const PastEvent> history) const;

  // The same for a user with this row of the model's user features.
  Profile ProfileOfDescribed(const ModelData& model, std::span<const PastEvent> history,
                             const kernels::SparseRow& features) const;

 private:
  Profile ProfileWith(Encoding factors, const ModelData& model, std::span<const PastEvent> history) const;
};

}  // namespace walnut::models::blend
