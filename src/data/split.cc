#include "data/split.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "core/hash.h"
#include "data/guests.h"

namespace walnut {
namespace data {
namespace {

constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

// The key from which on lie as nearly `fraction` of the keys as ties allow. Unless all are equal, some lie below it.
int64_t FindCut(std::span<const int64_t> keys, double fraction) {
  if (keys.empty()) return kNever;
  const int64_t count = std::ssize(keys);
  const int64_t wanted_below = std::min<int64_t>(std::llround((1 - fraction) * static_cast<double>(count)), count - 1);
  Buffer<int64_t> ordered(keys.begin(), keys.end());
  std::ranges::nth_element(ordered, ordered.begin() + wanted_below);
  const int64_t tied = ordered[wanted_below];

  int64_t below = 0;
  int64_t up_to = 0;
  int64_t next = kNever;
  for (const int64_t key : keys) {
    below += key < tied;
    up_to += key <= tied;
    if (key > tied) next = std::min(next, key);
  }
  const bool ties_go_below = up_to < count && (below == 0 || up_to - wanted_below < wanted_below - below);
  return ties_go_below ? next : tied;
}

Buffer<uint8_t> AtLeast(std::span<const int64_t> keys, int64_t cut) {
  Buffer<uint8_t> marks(keys.size());
  std::ranges::transform(keys, marks.begin(), [cut](int64_t key) { return key >= cut; });
  return marks;
}

// In a log without times, the order of the rows stands in for them.
int64_t MomentOf(const EventLog& log, int64_t event) { return log.time.empty() ? event : log.time[event]; }

// Returns the moment of each user's last event, or kNever for a user who has nothing before it.
std::vector<int64_t> LastMoments(const EventLog& log) {
  std::vector<int64_t> first(log.users.size(), kNever);
  std::vector<int64_t> last(log.users.size(), -kNever);
  for (int64_t event = 0; event < log.size(); ++event) {
    const int32_t user = log.user[event];
    first[user] = std::min(first[user], MomentOf(log, event));
    last[user] = std::max(last[user], MomentOf(log, event));
  }
  std::ranges::transform(first, last, last.begin(), [](int64_t from, int64_t to) { return from < to ? to : kNever; });
  return last;
}

// A random number, which is the same for the events that must stay together: those of one user and one group.
int64_t Lot(uint64_t seed, int32_t user, int64_t group) {
  return static_cast<int64_t>(Mix(Mix(Mix(~seed) + user) + group) >> 1);
}

void DivideHidden(const EventLog& log, FunctionRef<bool(const EventLog&, int64_t)> is_test, HeldOut& held) {
  held.test_hidden = HiddenWhere(log, is_test);
  held.train_hidden = HiddenWhere(log, [&](const EventLog& hidden, int64_t event) { return !is_test(hidden, event); });
}

void HoldOutByTime(const EventLog& log, const SplitOptions& options, HeldOut& held) {
  const int64_t cut = options.test_from ? *options.test_from : FindCut(log.time, options.test_fraction);
  held.test_from = cut;
  held.is_test = AtLeast(log.time, cut);
  DivideHidden(log, [&](const EventLog& hidden, int64_t event) { return hidden.time[event] >= cut; }, held);
}

// Without times, nothing tells where a hidden event stood among the others, so it stays in the training part.
void HoldOutLast(const EventLog& log, HeldOut& held) {
  const std::vector<int64_t> last = LastMoments(log);
  held.is_test.resize(log.size());
  for (int64_t event = 0; event < log.size(); ++event)
    held.is_test[event] = MomentOf(log, event) == last[log.user[event]];
  const auto is_test = [&](const EventLog& hidden, int64_t event) {
    return !log.time.empty() && hidden.time[event] >= last[hidden.user[event]];
  };
  DivideHidden(log, is_test, held);
}

void HoldOutAtRandom(const EventLog& log, const SplitOptions& options, HeldOut& held) {
  Buffer<int64_t> lots(log.size());
  for (int64_t event = 0; event < log.size(); ++event) {
    lots[event] = Lot(options.seed, log.user[event], log.time.empty() ? log.item[event] : log.time[event]);
  }
  const int64_t cut = FindCut(lots, options.test_fraction);
  held.is_test = AtLeast(lots, cut);
  const auto is_test = [&](const EventLog& hidden, int64_t event) {
    const int64_t group = log.time.empty() ? log.items.Find(hidden.items.Key(hidden.item[event])) : hidden.time[event];
    return Lot(options.seed, hidden.user[event], group) >= cut;
  };
  DivideHidden(log, is_test, held);
}

SplitKind ChooseKind(const EventLog& log, const SplitOptions& options) {
  if (!(options.test_fraction > 0 && options.test_fraction < 1)) {
    throw InvalidArgument("--test-fraction must lie between 0 and 1, got {}", options.test_fraction);
  }
  const bool has_times = !log.time.empty();
  const SplitKind kind = options.kind.value_or(has_times || options.test_from ? SplitKind::kTime : SplitKind::kRandom);
  if (options.test_from && kind != SplitKind::kTime) throw InvalidArgument("--test-from goes only with --split time");
  if (kind == SplitKind::kTime && !has_times) {
    throw InvalidArgument(
        "a split by time needs times, and this log has none; name them with --time-column, or use --split random");
  }
  return kind;
}

std::string_view WhyUnsplit(const HeldOut& held, const SplitOptions& options) {
  if (options.test_from) {
    return held.count == 0 ? "every event comes before --test-from, so none is left to test on; give an earlier date"
                           : "no event comes before --test-from, so none is left to train on; give a later date";
  }
  if (held.kind == SplitKind::kLast) return "no user has an event later than their first; use --split random";
  return "its events share one timestamp, or one pair, and so must stay together; try --time-column none";
}

Log Part(const Log& log, std::span<const uint8_t> keep, std::shared_ptr<const EventLog> hidden,
         std::shared_ptr<const EventLog> guests) {
  EventLog part = Subset(EventsOf(log), keep);
  part.hidden = std::move(hidden);
  part.guests = std::move(guests);
  return MakeLog(WithoutUnusedIds(std::move(part)), log.options());
}

}  // namespace

HeldOut HoldOut(const EventLog& log, const SplitOptions& options) {
  HeldOut held = {.kind = ChooseKind(log, options)};
  switch (held.kind) {
    case SplitKind::kTime:
      HoldOutByTime(log, options, held);
      break;
    case SplitKind::kLast:
      HoldOutLast(log, held);
      break;
    case SplitKind::kRandom:
      HoldOutAtRandom(log, options, held);
      break;
  }
  held.count = std::ranges::count(held.is_test, 1);
  return held;
}

}  // namespace data

Split SplitLog(const Log& log, const SplitOptions& options) {
  const data::EventLog& events = data::EventsOf(log);
  data::HeldOut held = data::HoldOut(events, options);
  if (held.count == 0 || held.count == log.size()) {
    throw InvalidArgument("cannot split the log: {}", data::WhyUnsplit(held, options));
  }
  // Guests are never tested on, so only a split by time keeps any of them from the training.
  const std::optional<int64_t> cut = held.test_from;
  Log test = data::Part(log, held.is_test, held.test_hidden, cut ? GuestsBetween(events, *cut, data::kNever) : nullptr);
  for (uint8_t& mark : held.is_test) mark ^= 1;
  return {.train = data::Part(log, held.is_test, held.train_hidden,
                              cut ? GuestsBetween(events, data::kMinTime, *cut) : events.guests),
          .test = std::move(test),
          .kind = held.kind,
          .test_from = held.test_from};
}

}  // namespace walnut
