// The quality of one ranked list, on row indices. The definitions are trec_eval's, with binary relevance.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace walnut::eval {

struct ListMetrics {
  double recall = 0;
  double precision = 0;
  double ndcg = 0;
  double average_precision = 0;
  double reciprocal_rank = 0;
  double hit = 0;
};

// Scores the first `k` of `ranked`, which is best first, has no item twice and may be shorter. `relevant` ascends. It
// may hold items that no list could, which count as missed; if it is empty, every metric is zero.
ListMetrics MeasureList(std::span<const int32_t> ranked, std::span<const int32_t> relevant, int64_t k);

// Lengthens `list` to `k` with the first items of `chart` that are not in `hidden`, which ascends.
void FillFromChart(std::span<const int32_t> chart, std::span<const int32_t> hidden, int64_t k,
                   std::vector<int32_t>& list);

}  // namespace walnut::eval
