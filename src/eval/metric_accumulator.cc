#include "eval/metric_accumulator.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "kernels/dot.h"
#include "kernels/rowwise.h"

namespace walnut::eval {
namespace {

std::vector<double> PerMember(std::vector<double> sums, const std::vector<Group>& groups) {
  for (size_t group = 0; group < groups.size(); ++group) sums[group] /= static_cast<double>(groups[group].size);
  return sums;
}

}  // namespace

MetricMeans::MetricMeans(const Blocks& blocks)
    : recall_(blocks), precision_(blocks), ndcg_(blocks), map_(blocks), mrr_(blocks), hit_rate_(blocks) {}

void MetricMeans::Add(int64_t user, const ListMetrics& list) {
  recall_.Add(user, list.recall);
  precision_.Add(user, list.precision);
  ndcg_.Add(user, list.ndcg);
  map_.Add(user, list.average_precision);
  mrr_.Add(user, list.reciprocal_rank);
  hit_rate_.Add(user, list.hit);
}

Metrics MetricMeans::Summary() const {
  return {.users = ndcg_.count(),
          .recall = recall_.Summary(),
          .precision = precision_.Summary(),
          .ndcg = ndcg_.Summary(),
          .map = map_.Summary(),
          .mrr = mrr_.Summary(),
          .hit_rate = hit_rate_.Summary()};
}

MetricAccumulator::MetricAccumulator(const TestSet& test, const Groups& groups, int64_t catalogue,
                                     const EvaluateOptions& options)
    : test_(test),
      groups_(groups),
      catalogue_(catalogue),
      options_(options),
      all_(Blocks(test.size(), options.seed)),
      new_(all_),
      repeated_(all_),
      ndcg_sums_(groups.users().size()),
      hits_(groups.items().size()) {}

void MetricAccumulator::Add(int64_t user, std::span<const int32_t> list) {
  const std::span<const int32_t> wanted = test_.Wanted(user);
  const ListMetrics metrics = MeasureList(list, wanted, options_.k);
  all_.Add(user, metrics);
  ndcg_sums_[groups_.OfUser(user)] += metrics.ndcg;
  for (const int32_t item : list) {
    if (item >= std::ssize(listed_)) listed_.resize(item + 1);
    listed_[item] = true;
    if (metrics.hit > 0 && std::ranges::binary_search(wanted, item)) ++hits_[groups_.OfItem(item)];
  }
  if (options_.include_seen) AddApart(user, list);
  AddVariety(list);
}

// For n unit vectors, the cosines of all pairs sum to (|their sum|² − n) / 2, so the work is linear in the list.
void MetricAccumulator::AddVariety(std::span<const int32_t> list) {
  const ModelInfo& info = test_.model().info();
  const MatrixView<const float> factors = test_.model().item_factors();
  std::vector<float> directions(factors.cols());
  double count = 0;
  for (const int32_t item : list) {
    novelty_sum_ += std::log2(static_cast<double>(info.users - info.cold_users + 1) /
                              static_cast<double>(groups_.Popularity(item) + 1));
    const float square =
        test_.IsKnown(item) && factors.cols() > 1 ? kernels::Dot(factors.Row(item), factors.Row(item)) : 0;
    if (!std::isnormal(square)) continue;
    kernels::Combine(1, directions, 1 / std::sqrt(square), factors.Row(item), directions);
    ++count;
  }
  entries_ += std::ssize(list);
  if (count < 2) return;
  diversity_sum_ += 1 - (kernels::Dot(directions, directions) - count) / (count * (count - 1));
  ++diverse_lists_;
}

void MetricAccumulator::AddApart(int64_t user, std::span<const int32_t> list) {
  const auto add_some_to = [&](MetricMeans& means) {
    if (!some_wanted_.empty()) means.Add(user, MeasureList(list, some_wanted_, options_.k));
    some_wanted_.clear();
  };
  std::ranges::set_difference(test_.Wanted(user), test_.Seen(user), std::back_inserter(some_wanted_));
  add_some_to(new_);
  std::ranges::set_intersection(test_.Wanted(user), test_.Seen(user), std::back_inserter(some_wanted_));
  add_some_to(repeated_);
}

Scores MetricAccumulator::Summary() const {
  Scores scores = {all_.Summary()};
  const auto listed = std::count(listed_.begin(), listed_.end(), true);
  scores.coverage = listed == 0 ? 0 : static_cast<double>(listed) / static_cast<double>(catalogue_);
  if (new_.ndcg().count() > 0) scores.new_items = new_.Summary();
  if (repeated_.ndcg().count() > 0) scores.repeated_items = repeated_.Summary();
  scores.ndcg_by_activity = PerMember(ndcg_sums_, groups_.users());
  scores.recall_by_popularity = PerMember(hits_, groups_.items());
  scores.novelty = novelty_sum_ / static_cast<double>(std::max<int64_t>(entries_, 1));
  if (diverse_lists_ > 0) scores.diversity = diversity_sum_ / static_cast<double>(diverse_lists_);
  return scores;
}

}  // namespace walnut::eval
