#include "eval/fallback.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <span>
#include <tuple>
#include <vector>

#include "core/random.h"
#include "eval/bootstrap.h"
#include "eval/metrics.h"

namespace walnut::eval {
namespace {

constexpr int64_t kSecond = data::kMicrosPerSecond;
constexpr int64_t kMinute = 60 * kSecond;
constexpr int64_t kHour = 60 * kMinute;
constexpr int64_t kDay = data::kMicrosPerDay;
constexpr auto kRoundWindows = std::to_array<int64_t>(
    {3650 * kDay,  1825 * kDay, 730 * kDay, 365 * kDay,   180 * kDay,   90 * kDay,   60 * kDay, 30 * kDay,
     14 * kDay,    7 * kDay,    3 * kDay,   kDay,         12 * kHour,   4 * kHour,   kHour,     30 * kMinute,
     10 * kMinute, 3 * kMinute, kMinute,    30 * kSecond, 10 * kSecond, 3 * kSecond, kSecond});

constexpr int64_t kTimesSampled = 8192;
constexpr int64_t kUsersScored = 5000;
constexpr int64_t kListLength = 20;
constexpr int64_t kChartLength = 500;  // Enough to fill a list for all but a user who has seen nearly every hit.
constexpr double kLeastGain = 0.02;

// Ascending.
std::vector<int64_t> SampleTimes(std::span<const int64_t> times) {
  const int64_t count = std::ssize(times);
  std::vector<int64_t> sample(std::min(count, kTimesSampled));
  Random random(0);
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = times[count > kTimesSampled ? random.Below(count) : i];
  std::ranges::sort(sample);
  return sample;
}

// The windows worth trying, longest first. They go by their share of the pairs, from a half to a thousandth, which
// suits an hour's log and a decade's alike.
std::vector<int64_t> Candidates(std::span<const int64_t> sample, int64_t latest) {
  std::vector<int64_t> windows;
  int64_t most = std::ssize(sample) / 2;
  for (const int64_t window : kRoundWindows) {
    const int64_t inside = sample.end() - std::ranges::lower_bound(sample, latest - window);
    if (inside > most || inside * 1000 < std::ssize(sample)) continue;
    windows.push_back(window);
    most = inside * 4 / 5;
  }
  if (windows.empty()) windows.push_back(kRoundWindows.back());
  return windows;
}

// The last moment before the held-out pairs. They are a twentieth, or up to a fifth of a small log.
int64_t LastKnownMoment(std::span<const int64_t> sample, int64_t pairs) {
  const double share = std::clamp(2000 / static_cast<double>(pairs), 0.05, 0.2);
  const auto first_held = std::ranges::lower_bound(sample, sample[static_cast<size_t>((1 - share) * sample.size())]);
  return first_held == sample.begin() ? sample.front() : first_held[-1];
}

// What was known at one moment, and who did something later.
struct Past {
  Matrix<int32_t> users;  // [1 + windows, items]: each item's users over all time, and then within each window.
  std::vector<int32_t> later_users;
};

Past LookBack(const data::Interactions& pairs, int64_t moment, std::span<const int64_t> windows) {
  Past past = {.users = Matrix<int32_t>(1 + std::ssize(windows), pairs.item_count, 0)};
  for (int32_t user = 0; user < pairs.user_count(); ++user) {
    bool is_later = false;
    for (int64_t pair = pairs.offsets[user]; pair < pairs.offsets[user + 1]; ++pair) {
      const int64_t age = moment - pairs.times[pair];
      int64_t shortest = 0;
      for (const int64_t window : windows) shortest += age <= window;
      past.users(shortest, pairs.items[pair]) += age >= 0;
      is_later |= age < 0;
    }
    if (is_later) past.later_users.push_back(user);
  }
  for (int64_t row = std::ssize(windows); row > 0; --row) {
    const std::span<int32_t> longer = past.users.Row(row - 1);
    std::ranges::transform(longer, past.users.Row(row), longer.begin(), std::plus());
  }
  return past;
}

// As in the fallback, popularity over all time orders the ties.
std::vector<int32_t> TopOfChart(const Past& past, int64_t row) {
  std::vector<int32_t> chart(past.users.cols());
  std::iota(chart.begin(), chart.end(), 0);
  const auto cut = chart.begin() + std::min(kChartLength, past.users.cols());
  std::ranges::partial_sort(chart, cut, std::greater(),
                            [&](int32_t item) { return std::tuple(past.users(row, item), past.users(0, item), item); });
  return {chart.begin(), cut};
}

// The NDCG of each row's chart on the pairs after `moment`.
std::vector<Mean> ScoreCharts(const data::Interactions& pairs, int64_t moment, const Past& past) {
  std::vector<std::vector<int32_t>> charts(past.users.rows());
  for (int64_t row = 0; row < past.users.rows(); ++row) charts[row] = TopOfChart(past, row);
  const int64_t scored = std::min<int64_t>(std::ssize(past.later_users), kUsersScored);
  std::vector<Mean> ndcg(charts.size(), Mean(Blocks(scored, 0)));
  std::vector<int32_t> seen, wanted, list;
  for (int64_t i = 0; i < scored; ++i) {
    const int32_t user = past.later_users[i * std::ssize(past.later_users) / scored];
    seen.clear();
    wanted.clear();
    for (int64_t pair = pairs.offsets[user]; pair < pairs.offsets[user + 1]; ++pair) {
      (pairs.times[pair] > moment ? wanted : seen).push_back(pairs.items[pair]);
    }
    for (size_t row = 0; row < charts.size(); ++row) {
      list.clear();
      FillFromChart(charts[row], seen, kListLength, list);
      ndcg[row].Add(i, MeasureList(list, wanted, kListLength).ndcg);
    }
  }
  return ndcg;
}

}  // namespace

RecentWindow BestRecentWindow(const data::Interactions& pairs) {
  if (std::ranges::adjacent_find(pairs.times, std::not_equal_to()) == pairs.times.end()) return {};
  const std::vector<int64_t> sample = SampleTimes(pairs.times.span());
  const std::vector<int64_t> windows = Candidates(sample, pairs.latest_time);
  const int64_t moment = LastKnownMoment(sample, pairs.size());
  const std::vector<Mean> ndcg = ScoreCharts(pairs, moment, LookBack(pairs, moment, windows));

  const Mean& all_time = ndcg.front();
  const auto best = std::ranges::max_element(ndcg.begin() + 1, ndcg.end(), {}, &Mean::value);
  return {.seconds = static_cast<double>(windows[best - ndcg.begin() - 1]) / kSecond,
          .beats_all_time =
              best->value() > (1 + kLeastGain) * all_time.value() && best->Over(all_time).verdict == Verdict::kBetter};
}

double ChooseFallbackWindow(const data::Interactions& pairs) {
  const RecentWindow best = BestRecentWindow(pairs);
  return best.beats_all_time ? best.seconds : 0;
}

}  // namespace walnut::eval
