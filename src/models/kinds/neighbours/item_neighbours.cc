#include "models/kinds/neighbours/item_neighbours.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "als/sparse_matrix.h"
#include "core/hash.h"
#include "core/prefetch.h"
#include "models/kinds/neighbours/best_rows.h"
#include "models/kinds/neighbours/latest_items.h"

namespace walnut::models::neighbours {
namespace {

constexpr int64_t kMostLinks = 100;
constexpr int64_t kLinksForEachUser = 16;

als::SparseMatrix LatestPairs(const data::Interactions& pairs) {
  als::SparseMatrix latest = {.offsets = {0}};
  latest.columns.reserve(pairs.size());
  std::vector<DatedItem> items;
  for (int32_t user = 0; user < pairs.user_count(); ++user) {
    items.clear();
    for (int64_t pair = pairs.offsets[user]; pair < pairs.offsets[user + 1]; ++pair) {
      items.push_back({pairs.items[pair], pairs.time(pair)});
    }
    for (const int32_t position : LatestPositions(items, Mix(user))) latest.columns.push_back(items[position].item);
    latest.offsets.push_back(std::ssize(latest.columns));
  }
  return latest;
}

// Computes the links of one item at a time.
class SharedUsers {
 public:
  explicit SharedUsers(const data::Interactions& pairs)
      : by_user_(LatestPairs(pairs)), by_item_(als::Transpose(by_user_.view(), pairs.item_count)) {
    double total = 0;
    for (int32_t user = 0; user < pairs.user_count(); ++user) total += std::sqrt(ItemsOf(user).size());
    weight_scale_ = static_cast<float>(static_cast<double>(by_user_.columns.size()) / std::max(total, 1.0));
    for (int32_t item = 0; item < pairs.item_count; ++item) item_scales_.push_back(1 / std::sqrt(Degree(item)));
  }

  float Boost(int32_t item) const { return std::sqrt(std::sqrt(Degree(item))); }

  ItemList LinksOf(int32_t item) const {
    SparseMap<float> sums(std::ssize(item_scales_));
    const std::span<const int32_t> users = UsersOf(item);
    for (size_t i = 0; i < users.size(); ++i) {
      if (i + 2 < users.size()) Prefetch(ItemsOf(users[i + 2]).data());
      const std::span<const int32_t> others = ItemsOf(users[i]);
      const float weight = 1 / std::sqrt(static_cast<float>(others.size()));
      for (const int32_t other : others) sums[other] += weight;
    }
    sums[item] = 0;
    return StrongestLinks(sums, weight_scale_ * item_scales_[item], item_scales_, std::ssize(users));
  }

 private:
  std::span<const int32_t> ItemsOf(int32_t user) const { return by_user_.view().Row(user).columns; }
  std::span<const int32_t> UsersOf(int32_t item) const { return by_item_.view().Row(item).columns; }
  float Degree(int32_t item) const { return std::max(static_cast<float>(UsersOf(item).size()), 1.0F); }

  als::SparseMatrix by_user_;
  als::SparseMatrix by_item_;
  float weight_scale_ = 1;
  std::vector<float> item_scales_;
};

}  // namespace

ItemList StrongestLinks(const SparseMap<float>& sums, float scale, std::span<const float> scales, int64_t users) {
  BestRows best(std::clamp<int64_t>(kLinksForEachUser * users, 1, kMostLinks));
  const std::span<const int32_t> targets = sums.rows();
  const std::span<const float> totals = sums.values();
  for (size_t i = 0; i < targets.size(); ++i) best.Offer(targets[i], totals[i] * scale * scales[targets[i]]);
  return std::move(best).Take();
}

ItemNeighbours ItemNeighbours::Fit(const data::Interactions& pairs) {
  const SharedUsers shared(pairs);
  Buffer<float> boosts(pairs.item_count);
  for (int32_t item = 0; item < pairs.item_count; ++item) boosts[item] = shared.Boost(item);
  return {LinkTable(pairs.item_count, [&](int32_t item) { return shared.LinksOf(item); }), Factors(std::move(boosts))};
}

ItemNeighbours ItemNeighbours::Updated(const data::Interactions& pairs, std::span<const int32_t> stale) const {
  if (stale.empty()) return *this;
  const SharedUsers shared(pairs);
  const LinkTable fresh(static_cast<int32_t>(stale.size()), [&](int32_t i) { return shared.LinksOf(stale[i]); });
  Matrix<float> new_boosts = Extended(boosts.view(), pairs.item_count);
  std::vector<int32_t> fresh_rows(pairs.item_count, -1);
  std::vector<ItemList> incoming(pairs.item_count);
  for (int32_t i = 0; i < fresh.rows(); ++i) {
    new_boosts(stale[i], 0) = shared.Boost(stale[i]);
    fresh_rows[stale[i]] = i;
    const Links own = fresh.Of(i);
    for (int64_t link = 0; link < own.size(); ++link) {
      incoming[own.targets[link]].push_back({stale[i], own.weight(link)});
    }
  }

  const auto links_of = [&](int32_t item) {
    const bool is_stale = fresh_rows[item] >= 0;
    const Links own = is_stale ? fresh.Of(fresh_rows[item]) : links.Of(item);
    BestRows best(kMostLinks);
    for (int64_t link = 0; link < own.size(); ++link) {
      if (is_stale || fresh_rows[own.targets[link]] < 0) best.Offer(own.targets[link], own.weight(link));
    }
    if (!is_stale) {
      for (const auto [source, weight] : incoming[item]) best.Offer(source, weight);
    }
    return std::move(best).Take();
  };
  return {LinkTable(pairs.item_count, links_of), Factors(std::move(new_boosts))};
}

ItemNeighbours ItemNeighbours::Load(const PartReader& part, int32_t items) {
  ItemNeighbours loaded = {LinkTable::Load(part, items, items), part.FiniteMatrix("boosts", items, 1)};
  part.Require(std::ranges::all_of(loaded.boosts.elements(), [](float boost) { return boost >= 1; }), "boosts");
  return loaded;
}

void ItemNeighbours::Save(PartWriter part) const {
  links.Save(part);
  part.AddMatrix("boosts", boosts);
}

}  // namespace walnut::models::neighbours
