#include "data/interactions.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <numeric>
#include <vector>

#include "core/arithmetic.h"
#include "core/errors.h"
#include "core/parallel.h"
#include "core/progress.h"
#include "data/user_groups.h"

namespace walnut::data {
namespace {

constexpr int64_t kUsersPerBlock = 1024;

struct UserEvent {
  int32_t item;
  float value;
  int64_t time;
};

// Sorts one user's events by item, and keeps the log's order within an item. Its buffers serve user after user.
class EventSorter {
 public:
  explicit EventSorter(int32_t item_count) : item_bits_(std::bit_width(static_cast<uint32_t>(item_count))) {}

  std::span<const UserEvent> Sorted(const UserGroups& groups, int64_t begin, int64_t end) {
    events_.resize(end - begin);
    spare_.resize(end - begin);
    for (int64_t event = begin; event < end; ++event) {
      events_[event - begin] = {.item = groups.item[event],
                                .value = groups.value.empty() ? 1.0F : groups.value[event],
                                .time = groups.time.empty() ? 0 : groups.time[event]};
    }
    if (std::ranges::is_sorted(events_, {}, &UserEvent::item)) return events_;
    // Digits of about as many values as there are events, so that clearing the counts never outweighs the events.
    const int widest = std::clamp<int>(std::bit_width(events_.size()) + 1, 5, kMaxDigitBits);
    const int digit_bits = static_cast<int>(CeilDiv(item_bits_, CeilDiv(item_bits_, widest)));
    for (int shift = 0; shift < item_bits_; shift += digit_bits) SortByDigit(shift, digit_bits);
    return events_;
  }

 private:
  static constexpr int kMaxDigitBits = 8;

  // One pass of a radix sort. On rows this short a comparison sort spends most of its time on mispredicted branches.
  void SortByDigit(int shift, int bits) {
    const int32_t mask = (1 << bits) - 1;
    std::array<size_t, 1 << kMaxDigitBits> storage;
    const std::span<size_t> places(storage.data(), mask + 1);
    std::ranges::fill(places, 0);
    for (const UserEvent& event : events_) ++places[(event.item >> shift) & mask];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), size_t{0});
    for (const UserEvent& event : events_) spare_[places[(event.item >> shift) & mask]++] = event;
    events_.swap(spare_);
  }

  int item_bits_;
  Buffer<UserEvent> events_;
  Buffer<UserEvent> spare_;
};

// Returns how many events each user has from journals, or nothing if the log does not tell. They are the user's last.
std::vector<int64_t> CountJournalEvents(const EventLog& log) {
  if (!log.has_journal() || log.source.empty()) return {};
  std::vector<int64_t> counts(log.users.size());
  for (int64_t event = 0; event < log.size(); ++event)
    counts[log.user[event]] += log.sources[log.source[event]].journal ? 1 : 0;
  return counts;
}

// Turns groups of events into rows of pairs, in their own memory.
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
    ParallelFor(2, 1, [&](int64_t half, int64_t) {  // The times are as large as the other two together.
      if (half == 0) return CloseGaps(groups_.time);
      CloseGaps(groups_.item);
      CloseGaps(strengths());
    });
    return {.item_count = item_count_,
            .offsets = SharedArray(std::move(offsets_)),
            .items = SharedArray(std::move(groups_.item)),
            .strengths = SharedArray(std::move(strengths())),
            .times = SharedArray(std::move(groups_.time)),
            .cancelled_pairs = cancelled_,
            .tallies = JoinTallies(tallies_, static_cast<int32_t>(users))};
  }

 private:
  Buffer<float>& strengths() { return groups_.value.empty() ? strengths_ : groups_.value; }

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
    EventSorter sorter(item_count_);
    EventSorter logged_sorter(item_count_);
    std::vector<PairTally>& tallies = tallies_[begin / kUsersPerBlock];
    const std::span<float> pair_strengths = strengths();
    int64_t next = groups_.offsets[begin];
    int64_t cancelled = 0;
    bool all_ones = true;
    for (int64_t user = begin; user < end; ++user) {
      const std::span<const UserEvent> events =
          sorter.Sorted(groups_, groups_.offsets[user], groups_.offsets[user + 1]);
      const int64_t of_journals = journal_events_.empty() ? 0 : journal_events_[user];
      std::optional<std::span<const UserEvent>> logged;
      if (of_journals > 0)
        logged = logged_sorter.Sorted(groups_, groups_.offsets[user], groups_.offsets[user + 1] - of_journals);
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
        groups_.item[next] = item;
        pair_strengths[next] = pair.value;
        if (!groups_.time.empty()) groups_.time[next] = pair.time;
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
