#include "eval/baselines.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>

#include "eval/fallback.h"
#include "eval/metrics.h"
#include "eval/wording.h"
#include "models/model_data.h"
#include "models/popularity.h"

namespace walnut::eval {
namespace {

BaselineRanker RecentPopularity(const TestSet& test, double seconds) {
  return {.name = "recent_popularity",
          .description = fmt::format("the items with the most users in the last {}", Duration(seconds)),
          .chart = Chart(test.model(), models::FallbackScores(test.training(), seconds).elements())};
}

// The user's own items: the strongest first, and of those the latest.
void ListSeen(const models::ModelData& model, int32_t user_row, int64_t k, std::vector<int32_t>& list) {
  const data::Interactions& pairs = model.pairs;
  const int64_t first = pairs.offsets[user_row];
  list.resize(pairs.ItemsOf(user_row).size());
  std::iota(list.begin(), list.end(), 0);
  std::erase_if(list, [&](int32_t i) { return model.blocks.Has(pairs.items[first + i]); });
  const auto cut = list.begin() + std::min<int64_t>(k, std::ssize(list));
  std::ranges::partial_sort(list, cut, std::greater(), [&](int32_t i) {
    return std::tuple(pairs.strength(first + i), pairs.time(first + i), -i);
  });
  list.erase(cut, list.end());
  for (int32_t& entry : list) entry = pairs.items[first + entry];
}

}  // namespace

std::vector<int32_t> Chart(const Model& model, std::span<const float> scores) {
  std::vector<int32_t> chart(scores.size());
  std::iota(chart.begin(), chart.end(), 0);
  std::erase_if(chart, [&](int32_t item) { return models::DataOf(model).blocks.Has(item); });
  std::ranges::sort(chart, [&](int32_t a, int32_t b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : model.ItemId(a) < model.ItemId(b);
  });
  return chart;
}

std::vector<std::vector<int32_t>> BaselineRanker::Lists(const TestSet& test, int64_t begin, int64_t end,
                                                        const EvaluateOptions& options) const {
  std::vector<int64_t> users(end - begin);
  std::iota(users.begin(), users.end(), begin);
  std::vector<std::vector<int32_t>> lists =
      content != nullptr ? content->Lists(users, {}, options) : decltype(lists)(users.size());
  for (const int64_t user : users) {
    std::vector<int32_t>& list = lists[user - begin];
    if (!list.empty()) continue;
    const std::span<const int32_t> seen = test.Seen(user);
    if (seen_first && !seen.empty()) ListSeen(models::DataOf(test.model()), test.ModelRow(user), options.k, list);
    FillFromChart(chart, seen_first || !options.include_seen ? seen : std::span<const int32_t>(), options.k, list);
  }
  return lists;
}

std::vector<BaselineRanker> MakeBaselines(const TestSet& test, bool has_repeats, const ContentNeighbours* content) {
  std::vector<BaselineRanker> baselines;
  baselines.push_back({.name = "popularity",
                       .description = "the items with the most users",
                       .chart = Chart(test.model(), models::Popularity(test.training()))});
  const double fallback_window = test.model().info().fallback_window_seconds;
  const double window = fallback_window > 0 ? fallback_window : BestRecentWindow(test.training()).seconds;
  if (window > 0) baselines.push_back(RecentPopularity(test, window));
  if (has_repeats) {
    const BaselineRanker& fallback = fallback_window > 0 ? baselines.back() : baselines.front();
    baselines.push_back({.name = "buy_again",
                         .description = "the user's own items, strongest first, and then popular ones",
                         .chart = fallback.chart,
                         .seen_first = true});
  }
  if (content != nullptr) {
    baselines.push_back({.name = "content_neighbours",
                         .description = "the items whose features are most like those of the user's own",
                         .chart = baselines.front().chart,
                         .content = content});
  }
  return baselines;
}

}  // namespace walnut::eval
