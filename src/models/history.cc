#include "models/history.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/errors.h"
#include "models/kind.h"
#include "models/model_data.h"

namespace walnut::models {
namespace {

std::vector<PastEvent> TimelineOf(const Timelines& timelines, int32_t user) {
  std::vector<PastEvent> history;
  for (int64_t event = timelines.offsets[user]; event < timelines.offsets[user + 1]; ++event) {
    history.push_back({.item = timelines.items[event],
                       .time = timelines.time(event),
                       .type = timelines.type(event),
                       .starts_visit = !history.empty() && timelines.StartsVisit(event),
                       .session = timelines.session(event)});
  }
  return history;
}

}  // namespace

std::vector<PastEvent> HistoryOf(const ModelData& model, int32_t user) {
  if (model.has_timelines()) return TimelineOf(model.timelines, user);
  const data::Interactions& pairs = model.pairs;
  std::vector<PastEvent> events;
  for (int64_t pair = pairs.offsets[user]; pair < pairs.offsets[user + 1]; ++pair) {
    events.push_back({pairs.items[pair], pairs.strength(pair), pairs.time(pair)});
  }
  return events;
}

std::vector<PastEvent> HistoryOf(const Model& model, int32_t user) { return HistoryOf(DataOf(model), user); }

std::vector<PastEvent> EventsOf(const Model& model, const History& history, std::vector<std::string>& unknown) {
  for (const auto& [count, what] :
       {std::pair{history.values.size(), "values"}, {history.types.size(), "types"}, {history.times.size(), "times"}}) {
    if (count == 0 || count == history.items.size()) continue;
    throw InvalidArgument("a history of {} items has {} {}", history.items.size(), count, what);
  }
  const std::optional<int64_t>& latest_time = model.info().latest_time;
  const bool is_timed = !history.times.empty() && latest_time;
  std::vector<PastEvent> events;
  for (size_t i = 0; i < history.items.size(); ++i) {
    const float value = history.values.empty() ? DataOf(model).scorer->usual_value() : history.values[i];
    if (!std::isfinite(value)) {
      throw InvalidArgument("the value of {} in the history is {}", Quoted(history.items[i]), value);
    }
    const std::string_view type_name = history.types.empty() ? std::string_view() : history.types[i];
    if (LacksType(model, type_name)) unknown.push_back(fmt::format("type={}", type_name));
    if (const std::optional<int32_t> item = model.FindItem(history.items[i])) {
      events.push_back(
          {.item = *item,
           .value = value,
           .time = is_timed ? std::clamp(history.times[i], data::kMinTime, data::kMaxTime) : latest_time.value_or(0),
           .type = FindType(model, type_name),
           .is_timed = is_timed});
    } else {
      unknown.push_back(history.items[i]);
    }
  }
  return events;
}

void DropRepeatedNames(std::vector<std::string>& names) {
  std::set<std::string> met;
  std::erase_if(names, [&](const std::string& name) { return !met.insert(name).second; });
}

int32_t FindType(const Model& model, std::string_view name) { return RowOfType(DataOf(model).event_types, name); }

bool LacksType(const Model& model, std::string_view name) {
  return DataOf(model).has_timelines() && !name.empty() && FindType(model, name) == data::kNoType;
}

bool HoldsEvent(const Model& model, int32_t user, const PastEvent& event) {
  if (user == kUnknownRow || !model.info().latest_time) return false;
  const data::Interactions& pairs = DataOf(model).pairs;
  const std::span<const int32_t> items = pairs.ItemsOf(user);
  const auto place = std::ranges::lower_bound(items, event.item);
  return place != items.end() && *place == event.item &&
         IsRepeat(pairs, pairs.offsets[user] + (place - items.begin()), event.time);
}

uint64_t JournalPosition(const Model& model, uint64_t origin) { return DataOf(model).JournalPosition(origin); }

}  // namespace walnut::models
