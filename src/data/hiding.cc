#include "data/hiding.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "core/errors.h"
#include "data/event_signal.h"
#include "data/finish_log.h"
#include "data/read/cells/rows.h"

namespace walnut::data {
namespace {

// A type that no row has is probably misspelled. All peers have the same types.
void NoteAbsentTypes(const EventLog& log, const ReadOptions& options, LogSummary& summary) {
  for (const std::string& name : options.hide_events) {
    bool is_met = false;
    for (int32_t row = 0; row < log.types.size() && !is_met; ++row)
      is_met = IsHiddenType({&name, 1}, log.types.Key(row));
    if (!is_met) AddNote(summary, fmt::format("no row has the event {}", Quoted(name)));
  }
}

}  // namespace

std::vector<uint8_t> MarkHiddenTypes(const EventLog& log, const ReadOptions& options) {
  if (options.hide_events.empty()) return {};
  std::vector<uint8_t> by_type(log.types.size());
  for (int32_t row = 0; row < log.types.size(); ++row)
    by_type[row] = IsHiddenType(options.hide_events, log.types.Key(row));
  std::vector<uint8_t> marks(log.type.size());
  std::ranges::transform(log.type, marks.begin(), [&](int32_t type) { return type != kNoType && by_type[type] != 0; });
  return marks;
}

void SetHiddenAside(EventLog& log, const ReadOptions& options, const Peers& peers, std::span<uint8_t> keep,
                    LogSummary& summary) {
  if (options.min_value && log.value.empty() && log.size() > 0) {
    throw InvalidArgument("--min-value needs values, and the log has none. Name their column with --value-column");
  }
  NoteAbsentTypes(log, options, summary);
  std::vector<uint8_t> hides = MarkHiddenTypes(log, options);
  hides.resize(log.size());
  const int64_t of_types = std::ranges::count(hides, 1);
  for (size_t event = 0; event < log.value.size(); ++event) {
    if (IsUnderMinimum(options, log.value[event])) hides[event] = 1;
  }
  const int64_t count = std::ranges::count(hides, 1);
  CountSkipped(summary, "event of --hide-events", of_types);
  CountSkipped(summary, "value under --min-value", count - of_types);
  if (peers.All(count == 0)) return;

  std::ranges::transform(hides, keep.begin(), std::logical_not());
  EventLog part = Subset(log, hides);
  log.hidden = std::make_shared<const EventLog>(EventLog{.users = log.users,
                                                         .items = log.items,
                                                         .user = std::move(part.user),
                                                         .item = std::move(part.item),
                                                         .time = std::move(part.time),
                                                         .sources = std::move(part.sources)});
}

void DropHiddenOfDroppedUsers(EventLog& log, std::span<const uint8_t> keep) {
  std::vector<uint8_t> stays(log.users.size());
  for (int64_t event = 0; event < log.size(); ++event) stays[log.user[event]] |= keep[event];
  log.hidden = HiddenWhere(log, [&](const EventLog& hidden, int64_t event) { return stays[hidden.user[event]] != 0; });
}

}  // namespace walnut::data
