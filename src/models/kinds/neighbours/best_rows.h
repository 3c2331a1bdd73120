// Picks the rows with the highest scores from a stream of them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "models/scorer.h"

namespace walnut::models::neighbours {

// Keeps only scores above zero. Of two rows with equal scores, the lower wins.
class BestRows {
 public:
  // Requires a count of at least 1.
  explicit BestRows(int64_t count) : count_(count) { keys_.reserve(2 * count); }

  // Most rows fail this test, so a caller can put it before any costlier one.
  bool MayTake(float score) const { return score >= bar_; }

  void Offer(int32_t row, float score) {
    if (!MayTake(score)) return;
    keys_.push_back(uint64_t{std::bit_cast<uint32_t>(score)} << 32 | ~static_cast<uint32_t>(row));
    if (std::ssize(keys_) == 2 * count_) Trim();
  }

  // Returns the best rows in no particular order, which is the same whenever the offers are.
  ItemList Take() && {
    Trim();
    ItemList list(keys_.size());
    std::ranges::transform(keys_, list.begin(), RowOfKey);
    return list;
  }

 private:
  static kernels::ScoredItem RowOfKey(uint64_t key) {
    return {static_cast<int32_t>(~key), std::bit_cast<float>(static_cast<uint32_t>(key >> 32))};
  }

  void Trim() {
    if (std::ssize(keys_) <= count_) return;
    std::nth_element(keys_.begin(), keys_.begin() + (count_ - 1), keys_.end(), std::greater());
    keys_.resize(count_);
    bar_ = RowOfKey(keys_.back()).score;
  }

  int64_t count_;
  std::vector<uint64_t> keys_;  // A score's bits above a row's. Positive floats are in the order of their bits.
  float bar_ = std::numeric_limits<float>::min();
};

}  // namespace walnut::models::neighbours
