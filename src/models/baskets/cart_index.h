// Scores items by the baskets that they share with a cart. docs/together.md has the formula, and how it was chosen.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/scorer.h"

namespace walnut::models {

struct Baskets;

// Leads from an item to its latest baskets. No links between items are made, so a basket costs memory in proportion
// to its size, and an answer reads at most kBasketsPerItem baskets for each item of the cart.
class CartIndex {
 public:
  static constexpr int64_t kBasketsPerItem = 500;

  // A larger basket is a stocktaking or a crawler's visit, and has no vote.
  static constexpr int64_t kLargestBasket = 2000;

  explicit CartIndex(const Baskets& baskets);

  // Returns every item that shares one of those baskets with the cart, its own items too, with a positive score and in
  // no order. `baskets` must be those of the constructor. The cart's items are distinct, and may be newer than they.
  ItemList Vote(const Baskets& baskets, std::span<const int32_t> cart) const;

 private:
  std::span<const int32_t> LatestOf(int32_t item) const;

  std::vector<float> weights_;    // The vote of each basket.
  std::vector<float> discounts_;  // For each item, what the votes for it are multiplied by.
  std::vector<int64_t> offsets_;  // Item i has the baskets latest_[offsets_[i], offsets_[i + 1]).
  std::vector<int32_t> latest_;
};

}  // namespace walnut::models
