#include "eval/baselines.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>

#include "eval/wording.h"
#include "models/popularity.h"

namespace walnut::eval {
namespace {

// The window that tuning chose for the fallback, or else the one that holds the latest tenth of the pairs, which suits
// a week's log and a decade's alike.
double RecentSeconds(const TestSet& test) {
  if (const double tuned = test.model().info().fallback_window_seconds; tuned > 0) return tuned;
  const data::Interactions& pairs = test.training();
  Buffer<int64_t> times(pairs.times.begin(), pairs.times.end());
  const auto tenth = times.begin() + std::ssize(times) * 9 / 10;
  std::ranges::nth_element(times, tenth);
  return static_cast<double>(pairs.latest_time - *tenth + 1) / data::kMicrosPerSecond;
}

BaselineRanker RecentPopularity(const TestSet& test) {
  const double seconds = RecentSeconds(test);
  return {.name = "recent_popularity",
          .description = fmt::format("the items with the most users in the last {}", Duration(std::max(seconds, 1.0))),
          .chart = Chart(test.model(), models::FallbackScores(test.training(), seconds).elements())};
}

// The user's own items: the strongest first, and of those the latest.
void ListSeen(const data::Interactions& pairs, int32_t user_row, int64_t k, std::vector<int32_t>& list) {
  const int64_t first = pairs.offsets[user_row];
  list.resize(pairs.ItemsOf(user_row).size());
  std::iota(list.begin(), list.end(), 0);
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
  std::ranges::sort(chart, [&](int32_t a, int32_t b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : model.ItemId(a) < model.ItemId(b);
  });
  return chart;
}

void BaselineRanker::List(const TestSet& test, int64_t user, const EvaluateOptions& options,
                          std::vector<int32_t>& list) const {
  list.clear();
  const std::span<const int32_t> seen = test.Seen(user);
  if (seen_first && !seen.empty()) ListSeen(test.training(), test.ModelRow(user), options.k, list);
  const bool skip_seen = seen_first || !options.include_seen;
  for (auto item = chart.begin(); item != chart.end() && std::ssize(list) < options.k; ++item) {
    if (!skip_seen || !std::ranges::binary_search(seen, *item)) list.push_back(*item);
  }
}

std::vector<BaselineRanker> MakeBaselines(const TestSet& test, bool has_repeats) {
  const std::vector<int32_t> chart = Chart(test.model(), models::Popularity(test.training()));
  std::vector<BaselineRanker> baselines;
  baselines.push_back({.name = "popularity", .description = "the items with the most users", .chart = chart});
  const std::span<const int64_t> times = test.training().times.span();
  if (std::ranges::adjacent_find(times, std::not_equal_to()) != times.end()) {
    baselines.push_back(RecentPopularity(test));
  }
  if (has_repeats) {
    baselines.push_back({.name = "buy_again",
                         .description = "the user's own items, strongest first, and then popular ones",
                         .chart = chart,
                         .seen_first = true});
  }
  return baselines;
}

}  // namespace walnut::eval
