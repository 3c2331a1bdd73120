#include "models/timelines.h"

#include <algorithm>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>

#include "core/counting_sort.h"
#include "core/function_ref.h"
#include "core/progress.h"
#include "data/read/text/text.h"
#include "models/kind.h"
#include "models/model_data.h"

namespace walnut::models {
namespace {

using data::kNoSession;
using data::kNoType;

// Each type costs the sequence model an input. A column with more distinct values is probably not an event type.
constexpr size_t kMostEventTypes = 32;

struct Moment {
  int32_t item = 0;
  int32_t type = kNoType;
  int64_t time = 0;
  uint64_t session = kNoSession;
};

using Moments = std::vector<Moment>;

// Turns the events of a log into a model's.
class LogMoments {
 public:
  LogMoments(const data::EventLog& log, const data::Ids& event_types, bool keeps_sessions)
      : log_(log), types_(log.types.size()), has_sessions_(keeps_sessions && !log.session.empty()) {
    for (int32_t row = 0; row < log.types.size(); ++row) types_[row] = RowOfType(event_types, log.types.Key(row));
  }

  void Append(int64_t event, int32_t item, int64_t time, Moments& moments) const {
    if (!log_.value.empty() && log_.value[event] < 0) return;
    const bool has_type = !log_.type.empty() && log_.type[event] != kNoType;
    moments.push_back({.item = item,
                       .type = has_type ? types_[log_.type[event]] : kNoType,
                       .time = time,
                       .session = has_sessions_ ? log_.session[event] : kNoSession});
  }

 private:
  const data::EventLog& log_;
  std::vector<int32_t> types_;
  bool has_sessions_;
};

void AppendStored(const Timelines& stored, int32_t user, Moments& moments) {
  for (int64_t event = stored.offsets[user]; event < stored.offsets[user + 1]; ++event) {
    moments.push_back({stored.items[event], stored.type(event), stored.time(event), stored.session(event)});
  }
}

// Puts one user's events in order. An event without a session belongs to the visit of the event before it.
void Arrange(Moments& moments) {
  if (!std::ranges::is_sorted(moments, {}, &Moment::time)) std::ranges::stable_sort(moments, {}, &Moment::time);
  if (std::ranges::count(moments, kNoSession, &Moment::session) == std::ssize(moments)) return;
  std::unordered_map<uint64_t, size_t> ends;
  for (size_t i = 0; i < moments.size(); ++i) {
    if (moments[i].session == kNoSession && i > 0) moments[i].session = moments[i - 1].session;
    ends[moments[i].session] = i;
  }
  std::ranges::stable_sort(moments, {}, [&](const Moment& moment) { return ends.at(moment.session); });
}

// Leaves the column empty until some event has a value.
template <typename T>
void AppendUnlessAbsent(Buffer<T>& column, size_t earlier_events, T value, T absent) {
  if (column.empty() && value == absent) return;
  column.resize(earlier_events, absent);
  column.push_back(value);
}

// `gather` appends the events of each user in turn, in the order of reading.
Timelines Build(const data::Interactions& pairs, bool has_times, FunctionRef<void(int32_t, Moments&)> gather) {
  Buffer<int64_t> offsets = {0};
  Buffer<int32_t> items;
  Buffer<int32_t> types;
  Buffer<int64_t> times;
  Buffer<uint64_t> sessions;
  Moments moments;
  for (int32_t user = 0; user < pairs.user_count(); ++user) {
    if (user % 4096 == 0) CheckCancelled();
    moments.clear();
    gather(user, moments);
    std::erase_if(moments,
                  [&](const Moment& one) { return !std::ranges::binary_search(pairs.ItemsOf(user), one.item); });
    Arrange(moments);
    for (const Moment& moment : moments) {
      AppendUnlessAbsent(types, items.size(), moment.type, kNoType);
      AppendUnlessAbsent(sessions, items.size(), moment.session, kNoSession);
      if (has_times) times.push_back(moment.time);
      items.push_back(moment.item);
    }
    offsets.push_back(std::ssize(items));
  }
  return {.offsets = SharedArray(std::move(offsets)),
          .items = SharedArray(std::move(items)),
          .types = SharedArray(std::move(types)),
          .times = SharedArray(std::move(times)),
          .sessions = SharedArray(std::move(sessions))};
}

}  // namespace

Buffer<int64_t> Timelines::VisitOffsets() const {
  Buffer<int64_t> visits;
  for (size_t user = 0; user + 1 < offsets.size(); ++user) {
    for (int64_t event = offsets[user]; event < offsets[user + 1]; ++event) {
      if (event == offsets[user] || StartsVisit(event)) visits.push_back(event);
    }
  }
  visits.push_back(std::ssize(items));
  return visits;
}

data::Ids ChooseEventTypes(const data::EventLog& log, const Peers& peers) {
  std::vector<int64_t> counts(log.types.size());
  for (const int32_t type : log.type) {
    if (type != kNoType) ++counts[type];
  }
  peers.SumEach(counts);
  std::map<std::string, int64_t> by_name;
  for (int32_t row = 0; row < log.types.size(); ++row) {
    std::string name(data::Trim(log.types.Key(row)));
    std::ranges::transform(name, name.begin(), data::ToLower);
    if (counts[row] > 0 && !name.empty()) by_name[name] += counts[row];
  }
  if (by_name.size() < 2) return {};
  std::vector<std::pair<std::string, int64_t>> ranked(by_name.begin(), by_name.end());
  std::ranges::stable_sort(ranked, [](const auto& a, const auto& b) { return a.second > b.second; });
  ranked.resize(std::min(ranked.size(), kMostEventTypes));
  tables::StringIndex index;
  for (const auto& [name, count] : ranked) index.Add(name);
  return data::Ids(std::move(index));
}

int32_t RowOfType(const data::Ids& event_types, std::string_view name) {
  for (int32_t row = 0; row < event_types.size(); ++row) {
    if (data::SameIgnoringCase(event_types.Key(row), data::Trim(name))) return row;
  }
  return kNoType;
}

Timelines BuildTimelines(const data::EventLog& log, const data::Interactions& pairs, const data::Ids& event_types,
                         bool keeps_sessions) {
  Buffer<int64_t> offsets(log.users.size() + 1);
  Buffer<int64_t> by_user(log.size());
  CountingSort(
      log.size(), offsets, [&](int64_t event) { return log.user[event]; },
      [&](int64_t event, int64_t slot) { by_user[slot] = event; });
  const LogMoments logged(log, event_types, keeps_sessions);
  return Build(pairs, !log.time.empty(), [&](int32_t user, Moments& moments) {
    for (const int64_t event : std::span(by_user).subspan(offsets[user], offsets[user + 1] - offsets[user])) {
      logged.Append(event, log.item[event], log.time.empty() ? 0 : log.time[event], moments);
    }
  });
}

Timelines WithArrivals(const ModelData& model, const data::EventLog& log, std::vector<Arrival> arrivals) {
  std::ranges::sort(arrivals, {}, [](const Arrival& one) { return std::pair(one.user, one.event); });
  const LogMoments logged(log, model.event_types, KindOf(model.settings()).reads_sequences);
  auto next = arrivals.begin();
  return Build(model.pairs, model.info.latest_time.has_value(), [&](int32_t user, Moments& moments) {
    if (user + 1 < std::ssize(model.timelines.offsets)) AppendStored(model.timelines, user, moments);
    for (; next != arrivals.end() && next->user == user; ++next) {
      logged.Append(next->event, next->item, next->time, moments);
    }
  });
}

Timelines WithoutForgotten(const ModelData& model, std::span<const int32_t> old_users,
                           std::span<const int32_t> new_items) {
  return Build(model.pairs, model.info.latest_time.has_value(), [&](int32_t user, Moments& moments) {
    AppendStored(model.timelines, old_users[user], moments);
    for (Moment& moment : moments) moment.item = new_items[moment.item];
  });
}

}  // namespace walnut::models
