// Adds up the lists of one ranker into its Scores.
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

class MetricMeans {
 public:
  explicit MetricMeans(const Blocks& blocks);

  void Add(int64_t user, const ListMetrics& list);
  const Mean& ndcg() const { return ndcg_; }
  Metrics Summary() const;

 private:
  Mean recall_, precision_, ndcg_, map_, mrr_, hit_rate_;
};

class Scorer {
 public:
  // `catalogue` is how many items the ranker has. The test set and the groups must outlive this.
  Scorer(const TestSet& test, const Groups& groups, int64_t catalogue, const EvaluateOptions& options);

  // Once for each test user. `list` has at most k items, as rows of the test set.
  void Add(int64_t user, std::span<const int32_t> list);

  Scores Summary() const;
  Lead Over(const Scorer& rival) const { return all_.ndcg().Over(rival.all_.ndcg()); }

 private:
  void AddApart(int64_t user, std::span<const int32_t> list);

  const TestSet& test_;
  const Groups& groups_;
  int64_t catalogue_;
  EvaluateOptions options_;
  MetricMeans all_, new_, repeated_;
  std::vector<bool> listed_;          // By item.
  std::vector<double> ndcg_sums_;     // By group of users.
  std::vector<double> hits_;          // By group of items.
  std::vector<int32_t> some_wanted_;  // Scratch.
};

}  // namespace walnut::eval
