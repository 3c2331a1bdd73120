#include "models/kinds/blend/scorer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/errors.h"
#include "core/parallel.h"
#include "kernels/dot.h"
#include "kernels/finite.h"
#include "models/kinds/blend/candidates.h"
#include "models/kinds/blend/cold_scale.h"
#include "models/kinds/blend/explain.h"
#include "models/kinds/wals/cold_items.h"

namespace walnut::models::blend {
namespace {

// Items are ranked in blocks of this many, whose signals and activations stay in the cache.
constexpr size_t kItemsInBlock = 512;

const Profile& ProfileIn(const Encoding& encoding) { return std::any_cast<const Profile&>(encoding.state); }

// The ranker would take an item with a first event or two for one that nobody wants. So an item that the training has
// not seen in use moves from its cold score to the ranker's by degrees.
bool IsNewItem(const ModelData& model, int32_t item) {
  return !model.item_features.empty() && (item >= model.trained_items || model.IsCold(Side::kItems, item));
}

// The ranker has learnt from no user's features, and a first event or two would make it drop them. So a new user with
// features gets the scores of WALS, up to this many items.
constexpr size_t kItemsOutweighingFeatures = 5;

bool LeansOnFeatures(const Profile& profile) {
  return profile.is_described && profile.past.habits.size() <= kItemsOutweighingFeatures;
}

}  // namespace

std::shared_ptr<const Scorer> BlendScorer::Load(const ModelData& model, const Settings& settings,
                                                const PartReader& part) {
  Parts parts = Parts::Load(model, settings, part);
  ChosenRanker chosen = {Ranker::Load(part.Within("ranker."), parts.traits), Contest::Load(part.Within("contest."))};
  return std::make_shared<BlendScorer>(std::move(parts), std::move(chosen));
}

void BlendScorer::Save(PartWriter& part) const {
  parts_.Save(part);
  ranker_.Save(part.Within("ranker."));
  contest_.Save(part.Within("contest."));
}

Encoding BlendScorer::EncodingOf(Profile profile) const {
  const bool needs_factors = contest_.chosen == Entrant::kWals || profile.past.habits.empty();
  const bool is_informative = !needs_factors || profile.factors.is_informative;
  return {.state = std::move(profile), .is_informative = is_informative};
}

Encoding BlendScorer::EncodeUser(const ModelData& model, int32_t user) const {
  return EncodingOf(parts_.ProfileOfUser(model, user));
}

Encoding BlendScorer::EncodeHistory(const ModelData& model, std::span<const PastEvent> history) const {
  return EncodingOf(parts_.ProfileOfHistory(model, history));
}

Encoding BlendScorer::EncodeDescribed(const ModelData& model, std::span<const PastEvent> history,
                                      const kernels::SparseRow& features) const {
  return EncodingOf(parts_.ProfileOfDescribed(model, history, features));
}

void BlendScorer::Rank(const ModelData& model, const Evidence& evidence, std::span<const int32_t> items,
                       std::span<float> scores) const {
  const Encoding& factors = evidence.profile().factors;
  if (LeansOnFeatures(evidence.profile())) return parts_.wals->Score(model, factors, items, scores);
  for (size_t first = 0; first < items.size(); first += kItemsInBlock) {
    const size_t count = std::min(kItemsInBlock, items.size() - first);
    SignalValues values = evidence.Measure(items.subspan(first, count));
    values.TakeLogarithms(ranker_.inputs());
    ranker_.Score(values, scores.subspan(first, count));
  }
  if (contest_.chosen == Entrant::kWals) return;
  std::optional<ColdScale> scale;
  for (size_t i = 0; i < items.size(); ++i) {
    if (!IsNewItem(model, items[i])) continue;
    if (!scale) scale.emplace(model, evidence, ranker_);
    const float as_cold = (*scale)(kernels::Dot(VectorOf(factors), parts_.item_factors().Row(items[i])));
    scores[i] = std::lerp(as_cold, scores[i], wals::Warmth(parts_.facts.Get(items[i], Fact::kUsers)));
  }
}

void BlendScorer::Score(const ModelData& model, const Encoding& user, std::span<const int32_t> items,
                        std::span<float> scores) const {
  Rank(model, Evidence(model, parts_, ProfileIn(user)), items, scores);
}

std::vector<ItemList> BlendScorer::TopItems(const ModelData& model, std::span<const ListQuery> queries,
                                            const ListLimits& limits) const {
  std::vector<Request> requests;
  requests.reserve(queries.size());
  for (const ListQuery& query : queries) requests.push_back({&ProfileIn(*query.encoding), query.hidden});
  const std::vector<Scanned> scanned =
      ScanCatalogue(model, parts_, requests, limits, contest_.chosen == Entrant::kWals);
  std::vector<ItemList> lists(requests.size());

  ParallelFor(std::ssize(requests), 1, [&](int64_t q, int64_t) {
    if (LeansOnFeatures(*requests[q].profile)) {
      const ListQuery query = {&requests[q].profile->factors, requests[q].hidden};
      lists[q] = std::move(parts_.wals->TopItems(model, {&query, 1}, limits).front());
      return;
    }
    const Evidence evidence(model, parts_, *requests[q].profile);
    const std::vector<int32_t> items = DrawCandidates(evidence, scanned[q], requests[q].hidden, limits).items;
    std::vector<float> scores(items.size());
    Rank(model, evidence, items, scores);
    ItemList list(items.size());
    for (size_t i = 0; i < items.size(); ++i) list[i] = {items[i], scores[i]};
    lists[q] = BestFirst(std::move(list), model.items, limits.n);
  });
  return lists;
}

std::string_view BlendScorer::PrepareScan(int64_t expected_lists) const {
  if (parts_.traits.has_sequence) parts_.sequence->PrepareScan(expected_lists);
  return parts_.wals->PrepareScan(expected_lists);
}

std::vector<ItemList> BlendScorer::Neighbours(const ModelData& model, Side side, std::span<const int32_t> rows,
                                              const ListLimits& limits) const {
  std::vector<ItemList> lists = parts_.wals->Neighbours(model, side, rows, limits);
  if (side == Side::kUsers) return lists;
  ParallelFor(std::ssize(rows), 64, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) lists[i] = WithLinks(model, rows[i], std::move(lists[i]), limits);
  });
  return lists;
}

// A link only raises a score, so the best items are among the linked ones and the best by their factors.
ItemList BlendScorer::WithLinks(const ModelData& model, int32_t item, ItemList by_factors,
                                const ListLimits& limits) const {
  const neighbours::Links links = parts_.item_neighbours.links.Of(item);
  ItemList list = std::move(by_factors);
  std::erase_if(list, [&](kernels::ScoredItem other) { return links.WeightTo(other.item) > 0; });
  for (kernels::ScoredItem& other : list) other.score /= 2;

  const auto vote = [&](int64_t link) {
    return links.weight(link) * parts_.item_neighbours.boost(links.targets[link]);
  };
  float strongest = neighbours::kWeightUnit;
  for (int64_t link = 0; link < links.size(); ++link) strongest = std::max(strongest, vote(link));
  for (int64_t link = 0; link < links.size(); ++link) {
    const int32_t other = links.targets[link];
    if (limits.Allows(other)) list.push_back({other, (parts_.Cosine(item, other) + vote(link) / strongest) / 2});
  }
  return BestFirst(std::move(list), model.items, limits.n);
}

ScoreParts BlendScorer::Explain(const ModelData& model, std::span<const PastEvent> history, int32_t item) const {
  const Profile profile = parts_.ProfileOfHistory(model, history);
  const Evidence evidence(model, parts_, profile);
  if (model.IsCold(Side::kItems, item)) return ExplainCold(model, history, evidence, item);
  ScoreParts parts = ExplainScore(evidence, ranker_, item);
  if (!IsNewItem(model, item)) return parts;
  Rank(model, evidence, {&item, 1}, {&parts.base, 1});  // What the item still owes to its features goes into the base.
  parts.base -= std::accumulate(parts.amounts.begin(), parts.amounts.end(), 0.0F);
  return parts;
}

ScoreParts BlendScorer::ExplainDescribed(const ModelData& model, std::span<const PastEvent> history,
                                         const kernels::SparseRow& features, int32_t item) const {
  if (!LeansOnFeatures(ProfileIn(EncodeDescribed(model, history, features))))
    return Scorer::ExplainDescribed(model, history, features, item);
  ScoreParts parts = parts_.wals->ExplainDescribed(model, history, features, item);
  parts.reasons = {"the user is new, so the base score comes from their features"};
  return parts;
}

// The base is what a WALS score of zero would give. The history's items share the rest as they share the WALS score.
ScoreParts BlendScorer::ExplainCold(const ModelData& model, std::span<const PastEvent> history,
                                    const Evidence& evidence, int32_t item) const {
  ScoreParts parts = parts_.wals->Explain(model, history, item);
  parts.reasons = {"new, so its features stand in for its events"};
  if (contest_.chosen == Entrant::kWals) return parts;
  const ColdScale scale(model, evidence, ranker_);
  const float factor_score = std::accumulate(parts.amounts.begin(), parts.amounts.end(), 0.0F);
  parts.base = scale(0);
  for (float& amount : parts.amounts)
    amount *= factor_score != 0 ? (scale(factor_score) - parts.base) / factor_score : 0;
  return parts;
}

std::shared_ptr<const Scorer> BlendScorer::AfterUpdate(const ModelData& model, const StaleRows& stale) const {
  return WithParts(model, parts_.wals->AfterUpdate(model, stale),
                   parts_.item_neighbours.Updated(model.pairs, stale.items),
                   parts_.traits.has_sequence ? parts_.sequence->AfterUpdate(model, stale) : nullptr);
}

// A link may rest on one user alone, so an erasure makes all of them again.
std::shared_ptr<const Scorer> BlendScorer::AfterForget(const ModelData& model, const KeptRows& kept) const {
  std::shared_ptr<const Scorer> rest =
      WithParts(model, parts_.wals->AfterForget(model, kept), neighbours::ItemNeighbours::Fit(model.pairs),
                parts_.traits.has_sequence ? parts_.sequence->AfterForget(model, kept) : nullptr);
  if (!rest->IsFinite()) throw DataLoss("the model is damaged: its item factors are too large; train it again");
  return rest;
}

std::shared_ptr<const Scorer> BlendScorer::WithParts(const ModelData& model, std::shared_ptr<const Scorer> wals,
                                                     neighbours::ItemNeighbours item_neighbours,
                                                     std::shared_ptr<const Scorer> sequence) const {
  return std::make_shared<BlendScorer>(
      Parts::Complete(model, parts_.traits, std::move(wals), std::move(item_neighbours))
          .WithSequence(std::move(sequence)),
      ChosenRanker{ranker_, contest_});
}

bool BlendScorer::IsFinite() const {
  return parts_.wals->IsFinite() && kernels::AllFinite(parts_.gramian.elements()) &&
         (!parts_.traits.has_sequence || parts_.sequence->IsFinite());
}

}  // namespace walnut::models::blend
