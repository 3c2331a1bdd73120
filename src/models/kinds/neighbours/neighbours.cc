// The sparse item-to-item model. Each item of a history votes for its neighbours.

#include <algorithm>
#include <cmath>
#include <utility>

#include "als/sparse_matrix.h"
#include "core/lazy.h"
#include "core/parallel.h"
#include "models/kinds/list.h"
#include "models/kinds/neighbours/item_neighbours.h"
#include "models/kinds/neighbours/latest_items.h"
#include "models/model_data.h"

namespace walnut::models {
namespace neighbours {
namespace {

constexpr std::string_view kPrefix = "neighbours.";

// The latest items of a history in ascending order, each with its share of the vote.
struct Voters {
  std::vector<int32_t> items;
  std::vector<float> shares;
};

// Returns each item of the history once, with its latest time, in ascending order.
std::vector<DatedItem> DistinctItems(std::span<const PastEvent> history) {
  std::vector<DatedItem> items;
  for (const PastEvent& event : history) items.push_back({event.item, event.time});
  std::ranges::sort(items, {}, [](DatedItem one) { return std::pair(one.item, -one.time); });
  items.erase(std::ranges::unique(items, {}, &DatedItem::item).begin(), items.end());
  return items;
}

class NeighbourScorer final : public Scorer {
 public:
  explicit NeighbourScorer(ItemNeighbours neighbours) : neighbours_(std::move(neighbours)) {}

  Encoding EncodeHistory(const ModelData&, std::span<const PastEvent> history) const override {
    Voters voters = VotersOf(DistinctItems(history));
    const auto has_links = [&](int32_t item) { return neighbours_.links.Of(item).size() > 0; };
    const bool is_informative = std::ranges::any_of(voters.items, has_links);
    return {.state = std::move(voters), .is_informative = is_informative};
  }

  void Score(const ModelData& model, const Encoding& user, std::span<const int32_t> items,
             std::span<float> scores) const override {
    SparseMap<float> votes(model.items.size());
    Vote(user, votes);
    for (size_t i = 0; i < items.size(); ++i) scores[i] = ScoreOf(items[i], votes.Get(items[i]));
  }

  std::vector<ItemList> TopItems(const ModelData& model, std::span<const ListQuery> queries,
                                 const ListLimits& limits) const override {
    std::vector<ItemList> lists(queries.size());
    ParallelFor(std::ssize(queries), 1, [&](int64_t q, int64_t) {
      lists[q] = BestVoted(model, queries[q], limits);
      if (std::ssize(lists[q]) < limits.n) lists[q] = Scorer::TopItems(model, queries.subspan(q, 1), limits).front();
    });
    return lists;
  }

  std::vector<ItemList> Neighbours(const ModelData& model, Side side, std::span<const int32_t> rows,
                                   const ListLimits& limits) const override {
    std::vector<ItemList> lists(rows.size());
    ParallelFor(std::ssize(rows), 64, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        ItemList list = side == Side::kItems ? SimilarItems(rows[i]) : SimilarUsers(model.pairs, rows[i]);
        std::erase_if(list, [&](kernels::ScoredItem one) { return one.item == rows[i] || !limits.Allows(one.item); });
        lists[i] = BestFirst(std::move(list), model.ids(side), limits.n);
      }
    });
    return lists;
  }

  ScoreParts Explain(const ModelData&, std::span<const PastEvent> history, int32_t item) const override {
    const std::vector<DatedItem> all = DistinctItems(history);
    const Voters voters = VotersOf(all);
    ScoreParts parts;
    size_t voter = 0;
    for (const DatedItem& one : all) {
      const bool votes = voter < voters.items.size() && voters.items[voter] == one.item;
      const float share = votes ? voters.shares[voter++] : 0;
      parts.items.push_back(one.item);
      parts.amounts.push_back(share * neighbours_.links.Of(one.item).WeightTo(item) * neighbours_.boost(item));
    }
    if (std::ranges::count(parts.amounts, 0) == std::ssize(all)) parts.base = ScoreOf(item, 0);
    return parts;
  }

  std::shared_ptr<const Scorer> AfterUpdate(const ModelData& model, const StaleRows& stale) const override {
    return std::make_shared<NeighbourScorer>(neighbours_.Updated(model.pairs, stale.items));
  }

  // A link may rest on one user alone, so an erasure makes all of them again.
  std::shared_ptr<const Scorer> AfterForget(const ModelData& model, const KeptRows&) const override {
    return std::make_shared<NeighbourScorer>(ItemNeighbours::Fit(model.pairs));
  }

  void Save(PartWriter& part) const override { neighbours_.Save(part.Within(kPrefix)); }

 private:
  Voters VotersOf(std::span<const DatedItem> items) const {
    Voters voters;
    float total = 0;
    for (const int32_t position : LatestPositions(items)) {
      voters.items.push_back(items[position].item);
      voters.shares.push_back(1 / neighbours_.boost(voters.items.back()));
      total += voters.shares.back();
    }
    for (float& share : voters.shares) share /= total;
    return voters;
  }

  void Vote(const Encoding& user, SparseMap<float>& votes) const {
    const auto& voters = std::any_cast<const Voters&>(user.state);
    neighbours_.links.ForEach(voters.items, [&](size_t voter, const Links& links) {
      const float share = voters.shares[voter];
      for (int64_t link = 0; link < links.size(); ++link) votes[links.targets[link]] += share * links.weight(link);
    });
  }

  // Items without a vote score below zero, with the most popular first.
  float ScoreOf(int32_t item, float votes) const {
    return votes > 0 ? votes * neighbours_.boost(item) : -1 / neighbours_.boost(item);
  }

  ItemList BestVoted(const ModelData& model, const ListQuery& query, const ListLimits& limits) const {
    SparseMap<float> votes(model.items.size());
    Vote(*query.encoding, votes);
    for (const int32_t item : query.hidden) votes[item] = 0;
    ItemList list;
    list.reserve(votes.size());
    for (const int32_t item : votes.rows()) {
      if (votes.Get(item) > 0 && limits.Allows(item)) list.push_back({item, ScoreOf(item, votes.Get(item))});
    }
    return BestFirst(std::move(list), model.items, limits.n);
  }

  ItemList SimilarItems(int32_t item) const {
    const Links links = neighbours_.links.Of(item);
    ItemList list(links.size());
    for (int64_t link = 0; link < links.size(); ++link) list[link] = {links.targets[link], links.weight(link)};
    return list;
  }

  // Returns everyone who shares an item with the user, with the cosine of the two sets of items.
  ItemList SimilarUsers(const data::Interactions& pairs, int32_t user) const {
    const als::SparseMatrix& by_item = users_by_item_.Get([&] {
      return als::Transpose({.offsets = pairs.offsets.span(), .columns = pairs.items.span()}, pairs.item_count);
    });
    SparseMap<float> shared(pairs.user_count());
    for (const int32_t item : pairs.ItemsOf(user)) {
      for (const int32_t other : by_item.view().Row(item).columns) ++shared[other];
    }
    const auto length = [&](int32_t row) { return static_cast<float>(pairs.ItemsOf(row).size()); };
    ItemList list;
    for (const int32_t other : shared.rows()) {
      list.push_back({other, shared.Get(other) / std::sqrt(length(user) * length(other))});
    }
    return list;
  }

  ItemNeighbours neighbours_;
  Lazy<als::SparseMatrix> users_by_item_;
};

FittedScorer FitNeighbours(const ModelData& model, const Settings& settings, const FitContext&) {
  return {.scorer = std::make_shared<NeighbourScorer>(ItemNeighbours::Fit(model.pairs)), .settings = settings};
}

std::shared_ptr<const Scorer> LoadNeighbours(const ModelData& model, const Settings&, const PartReader& part) {
  return std::make_shared<NeighbourScorer>(ItemNeighbours::Load(part.Within(kPrefix), model.items.size()));
}

}  // namespace
}  // namespace neighbours

const KindDef& NeighboursKind() {
  static const KindDef kind = {.name = "neighbours",
                               .help = "items that share their users",
                               .defaults = {.model = ModelKind::kNeighbours},
                               .format_version = 2,
                               .is_seeded = false,
                               .shows_no_tune = false,
                               .has_neighbours = true,
                               .has_explanations = true,
                               .keeps_baskets = true,
                               .explanation_base = "its popularity",
                               .describe = [](const Settings&) -> std::string { return "item neighbours"; },
                               .why_not_tuned = "Neighbours have no settings to tune.",
                               .fit = neighbours::FitNeighbours,
                               .load = neighbours::LoadNeighbours};
  return kind;
}

}  // namespace walnut::models
