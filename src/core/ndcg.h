// Normalised discounted cumulative gain, as trec_eval defines it for binary relevance. Evaluation reports it, and the
// sequence model's training stops by it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

namespace walnut {

// Returns the NDCG of the first `k` items of `ranked`, which is best first and may be shorter. `relevant` must ascend.
// The result is zero if no relevant item is among them.
inline double Ndcg(std::span<const int32_t> ranked, std::span<const int32_t> relevant, int64_t k) {
  const auto gain_at = [](int64_t position) { return 1 / std::log2(static_cast<double>(position) + 2); };
  double gain = 0;
  for (int64_t position = 0; position < std::min<int64_t>(k, std::ssize(ranked)); ++position) {
    if (std::ranges::binary_search(relevant, ranked[position])) gain += gain_at(position);
  }
  if (gain == 0) return 0;
  double ideal = 0;
  for (int64_t position = 0; position < std::min<int64_t>(k, std::ssize(relevant)); ++position) {
    ideal += gain_at(position);
  }
  return gain / ideal;
}

}  // namespace walnut
