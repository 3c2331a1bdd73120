// Measures one ranked list of item rows. The metrics follow trec_eval's definitions, with binary relevance.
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

// Scores the first `k` items of `ranked`, which is best first, has no duplicates and may be shorter than `k`.
// `relevant` must be sorted. It may hold items that no list could contain, which count as missed. If it is empty, every
// metric is zero.
ListMetrics MeasureList(std::span<const int32_t> ranked, std::span<const int32_t> relevant, int64_t k);

// Extends `list` to `k` items with the first items of `chart` that are not in `hidden`, which must be sorted.
void FillFromChart(std::span<const int32_t> chart, std::span<const int32_t> hidden, int64_t k,
                   std::vector<int32_t>& list);

}  // namespace walnut::eval
