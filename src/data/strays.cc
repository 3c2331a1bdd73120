#include "data/strays.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <limits>

#include "core/counted.h"
#include "data/event_log.h"
#include "data/extremes.h"
#include "data/read/values/dates.h"

namespace walnut::data {
namespace {

constexpr int64_t kFewestToJudge = 20;  // A smaller log does not show what is ordinary.
constexpr int64_t kMostStrayValues = 1000;
constexpr int64_t kMostLateEvents = 10;

// Real quantities have heavy tails: a shop's largest order of a day can be 500 times the next.
constexpr double kStrayQuantityRatio = 10'000;
constexpr double kStrayRatingRatio = 10;

// Returns the `count` largest keys among all peers, the largest first.
template <typename T, typename Key>
std::vector<double> LargestKeys(std::span<const T> column, int64_t count, const Key& key, const Peers& peers) {
  constexpr double kNone = std::numeric_limits<double>::lowest();
  std::vector<double> keys(count * peers.size(), kNone);
  int64_t slot = count * peers.rank();
  for (const int64_t index : IndexesOfLargest(column, count, key))
    keys[slot++] = static_cast<double>(key(column[index]));
  peers.Reduce(std::span(keys), Peers::Reduction::kMax);
  std::erase(keys, kNone);
  std::ranges::sort(keys, std::greater());
  keys.resize(std::min(std::ssize(keys), count));
  return keys;
}

// Returns the largest key that is followed by a gap with at most `most` keys above it. Where there are several such
// gaps, the lowest counts, so that one stray key cannot hide another.
template <typename IsGap>
std::optional<double> BelowGap(std::span<const double> descending, int64_t most, const IsGap& is_gap) {
  for (int64_t above = std::min(most, std::ssize(descending) - 1); above > 0; --above) {
    if (is_gap(descending[above - 1], descending[above])) return descending[above];
  }
  return std::nullopt;
}

class StrayFinder {
 public:
  StrayFinder(const Log& log, const Settings& settings, const EarlierEvents& earlier, const Peers& peers)
      : log_(log),
        events_(EventsOf(log)),
        settings_(settings),
        earlier_(earlier),
        peers_(peers),
        total_(log.size() + earlier.count) {}

  // A rating can be stray in either direction. Any other negative value only cancels its own pair.
  float SizeOf(float value) const { return is_rating() ? std::abs(value) : value; }

  // Returns the size of the largest ordinary value, if there are stray ones.
  std::optional<double> ValueLimit() const {
    if (total_ < kFewestToJudge || peers_.All(events_.value.empty())) return std::nullopt;
    const int64_t most = OnePercent(kMostStrayValues);
    const auto size_of = [&](float value) { return SizeOf(value); };
    std::vector<double> sizes = LargestKeys<float>(events_.value, most + 10, size_of, peers_);
    std::ranges::copy(LargestKeys(earlier_.strengths, most + 10, size_of, kAlone), std::back_inserter(sizes));
    if (earlier_.count > 0 && earlier_.strengths.empty()) sizes.resize(sizes.size() + most + 10, 1);
    std::ranges::sort(sizes, std::greater());
    sizes.resize(std::min(std::ssize(sizes), most + 10));

    // An event without a value counts 1, or its weight, and neither of those is ever stray.
    double plain = 1;
    for (const auto& [event, weight] : log_.options().event_weights) plain = std::max(plain, std::abs(weight));
    for (double& size : sizes) size = std::max(size, plain);
    return BelowGap(sizes, most, [&](double above, double below) {
      const bool tops_a_scale = is_rating() && below <= 2 * sizes.back();  // Many ratings are at a scale's top.
      return above > below * (tops_a_scale ? kStrayRatingRatio : kStrayQuantityRatio);
    });
  }

  // Returns a time that divides the stray events from the others, if there are stray ones.
  std::optional<int64_t> TimeLimit() const {
    if (total_ < kFewestToJudge || !log_.summary().latest_time) return std::nullopt;
    if (earlier_.count > 0 && !earlier_.latest_time) return std::nullopt;  // Such a model ignores times.
    const std::optional<int64_t> future = FutureLimit();
    const std::optional<int64_t> late = LateLimit();
    return future && late ? std::min(future, late) : future ? future : late;
  }

 private:
  bool is_rating() const { return settings_.feedback == Feedback::kExplicit; }
  int64_t OnePercent(int64_t most) const { return std::clamp<int64_t>(total_ / 100, 1, most); }

  // Finds times that have not come yet. A log whose times run on into the future without a break has none that stray.
  std::optional<int64_t> FutureLimit() const {
    const auto now = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
    const int64_t tomorrow = peers_.Max(int64_t{now.time_since_epoch().count()}) + kMicrosPerDay;
    int64_t last_past = earlier_.latest_time.value_or(kMinTime);
    if (*log_.summary().latest_time <= tomorrow || last_past > tomorrow) return std::nullopt;
    int64_t first_future = kMaxTime;
    int64_t future_events = 0;
    for (const int64_t time : events_.time) {
      if (time > tomorrow) {
        first_future = std::min(first_future, time);
        ++future_events;
      } else {
        last_past = std::max(last_past, time);
      }
    }
    last_past = peers_.Max(last_past);
    const bool has_break = peers_.Min(first_future) - last_past > 7 * kMicrosPerDay;
    return has_break && 10 * peers_.Sum(future_events) <= total_ ? std::optional(last_past) : std::nullopt;
  }

  // Finds a few events so long after the rest that a half-life would leave the rest no weight. An update's log or a
  // server's journal may rightly start long after the events before it, so its first events are not taken for these.
  std::optional<int64_t> LateLimit() const {
    if (settings_.half_life_seconds <= 0 || events_.has_journal() || log_.size() < kFewestToJudge) return std::nullopt;
    const int64_t most = std::clamp<int64_t>(log_.size() / 100, 1, kMostLateEvents);
    const double least_gap = std::max(30.0 * kMicrosPerDay, 5 * settings_.half_life_seconds * kMicrosPerSecond);
    const std::vector<double> times = LargestKeys<int64_t>(events_.time, most + 1, std::identity(), peers_);
    const std::optional<double> last = BelowGap(times, most, [&](double above, double below) {
      const double mean_gap = (below - static_cast<double>(*log_.summary().earliest_time)) / log_.size();
      const double known = std::max(below, static_cast<double>(earlier_.latest_time.value_or(kMinTime)));
      return above - known > std::max(least_gap, 100 * mean_gap);
    });
    // The second that is added makes up for the rounding of a time as a double.
    return last ? std::optional(static_cast<int64_t>(*last) + kMicrosPerSecond) : std::nullopt;
  }

  const Log& log_;
  const EventLog& events_;
  const Settings& settings_;
  const EarlierEvents& earlier_;
  const Peers& peers_;
  int64_t total_;
};

// Clears `keep` for the stray elements of a column, and returns how many of them all peers have.
template <typename T, typename IsStray>
int64_t MarkStrays(const Buffer<T>& column, const IsStray& is_stray, const Peers& peers, std::span<uint8_t> keep) {
  int64_t count = 0;
  for (size_t event = 0; event < column.size(); ++event) {
    if (!is_stray(column[event])) continue;
    keep[event] = 0;
    ++count;
  }
  return peers.Sum(count);
}

std::string StrayWarning(int64_t count, std::string_view reason, const std::vector<std::string>& rows) {
  const std::string_view lead = rows.empty() ? "" : std::ssize(rows) < count ? ", among them " : ": ";
  return fmt::format("Left out {} whose {}{}{}.", Counted(count, "stray event"), reason, lead, fmt::join(rows, "; "));
}

}  // namespace

Log WithoutStrays(Log log, const Settings& settings, std::vector<std::string>& warnings, const EarlierEvents& earlier,
                  const Peers& peers) {
  const StrayFinder finder(log, settings, earlier, peers);
  const std::optional<double> value_limit = finder.ValueLimit();
  const std::optional<int64_t> time_limit = finder.TimeLimit();
  if (!value_limit && !time_limit) return log;

  const EventLog& events = EventsOf(log);
  std::vector<uint8_t> keep(events.size(), 1);
  if (value_limit) {
    const auto is_stray = [&](float value) { return finder.SizeOf(value) > static_cast<float>(*value_limit); };
    std::vector<std::string> rows;
    for (const auto* extremes : {&events.extremes.highest, &events.extremes.lowest}) {
      for (const auto& [value, row] : *extremes) {
        if (!is_stray(static_cast<float>(value)) || (value < 0) != (extremes == &events.extremes.lowest)) continue;
        rows.push_back(fmt::format("{} at {}", static_cast<float>(value), row));
      }
    }
    if (const int64_t count = MarkStrays(events.value, is_stray, peers, keep); count > 0) {
      const std::string reason = fmt::format("value is far beyond the others, which reach {:g}", *value_limit);
      warnings.push_back(StrayWarning(count, reason, rows));
    }
  }
  if (time_limit) {
    const auto is_stray = [&](int64_t time) { return time > *time_limit; };
    std::vector<std::string> rows;
    for (const auto& [number, row] : events.extremes.latest) {
      const int64_t time = std::min(static_cast<int64_t>(number), kMaxTime);
      if (is_stray(time)) rows.push_back(fmt::format("{} at {}", FormatTime(time), row));
    }
    const int64_t count = MarkStrays(events.time, is_stray, peers, keep);
    warnings.push_back(StrayWarning(count, "time is far later than the others", rows));
  }
  if (peers.All(std::ranges::find(keep, 0) == keep.end())) return log;
  return MakeLog(Subset(events, keep), log.options(), log.summary(), peers);
}

}  // namespace walnut::data
