#include "eval/metrics.h"

#include <algorithm>

#include "core/ndcg.h"

namespace walnut::eval {

ListMetrics MeasureList(std::span<const int32_t> ranked, std::span<const int32_t> relevant, int64_t k) {
  double hits = 0;
  double precision_sum = 0;
  double reciprocal_rank = 0;
  for (int64_t position = 0; position < std::min<int64_t>(k, std::ssize(ranked)); ++position) {
    if (!std::ranges::binary_search(relevant, ranked[position])) continue;
    const double precision = ++hits / static_cast<double>(position + 1);
    if (hits == 1) reciprocal_rank = precision;
    precision_sum += precision;
  }
  if (hits == 0) return {};
  const auto wanted = static_cast<double>(relevant.size());
  return {.recall = hits / wanted,
          .precision = hits / static_cast<double>(k),
          .ndcg = Ndcg(ranked, relevant, k),
          .average_precision = precision_sum / wanted,
          .reciprocal_rank = reciprocal_rank,
          .hit = 1};
}

void FillFromChart(std::span<const int32_t> chart, std::span<const int32_t> hidden, int64_t k,
                   std::vector<int32_t>& list) {
  for (auto item = chart.begin(); item != chart.end() && std::ssize(list) < k; ++item) {
    if (!std::ranges::binary_search(hidden, *item)) list.push_back(*item);
  }
}

}  // namespace walnut::eval
