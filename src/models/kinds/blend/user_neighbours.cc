#include "models/kinds/blend/user_neighbours.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "als/sparse_matrix.h"
#include "core/prefetch.h"
#include "core/sparse_map.h"
#include "models/kinds/neighbours/best_rows.h"

namespace walnut::models::blend {
namespace {

constexpr int64_t kUsersOfItem = 200;
constexpr int64_t kNearestUsers = 100;

// A user with more items is nobody's neighbour, since each answer would have to read them all.
constexpr size_t kMostItemsOfNeighbour = 1000;

}  // namespace

neighbours::LinkTable LinkItemsToUsers(const data::Interactions& pairs) {
  const als::SparseMatrix by_item =
      als::Transpose({.offsets = pairs.offsets.span(), .columns = pairs.items.span()}, pairs.item_count);
  const auto links_of = [&](int32_t item) {
    neighbours::BestRows best(kUsersOfItem);
    for (const int32_t user : by_item.view().Row(item).columns) {
      const size_t items = pairs.ItemsOf(user).size();
      if (items > 1 && items <= kMostItemsOfNeighbour) best.Offer(user, 1 / std::sqrt(static_cast<float>(items)));
    }
    return std::move(best).Take();
  };
  return {pairs.item_count, links_of};
}

ItemList NearestUsers(const data::Interactions& pairs, const neighbours::LinkTable& users_of_items,
                      const ItemFacts& facts, const Past& past, std::span<const int32_t> latest) {
  SparseMap<float> likeness(pairs.user_count());
  users_of_items.ForEach(latest, [&](size_t i, const neighbours::Links& users) {
    const float rarity = 1 / std::sqrt(std::max(facts.Get(latest[i], Fact::kUsers), 1.0F));
    for (int64_t link = 0; link < users.size(); ++link) likeness[users.targets[link]] += rarity * users.weight(link);
  });
  neighbours::BestRows best(kNearestUsers);
  for (int64_t i = 0; i < likeness.size(); ++i) best.Offer(likeness.rows()[i], likeness.values()[i]);

  ItemList nearest = std::move(best).Take();
  for (const kernels::ScoredItem& user : nearest) Prefetch(pairs.ItemsOf(user.item).data());
  const auto is_known = [&](int32_t item) { return past.Find(item) != nullptr; };
  std::erase_if(nearest,
                [&](kernels::ScoredItem user) { return std::ranges::all_of(pairs.ItemsOf(user.item), is_known); });
  float total = 0;
  for (kernels::ScoredItem& user : nearest) total += user.score *= user.score;
  for (kernels::ScoredItem& user : nearest) user.score /= total;
  return nearest;
}

}  // namespace walnut::models::blend
