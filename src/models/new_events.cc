#include "models/new_events.h"

#include <algorithm>
#include <utility>

#include "models/kind.h"

namespace walnut::models {
namespace {

using tables::StringIndex;

// Translates the rows of a log's ids into rows of the model's, and adds the ids that the model lacks. Each distinct id
// is looked up once.
class Numbering {
 public:
  Numbering(const data::Ids& known, const data::Ids& incoming)
      : incoming_(incoming), ids_(known), rows_(incoming.size(), StringIndex::kAbsent) {}

  int32_t RowOf(int32_t incoming_row) {
    int32_t& row = rows_[incoming_row];
    if (row == StringIndex::kAbsent) row = ids_.RowOf(incoming_.Key(incoming_row), incoming_.type());
    return row;
  }

  data::Ids Finish() && { return std::move(ids_).Finish(); }

 private:
  const data::Ids& incoming_;
  data::GrowingIds ids_;
  std::vector<int32_t> rows_;
};

// Adds the digests of the new files. Returns whether the model held each source already, which no journal counts as.
std::vector<bool> TakeDigests(const data::EventLog& log, ModelData& model, ChangeReport& report) {
  std::vector<bool> is_held;
  for (const data::Source& source : log.sources) {
    const auto place = std::ranges::lower_bound(model.digests, source.digest);
    is_held.push_back(!source.journal && place != model.digests.end() && *place == source.digest);
    if (is_held.back()) {
      ++report.repeated_files;
    } else if (!source.journal) {
      model.digests.insert(place, source.digest);
    }
  }
  return is_held;
}

int64_t CountHeldRecords(const data::JournalSource& journal, const ModelData& model) {
  return std::ranges::upper_bound(journal.positions, model.JournalPosition(journal.origin)) - journal.positions.begin();
}

// `log` is the later log, its hidden events or its guests, and `item_ids` the model's table for the items of such
// events.
std::vector<NewEvent> TakeEvents(const data::EventLog& log, const std::vector<bool>& is_held, const ModelData& model,
                                 Numbering& users, data::Ids& item_ids) {
  const bool is_timed = model.info.latest_time && !log.time.empty();
  Numbering items(item_ids, log.items);
  std::vector<NewEvent> events;
  events.reserve(log.size());
  int64_t end = 0;
  for (int32_t file = 0; file < std::ssize(log.sources); ++file) {
    const data::Source& source = log.sources[file];
    int64_t begin = std::exchange(end, source.end);
    if (is_held[file]) continue;
    if (source.journal) begin += CountHeldRecords(*source.journal, model);
    for (int64_t e = begin; e < end; ++e) {
      const float value = log.value.empty() ? 1.0F : log.value[e];
      const int64_t time = is_timed ? log.time[e] : model.pairs.latest_time;
      const Arrival arrival = {users.RowOf(log.user[e]), items.RowOf(log.item[e]), time, e};
      events.push_back({arrival, value, file, is_timed, is_timed && source.journal.has_value()});
    }
  }
  item_ids = std::move(items).Finish();
  std::ranges::stable_sort(events, {}, &NewEvent::key);
  return events;
}

}  // namespace

NewEvents TakeNewEvents(const data::EventLog& log, ModelData& model, ChangeReport& report) {
  const std::vector<bool> is_held = TakeDigests(log, model, report);
  Numbering users(model.users, log.users);
  NewEvents events = {.counted = TakeEvents(log, is_held, model, users, model.items)};
  if (log.hidden) events.hidden = TakeEvents(*log.hidden, is_held, model, users, model.hidden.items);
  if (log.guests && KindOf(model.settings()).keeps_baskets) {
    Numbering nobody({}, log.guests->users);
    events.of_guests = TakeEvents(*log.guests, is_held, model, nobody, model.items);
  }
  report.repeated_events += log.size() - std::ssize(events.counted);
  AdvanceJournals(log, model.journal_positions);
  model.users = std::move(users).Finish();
  return events;
}

}  // namespace walnut::models
