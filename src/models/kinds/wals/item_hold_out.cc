#include "models/kinds/wals/item_hold_out.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/random.h"
#include "models/features/space.h"
#include "models/kinds/wals/feature_search.h"
#include "models/pairs_builder.h"
#include "models/popularity.h"

namespace walnut::models::wals {
namespace {

constexpr int64_t kMostRandomItems = 5000;
constexpr int64_t kFewestUsersOfNewItems = 150;
constexpr double kLargestItemShare = 0.02;  // Of the held-out pairs.

// Returns the items that have tokens, and that have users or have none.
std::vector<int32_t> DescribedItems(const data::Interactions& pairs, const kernels::SparseView& features,
                                    bool with_users) {
  const Buffer<float> users = Popularity(pairs);
  std::vector<int32_t> items;
  for (int32_t item = 0; item < pairs.item_count; ++item) {
    if ((users[item] > 0) == with_users && features::HasTokens(features.Row(item))) items.push_back(item);
  }
  return items;
}

// Returns the positions in `held_out` of those of `items` that it has. Both ascend.
std::vector<int32_t> PositionsIn(std::span<const int32_t> held_out, std::span<const int32_t> items) {
  std::vector<int32_t> positions;
  for (const int32_t item : items) {
    const auto found = std::ranges::lower_bound(held_out, item);
    if (found != held_out.end() && *found == item) positions.push_back(static_cast<int32_t>(found - held_out.begin()));
  }
  return positions;
}

ItemHoldOut NewItems(const Validation& validation, const data::Interactions& pairs,
                     const kernels::SparseView& features) {
  ItemHoldOut held = {
      .rest = pairs, .items = DescribedItems(pairs, features, /*with_users=*/false), .has_new_items = true};
  for (int64_t position = 0; position < validation.users(); ++position) {
    std::vector<int32_t> wanted = PositionsIn(held.items, validation.HeldOutItemsAt(position));
    if (wanted.empty()) continue;
    held.users.push_back(validation.UserAt(position));
    held.wanted.push_back(std::move(wanted));
  }
  return held;
}

ItemHoldOut RandomItems(const data::Interactions& pairs, const kernels::SparseView& features, uint64_t seed) {
  ItemHoldOut held = {.items = DescribedItems(pairs, features, /*with_users=*/true)};
  const auto cut = held.items.begin() + std::min(std::ssize(held.items) / 5, kMostRandomItems);
  std::ranges::nth_element(held.items, cut, {}, [&](int32_t item) { return Random(seed, item).Next(); });
  held.items.erase(cut, held.items.end());
  std::ranges::sort(held.items);

  PairsBuilder rest(pairs.size(), !pairs.times.empty());
  Random random(seed);
  int64_t eligible = 0;
  for (int32_t user = 0; user < pairs.user_count(); ++user) {
    for (int64_t pair = pairs.offsets[user]; pair < pairs.offsets[user + 1]; ++pair) {
      if (!std::ranges::binary_search(held.items, pairs.items[pair]))
        rest.Add(pairs.items[pair], pairs.strength(pair), pairs.time(pair));
    }
    rest.EndUser();
    std::vector<int32_t> wanted = PositionsIn(held.items, pairs.ItemsOf(user));
    if (wanted.empty() || wanted.size() == pairs.ItemsOf(user).size()) continue;
    if (++eligible <= kMostColdUsers) {
      held.users.push_back(user);
      held.wanted.push_back(std::move(wanted));
    } else if (const int64_t slot = random.Below(eligible); slot < kMostColdUsers) {  // A reservoir sample.
      held.users[slot] = user;
      held.wanted[slot] = std::move(wanted);
    }
  }
  held.rest = std::move(rest).Finish(pairs.item_count, pairs.latest_time);
  return held;
}

// A few hits may have most of the users. The luck of those items would then decide every trial, so their users are
// thinned.
ItemHoldOut WithHitsThinned(ItemHoldOut held, uint64_t seed) {
  std::vector<double> users(held.items.size());
  double pairs = 0;
  for (const std::vector<int32_t>& wanted : held.wanted) {
    for (const int32_t item : wanted) ++users[item];
    pairs += static_cast<double>(wanted.size());
  }
  const double most = std::max(kLargestItemShare * pairs, 3.0);
  Random random(seed, 1);
  ItemHoldOut thinned = {
      .rest = std::move(held.rest), .items = std::move(held.items), .has_new_items = held.has_new_items};
  for (size_t i = 0; i < held.users.size(); ++i) {
    std::erase_if(held.wanted[i], [&](int32_t item) { return random.Uniform() * users[item] > most; });
    if (held.wanted[i].empty()) continue;
    thinned.users.push_back(held.users[i]);
    thinned.wanted.push_back(std::move(held.wanted[i]));
  }
  return thinned;
}

}  // namespace

ItemHoldOut HoldOutItems(const Validation& validation, const data::Interactions& pairs,
                         const kernels::SparseView& features, uint64_t seed) {
  if (validation.is_by_time()) {
    ItemHoldOut held = WithHitsThinned(NewItems(validation, pairs, features), seed);
    if (std::ssize(held.users) >= kFewestUsersOfNewItems) return held;
  }
  return WithHitsThinned(RandomItems(pairs, features, seed), seed);
}

}  // namespace walnut::models::wals
