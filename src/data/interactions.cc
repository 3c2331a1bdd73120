#include "data/interactions.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>
#include <vector>

#include "core/arithmetic.h"
#include "core/errors.h"
#include "core/parallel.h"
#include "core/progress.h"
#include "data/item_ranks.h"
#include "data/user_groups.h"

namespace walnut::data {
namespace {

constexpr int64_t kUsersPerBlock = 1024;

// A float can count this many events, one by one.
constexpr int64_t kMaxCounted = int64_t{1} << 24;

struct UserEvent {
  int32_t item;
  float value;
  int64_t time;
};

// Arranges one user's events by item. Its buffers serve user after user.
class EventSorter {
 public:
  EventSorter(const UserGroups& groups, int32_t item_count) : groups_(groups), ranker_(item_count) {}

  // Returns the events [begin, end) sorted by item, and in the log's order within an item.
  std::span<const UserEvent> Sorted(int64_t begin, int64_t end) {
    const std::span<const int32_t> items = groups_.item.subspan(begin, end - begin);
    ranks_.resize(items.size());
    places_.assign(ranker_.Rank(items, ranks_), 0);
    for (const uint32_t rank : ranks_) ++places_[rank];
    std::exclusive_scan(places_.begin(), places_.end(), places_.begin(), int64_t{0});
    events_.resize(items.size());
    const std::span<const float> values = groups_.value;
    const std::span<const int64_t> times = groups_.time;
    for (size_t i = 0; i < items.size(); ++i) {
      events_[places_[ranks_[i]]++] = {.item = items[i],
                                       .value = values.empty() ? 1.0F : values[begin + i],
                                       .time = times.empty() ? 0 : times[begin + i]};
    }
    return events_;
  }

  // Writes the distinct items of the events [begin, end) in order, and how many events each has. Returns their number.
  // `items` may overlap the events.
  int64_t Count(int64_t begin, int64_t end, int32_t* items, float* counts) {
    items_.resize(end - begin);
    std::copy_n(groups_.item.data() + begin, items_.size(), items_.data());
    ranks_.resize(items_.size());
    const size_t pairs = ranker_.Rank(items_, ranks_);
    std::fill_n(counts, pairs, 0.0F);
    for (size_t i = 0; i < items_.size(); ++i) {
      items[ranks_[i]] = items_[i];
      ++counts[ranks_[i]];
    }
    return static_cast<int64_t>(pairs);
  }

 private:
  const UserGroups& groups_;
  ItemRanker ranker_;
  Buffer<int32_t> items_;
  Buffer<uint32_t> ranks_;
  Buffer<int64_t> places_;
  Buffer<UserEvent> events_;
};

// Returns how many events each user has from journals, or nothing if the log does not tell. They are the user's last.
std::vector<int64_t> CountJournalEvents(const EventLog& log) {
  if (!log.has_journal() || log.source.empty()) return {};
  std::vector<int64_t> counts(log.users.size());
  for (int64_t event = 0; event < log.size(); ++event)
    counts[log.user[event]] += log.sources[log.source[event]].journal ? 1 : 0;
  return counts;
}

// Turns groups of events into rows of pairs, in the groups' own room.
class PairMerger {
 public:
  PairMerger(UserGroups groups, int32_t item_count, const Settings& settings, std::vector<int64_t> journal_events = {})
      : groups_(std::move(groups)),
        item_count_(item_count),
        settings_(settings),
        journal_events_(std::move(journal_events)),
        strengths_(groups_.value.empty() ? groups_.item.size() : 0),
        offsets_(groups_.offsets.size(), 0),
        tallies_(CeilDiv(std::ssize(offsets_), kUsersPerBlock)) {}

  Interactions Merge() && {
    const int64_t users = std::ssize(offsets_) - 1;
    Stage stage("pairing", users);
    ParallelFor(users, kUsersPerBlock, [&](int64_t begin, int64_t end) {
      MergeBlock(begin, end);
      stage.Advance(end - begin);
    });
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    if (!has_strengths_) strengths() = Buffer<float>();
    ParallelFor(3, 1, [&](int64_t column, int64_t) {
      if (column == 0) CloseGaps(groups_.time_room);
      if (column == 1) CloseGaps(groups_.item_room);
      if (column == 2) CloseGaps(strengths());
    });
    return {.item_count = item_count_,
            .offsets = SharedArray(std::move(offsets_)),
            .items = SharedArray(std::move(groups_.item_room)),
            .strengths = SharedArray(std::move(strengths())),
            .times = SharedArray(std::move(groups_.time_room)),
            .cancelled_pairs = cancelled_,
            .tallies = JoinTallies(tallies_, static_cast<int32_t>(users))};
  }

 private:
  Buffer<float>& strengths() { return groups_.value.empty() ? strengths_ : groups_.value_room; }

  // Sums the events of one item from `at` on, and advances past them. For a user with events from journals, `logged`
  // has the user's other events, sorted alike, and advances too.
  PairSum SumNextPair(std::span<const UserEvent> events, size_t& at,
                      std::optional<std::span<const UserEvent>>& logged) const {
    PairSum sum(settings_);
    for (const int32_t item = events[at].item; at < events.size() && events[at].item == item; ++at) {
      const bool is_from_journal = logged && (logged->empty() || logged->front().item != item);
      if (logged && !is_from_journal) logged = logged->subspan(1);
      sum.Add(events[at].value, events[at].time, is_from_journal);
    }
    return sum;
  }

  // Writes the pairs of these users from where their events began, and each user's count of pairs into `offsets_`.
  void MergeBlock(int64_t begin, int64_t end) {
    EventSorter sorter(groups_, item_count_);
    EventSorter logged_sorter(groups_, item_count_);
    std::vector<PairTally>& tallies = tallies_[begin / kUsersPerBlock];
    const std::span<float> pair_strengths = strengths();
    int64_t next = groups_.offsets[begin];
    int64_t cancelled = 0;
    bool all_ones = true;
    for (int64_t user = begin; user < end; ++user) {
      const int64_t from = groups_.offsets[user];
      const int64_t to = groups_.offsets[user + 1];
      if (groups_.value.empty() && groups_.time.empty() && to - from <= kMaxCounted) {  // A strength is then a count.
        const int64_t pairs = sorter.Count(from, to, groups_.item_room.data() + next, pair_strengths.data() + next);
        all_ones &= pairs == to - from;
        next += offsets_[user + 1] = pairs;
        continue;
      }
      const std::span<const UserEvent> events = sorter.Sorted(from, to);
      const int64_t of_journals = journal_events_.empty() ? 0 : journal_events_[user];
      std::optional<std::span<const UserEvent>> logged;
      if (of_journals > 0) logged = logged_sorter.Sorted(from, to - of_journals);
      const int64_t first = next;
      for (size_t at = 0; at < events.size();) {
        const int32_t item = events[at].item;
        UserEvent pair = events[at];
        if (pair.value == 1 && !logged && (at + 1 == events.size() || events[at + 1].item != item)) {
          ++at;  // Most pairs are one plain event.
        } else {
          const PairSum sum = SumNextPair(events, at, logged);
          if (sum.needs_tally()) tallies.push_back({static_cast<int32_t>(user), item, sum.tally()});
          if (sum.cancelled()) {
            ++cancelled;
            continue;
          }
          pair = {.item = item, .value = sum.strength(), .time = sum.latest()};
          all_ones &= pair.value == 1;
        }
        groups_.item_room[next] = item;
        pair_strengths[next] = pair.value;
        if (!groups_.time.empty()) groups_.time_room[next] = pair.time;
        ++next;
      }
      offsets_[user + 1] = next - first;
    }
    cancelled_ += cancelled;
    if (!all_ones) has_strengths_ = true;
  }

  template <typename T>
  void CloseGaps(Buffer<T>& column) const {
    if (column.empty() || offsets_.back() == std::ssize(column)) return;
    const int64_t users = std::ssize(offsets_) - 1;
    for (int64_t begin = 0; begin < users; begin += kUsersPerBlock) {
      const int64_t count = offsets_[std::min(users, begin + kUsersPerBlock)] - offsets_[begin];
      std::memmove(column.data() + offsets_[begin], column.data() + groups_.offsets[begin], count * sizeof(T));
    }
    column.resize(offsets_.back());
    if (column.size() < column.capacity() / 2) column = Buffer<T>(column.begin(), column.end());
  }

  UserGroups groups_;
  int32_t item_count_;
  Settings settings_;
  std::vector<int64_t> journal_events_;
  Buffer<float> strengths_;  // Used if the groups have no values to overwrite.
  Buffer<int64_t> offsets_;
  std::vector<std::vector<PairTally>> tallies_;  // Those of each block of users.
  std::atomic<int64_t> cancelled_ = 0;
  std::atomic<bool> has_strengths_ = false;
};

}  // namespace

std::optional<int64_t> Interactions::Find(int32_t user, int32_t item) const {
  if (user >= user_count()) return std::nullopt;
  const std::span<const int32_t> own = ItemsOf(user);
  const auto place = std::ranges::lower_bound(own, item);
  if (place == own.end() || *place != item) return std::nullopt;
  return offsets[user] + (place - own.begin());
}

Interactions BuildInteractions(const EventLog& log, const Settings& settings) {
  if (log.size() > 0 && settings.half_life_seconds > 0 && log.time.empty()) {
    throw InvalidArgument("--half-life needs times, and the log has none. Name their column with --time-column");
  }
  if (log.size() > 0 && settings.feedback == Feedback::kExplicit && log.value.empty()) {
    throw InvalidArgument(
        "--feedback explicit needs ratings, and the log has none. Name their column with --value-column");
  }
  UserGroups groups = GroupByUser(log.users.size(), log.user, log.item, log.value, log.time);
  Interactions interactions =
      PairMerger(std::move(groups), log.items.size(), settings, CountJournalEvents(log)).Merge();
  if (!log.time.empty()) interactions.latest_time = TimeRange(log.time).second;
  return interactions;
}

int64_t CountPairs(const EventLog& log) {
  UserGroups groups = GroupByUser(log.users.size(), log.user, log.item, {}, {});
  return PairMerger(std::move(groups), log.items.size(), {}).Merge().size();
}

}  // namespace walnut::data
