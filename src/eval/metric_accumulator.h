// Accumulates the ranking metrics of one ranker's lists into its Scores.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "eval/bootstrap.h"
#include "eval/groups.h"
#include "eval/metrics.h"
#include "eval/test_set.h"
#include "walnut/evaluate.h"

namespace walnut::eval {

// The running mean of each ranking metric over users.
class MetricMeans {
 public:
  explicit MetricMeans(const Blocks& blocks);

  void Add(int64_t user, const ListMetrics& list);
  const Mean& ndcg() const { return ndcg_; }
  Metrics Summary() const;

 private:
  Mean recall_, precision_, ndcg_, map_, mrr_, hit_rate_;
};

class MetricAccumulator {
 public:
  // `catalogue` is the number of items that the ranker has. The test set and the groups must outlive this object.
  MetricAccumulator(const TestSet& test, const Groups& groups, int64_t catalogue, const EvaluateOptions& options);

  // Call this once for each test user, from one thread at a time. `list` has at most k items, as rows of the test set.
  void Add(int64_t user, std::span<const int32_t> list);

  Scores Summary() const;
  Lead Over(const MetricAccumulator& rival) const { return all_.ndcg().Over(rival.all_.ndcg()); }

 private:
  void AddApart(int64_t user, std::span<const int32_t> list);
  void AddVariety(std::span<const int32_t> list);

  const TestSet& test_;
  const Groups& groups_;
  int64_t catalogue_;
  EvaluateOptions options_;
  MetricMeans all_, new_, repeated_;
  std::vector<bool> listed_;          // Whether each item has been in a list.
  std::vector<double> ndcg_sums_;     // The sum of NDCG in each group of users.
  std::vector<double> hits_;          // The number of hits in each group of items.
  std::vector<int32_t> some_wanted_;  // Scratch.

  // The sums behind Scores::novelty, which is a mean over entries, and Scores::diversity, which is one over lists.
  double novelty_sum_ = 0;
  int64_t entries_ = 0;
  double diversity_sum_ = 0;
  int64_t diverse_lists_ = 0;
};

}  // namespace walnut::eval
