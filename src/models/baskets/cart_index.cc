#include "models/baskets/cart_index.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "core/sparse_map.h"
#include "models/baskets/baskets.h"

namespace walnut::models {
namespace {

constexpr double kBasketSizePower = -0.75;  // Two items of a small basket have more to do with each other.
constexpr double kBasketFading = 4;         // The oldest basket counts 1 / (1 + this) of the newest.
constexpr double kBestsellerPower = -0.25;  // The cosine's -0.5 favours rare items too much.

// Returns the baskets that have a vote, newest first. Among those of one time, the hashes of their ids give an order
// that favours no user.
std::vector<int32_t> VotingBaskets(const Baskets& baskets) {
  std::vector<int32_t> voting;
  for (int32_t basket = 0; basket < baskets.size(); ++basket) {
    const int64_t size = std::ssize(baskets.ItemsOf(basket));
    if (2 <= size && size <= CartIndex::kLargestBasket) voting.push_back(basket);
  }
  std::ranges::stable_sort(voting, std::greater(),
                           [&](int32_t basket) { return std::pair(baskets.time(basket), baskets.keys[basket]); });
  return voting;
}

// A basket's age is the share of the others that came later, which needs no unit and which no stray date can distort.
std::vector<float> BasketWeights(const Baskets& baskets, std::span<const int32_t> voting) {
  std::vector<float> weights(baskets.size());
  size_t later = 0;
  for (size_t place = 0; place < voting.size(); ++place) {
    const int32_t basket = voting[place];
    if (baskets.time(basket) != baskets.time(voting[later])) later = place;
    const double age = static_cast<double>(later) / static_cast<double>(voting.size());
    const auto size = static_cast<double>(baskets.ItemsOf(basket).size());
    weights[basket] = static_cast<float>(std::pow(size, kBasketSizePower) / (1 + kBasketFading * age));
  }
  return weights;
}

}  // namespace

CartIndex::CartIndex(const Baskets& baskets) {
  const std::vector<int32_t> voting = VotingBaskets(baskets);
  weights_ = BasketWeights(baskets, voting);

  const int32_t item_count = baskets.items.empty() ? 0 : std::ranges::max(baskets.items) + 1;
  std::vector<double> totals(item_count);
  offsets_.resize(item_count + size_t{1});
  for (const int32_t basket : voting) {
    for (const int32_t item : baskets.ItemsOf(basket)) {
      totals[item] += weights_[basket];
      offsets_[item + 1] = std::min(offsets_[item + 1] + 1, kBasketsPerItem);
    }
  }
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  discounts_.resize(item_count);
  std::ranges::transform(totals, discounts_.begin(), [](double total) {
    return total > 0 ? static_cast<float>(std::pow(total, kBestsellerPower)) : 0;
  });

  latest_.resize(offsets_.back());
  std::vector<int64_t> next = offsets_;
  for (const int32_t basket : voting) {
    for (const int32_t item : baskets.ItemsOf(basket)) {
      if (next[item] < offsets_[item + 1]) latest_[next[item]++] = basket;
    }
  }
}

std::span<const int32_t> CartIndex::LatestOf(int32_t item) const {
  if (item >= std::ssize(discounts_)) return {};
  return std::span(latest_).subspan(offsets_[item], offsets_[item + 1] - offsets_[item]);
}

// A basket that has several of the cart's items is read once, with the sum of their shares.
ItemList CartIndex::Vote(const Baskets& baskets, std::span<const int32_t> cart) const {
  SparseMap<float> shares(baskets.size());
  for (const int32_t item : cart) {
    float total = 0;
    for (const int32_t basket : LatestOf(item)) total += weights_[basket];
    for (const int32_t basket : LatestOf(item)) shares[basket] += weights_[basket] / std::sqrt(total);
  }
  SparseMap<float> votes(std::ssize(discounts_));
  for (const int32_t basket : shares.rows()) {
    const float share = shares.Get(basket);
    for (const int32_t item : baskets.ItemsOf(basket)) votes[item] += share;
  }
  ItemList list;
  list.reserve(votes.size());
  for (const int32_t item : votes.rows()) list.push_back({item, votes.Get(item) * discounts_[item]});
  return list;
}

}  // namespace walnut::models
