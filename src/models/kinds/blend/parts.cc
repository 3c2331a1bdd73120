#include "models/kinds/blend/parts.h"

#include <utility>

#include "als/exact.h"
#include "kernels/dot.h"
#include "models/cold.h"
#include "models/kinds/blend/sequence_part.h"
#include "models/kinds/blend/transitions.h"
#include "models/kinds/blend/user_neighbours.h"
#include "models/kinds/list.h"

namespace walnut::models::blend {
namespace {

void SaveTraits(const Traits& traits, PartWriter part) {
  part.SetNumber("timing", static_cast<int>(traits.timing));
  part.SetNumber("span", traits.span);
  part.SetNumber("has_baskets", traits.has_baskets);
  part.SetNumber("has_repeats", traits.has_repeats);
  if (traits.has_sequence) part.SetNumber("has_sequence", 1);
}

Traits LoadTraits(const PartReader& part) {
  const Traits traits = {.timing = static_cast<Timing>(part.WholeNumber("timing", static_cast<int>(Timing::kDates))),
                         .span = part.FiniteNumber("span", 0),
                         .has_baskets = part.WholeNumber("has_baskets", 1) == 1,
                         .has_repeats = part.WholeNumber("has_repeats", 1) == 1,
                         .has_sequence = part.FiniteNumber("has_sequence", 0) == 1};
  part.Require(traits.span >= 1, "span");
  return traits;
}

}  // namespace

Parts Parts::Complete(const ModelData& model, const Traits& traits, std::shared_ptr<const Scorer> wals,
                      neighbours::ItemNeighbours item_neighbours) {
  Parts parts = {.traits = traits, .wals = std::move(wals), .item_neighbours = std::move(item_neighbours)};
  if (traits.has_order()) parts.transitions = FitTransitions(model);
  parts.users_of_items = LinkItemsToUsers(model.pairs);
  parts.facts = ItemFacts::Fit(model, traits, parts.item_factors());
  parts.gramian = Factors(als::Gramian(parts.item_factors(), model.cold(Side::kItems)));
  if (traits.has_features) parts.content = Content::Fit(model, parts.facts);
  return parts;
}

Parts Parts::Load(const ModelData& model, const Settings& settings, const PartReader& part) {
  const int32_t items = model.items.size();
  Parts parts = {
      .traits = LoadTraits(part.Within("traits.")),
      .wals = WalsKind().load(model, settings, part.Within("wals.")),
      .item_neighbours = neighbours::ItemNeighbours::Load(part.Within("neighbours."), items),
      .users_of_items = neighbours::LinkTable::Load(part.Within("users_of_items."), items, model.users.size()),
      .facts = ItemFacts::Load(part.Within("items."), items),
      .gramian = part.FiniteMatrix("gramian", settings.factors, settings.factors)};
  parts.traits.has_features = !model.item_features.empty();
  if (parts.traits.has_features) parts.content = Content::Load(model, part.Within("content."));
  if (parts.traits.has_order()) {
    parts.transitions = neighbours::LinkTable::Load(part.Within("transitions."), items, items);
  }
  if (parts.traits.has_sequence) parts.sequence = LoadSequencePart(model, part.Within("sequence."));
  return parts;
}

void Parts::Save(PartWriter& part) const {
  SaveTraits(traits, part.Within("traits."));
  PartWriter wals_part = part.Within("wals.");
  wals->Save(wals_part);
  item_neighbours.Save(part.Within("neighbours."));
  users_of_items.Save(part.Within("users_of_items."));
  if (traits.has_order()) transitions.Save(part.Within("transitions."));
  facts.Save(part.Within("items."));
  part.AddMatrix("gramian", gramian);
  if (traits.has_features) content.Save(part.Within("content."));
  if (traits.has_sequence) SaveSequencePart(*sequence, part.Within("sequence."));
}

Parts Parts::WithSequence(std::shared_ptr<const Scorer> scorer) const {
  Parts parts = *this;
  parts.traits.has_sequence = scorer != nullptr;
  parts.sequence = std::move(scorer);
  return parts;
}

float Parts::Cosine(int32_t item, int32_t other) const {
  return kernels::Dot(item_factors().Row(item), item_factors().Row(other)) * facts.Get(item, Fact::kInverseNorm) *
         facts.Get(other, Fact::kInverseNorm);
}

Profile Parts::ProfileOfUser(const ModelData& model, int32_t user) const {
  return {wals->EncodeUser(model, user), SumUp(HistoryOf(model, user), traits, model.pairs.latest_time),
          TellsAnything(FeaturesOfUser(model, user)),
          traits.has_sequence ? sequence->EncodeUser(model, user) : Encoding()};
}

Profile Parts::ProfileOfHistory(const ModelData& model, std::span<const PastEvent> history) const {
  return ProfileWith(wals->EncodeHistory(model, history), model, history);
}

Profile Parts::ProfileOfDescribed(const ModelData& model, std::span<const PastEvent> history,
                                  const kernels::SparseRow& features) const {
  Profile profile = ProfileWith(wals->EncodeDescribed(model, history, features), model, history);
  profile.is_described = true;
  return profile;
}

Profile Parts::ProfileWith(Encoding factors, const ModelData& model, std::span<const PastEvent> history) const {
  return {.factors = std::move(factors),
          .past = SumUp(history, traits, model.pairs.latest_time),
          .sequence = traits.has_sequence ? EncodeInOrder(*sequence, model, history) : Encoding()};
}

}  // namespace walnut::models::blend
