#include "walnut/log.h"

#include <algorithm>
#include <vector>

#include "core/errors.h"
#include "data/event_log.h"
#include "data/interactions.h"

namespace walnut {

struct Log::State {
  data::EventLog events;
  ReadOptions options;
  LogSummary summary;
};

const LogSummary& Log::summary() const { return state_->summary; }

const ReadOptions& Log::options() const { return state_->options; }

Event Log::at(int64_t index) const {
  const data::EventLog& log = state_->events;
  if (index < 0 || index >= log.size()) throw OutOfRange("no event {} in a log of {}", index, log.size());
  Event event = {.user = std::string(log.users.Key(log.user[index])),
                 .item = std::string(log.items.Key(log.item[index]))};
  if (!log.value.empty()) event.value = log.value[index];
  if (!log.time.empty()) event.time = log.time[index];
  if (!log.type.empty() && log.type[index] != data::kNoType) event.type = log.types.Key(log.type[index]);
  return event;
}

int64_t Log::CountPairs() const { return data::CountPairs(state_->events); }

namespace data {
namespace {

// A user who has only hidden events is not counted, as those events are not.
int64_t CountUsers(const EventLog& log) {
  if (!log.hidden) return log.users.size();
  std::vector<uint8_t> has_event(log.users.size());
  for (const int32_t user : log.user) has_event[user] = 1;
  return std::ranges::count(has_event, 1);
}

}  // namespace

class LogAccess {
 public:
  static const EventLog& Events(const Log& log) { return log.state_->events; }
  static Log Make(EventLog events, ReadOptions options, LogSummary summary) {
    return Log(
        std::make_shared<const Log::State>(Log::State{std::move(events), std::move(options), std::move(summary)}));
  }
};

const EventLog& EventsOf(const Log& log) { return LogAccess::Events(log); }

Log MakeLog(EventLog events, ReadOptions options, LogSummary summary, const Peers& peers) {
  summary.events = peers.Sum(events.size());
  summary.users = peers.Sum(CountUsers(events));
  summary.items = events.items.size();
  summary.guest_events = events.guest_events();
  summary.earliest_time = summary.latest_time = std::nullopt;
  if (peers.Any(!events.time.empty())) {
    const auto [first, last] = events.time.empty() ? std::pair(kMaxTime, kMinTime) : TimeRange(events.time);
    summary.earliest_time = peers.Min(first);
    summary.latest_time = peers.Max(last);
  }
  return LogAccess::Make(std::move(events), std::move(options), std::move(summary));
}

}  // namespace data
}  // namespace walnut
