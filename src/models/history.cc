#include "models/history.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "core/errors.h"
#include "data/event_signal.h"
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

data::PairSum StoredSum(const ModelData& model, int32_t user, int32_t item) {
  return user == kUnknownRow ? data::PairSum(model.settings())
                             : data::PairSum(model.settings(), model.pairs, user, item);
}

// Returns, by item, the whole sum of each pair that has both news and a return, whether stored or among the news.
std::map<int32_t, data::PairSum> SumsWithReturns(const ModelData& model, int32_t user,
                                                 std::span<const PastEvent> news) {
  std::map<int32_t, data::PairSum> sums;
  if (model.settings().feedback == Feedback::kExplicit) return sums;
  for (const PastEvent& event : news) {
    if (event.only_hides) continue;
    const std::optional<data::Tally> tally =
        user == kUnknownRow ? std::nullopt : model.pairs.tallies.Find(user, event.item);
    if (event.value < 0 || (tally && tally->returned > 0))
      sums.try_emplace(event.item, StoredSum(model, user, event.item));
  }
  for (const PastEvent& event : news) {
    const auto sum = sums.find(event.item);
    if (sum != sums.end() && !event.only_hides) sum->second.Add(event.value, event.time);
  }
  return sums;
}

// Timelines have no values, so a pair's whole strength goes to its latest event. The events then sum to the pairs.
void RestoreStrengths(const data::Interactions& pairs, int32_t user, std::span<PastEvent> timeline) {
  const std::span<const int32_t> items = pairs.ItemsOf(user);
  std::vector<bool> is_given(items.size() + 1);
  is_given.back() = true;
  for (PastEvent& event : std::views::reverse(timeline)) {
    const int64_t at = std::ranges::lower_bound(items, event.item) - items.begin();
    event.value = is_given[at] ? 0 : pairs.strength(pairs.offsets[user] + at);
    is_given[at] = true;
  }
}

}  // namespace

std::vector<PastEvent> HistoryOf(const ModelData& model, int32_t user) {
  const data::Interactions& pairs = model.pairs;
  if (model.has_timelines()) {
    std::vector<PastEvent> timeline = TimelineOf(model.timelines, user);
    if (model.settings().weighting != Weighting::kBinary) RestoreStrengths(pairs, user, timeline);
    return timeline;
  }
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
    const std::optional<float> value = history.values.empty() ? std::nullopt : std::optional(history.values[i]);
    if (value && !std::isfinite(*value)) {
      throw InvalidArgument("the value of {} in the history is {}", Quoted(history.items[i]), *value);
    }
    const std::string_view type_name = history.types.empty() ? std::string_view() : history.types[i];
    if (LacksType(model, type_name)) unknown.push_back(fmt::format("type={}", type_name));
    const std::optional<data::EventSignal> signal =
        data::SignalOf(model.info().read_options, type_name, value, DataOf(model).scorer->usual_value());
    if (const std::optional<int32_t> item = model.FindItem(history.items[i]); !item) {
      unknown.push_back(history.items[i]);
    } else if (signal) {
      events.push_back(
          {.item = *item,
           .value = signal->value,
           .time = is_timed ? std::clamp(history.times[i], data::kMinTime, data::kMaxTime) : latest_time.value_or(0),
           .type = FindType(model, type_name),
           .is_timed = is_timed,
           .only_hides = signal->only_hides});
    }
  }
  return events;
}

// A timeline keeps each purchase of a pair that is partly returned. Any other history gets that pair as one event.
std::vector<PastEvent> LearntHistory(const Model& model, int32_t user, std::span<const PastEvent> news) {
  const ModelData& data = DataOf(model);
  std::vector<PastEvent> all = user == kUnknownRow ? std::vector<PastEvent>() : HistoryOf(data, user);
  all.insert(all.end(), news.begin(), news.end());
  const std::map<int32_t, data::PairSum> sums = SumsWithReturns(data, user, news);

  std::vector<PastEvent> learnt;
  learnt.reserve(all.size());
  bool starts_visit = false;  // If a visit's first event is left out, the next event starts the visit.
  for (const PastEvent& event : all) {
    starts_visit |= event.starts_visit;
    const auto sum = sums.find(event.item);
    const bool is_left_out = sum != sums.end() && (!data.has_timelines() || event.value < 0 || sum->second.cancelled());
    if (event.only_hides || is_left_out) continue;
    learnt.push_back(event);
    learnt.back().starts_visit = std::exchange(starts_visit, false);
  }
  for (const auto& [item, sum] : sums) {
    if (!data.has_timelines() && !sum.cancelled()) learnt.push_back({item, sum.strength(), sum.latest()});
  }
  return learnt;
}

void DropRepeatedNames(std::vector<std::string>& names) {
  std::set<std::string> met;
  std::erase_if(names, [&](const std::string& name) { return !met.insert(name).second; });
}

int32_t FindType(const Model& model, std::string_view name) { return RowOfType(DataOf(model).event_types, name); }

bool LacksType(const Model& model, std::string_view name) {
  const ReadOptions& read = model.info().read_options;
  if (name.empty() || data::IsHiddenType(read.hide_events, name)) return false;
  if (!read.event_weights.empty()) return !data::ListedWeight(read, name);
  return KindOf(model.info().settings).reads_sequences && FindType(model, name) == data::kNoType;
}

bool HoldsEvent(const Model& model, int32_t user, const PastEvent& event) {
  return model.info().latest_time &&
         StoredSum(DataOf(model), user, event.item).Holds(event.time, /*is_from_journal=*/true);
}

uint64_t JournalPosition(const Model& model, uint64_t origin) { return DataOf(model).JournalPosition(origin); }

}  // namespace walnut::models
