#include "data/event_log.h"

#include <algorithm>
#include <initializer_list>
#include <tuple>
#include <vector>

#include "core/arithmetic.h"
#include "core/hash.h"
#include "core/parallel.h"
#include "data/read/text/text.h"
#include "io/journal.h"

namespace walnut::data {
namespace {

template <typename T>
Buffer<T> Kept(const Buffer<T>& column, std::span<const uint8_t> keep, int64_t count) {
  if (column.empty()) return {};
  Buffer<T> kept(count + 1);  // One spare, so that the loop needs no branch.
  int64_t size = 0;
  for (size_t event = 0; event < keep.size(); ++event) {
    kept[size] = column[event];
    size += keep[event] != 0 ? 1 : 0;
  }
  kept.pop_back();
  return kept;
}

Ids Renumber(const Ids& ids, std::initializer_list<std::span<int32_t>> columns) {
  constexpr int32_t kUnseen = -1;
  tables::StringIndex used;
  std::vector<int32_t> new_rows(ids.size(), kUnseen);
  for (const std::span<int32_t> column : columns) {
    for (int32_t& row : column) {
      if (new_rows[row] == kUnseen) new_rows[row] = used.Add(ids.Key(row));
      row = new_rows[row];
    }
  }
  return Ids(std::move(used), ids.type());
}

}  // namespace

uint64_t SessionKey(std::string_view id) { return IsMissing(id) ? kNoSession : Hash(WithoutZeroFraction(id)) | 1; }

std::pair<int64_t, int64_t> TimeRange(std::span<const int64_t> times) {
  constexpr int64_t kGrain = int64_t{1} << 18;
  const auto range_of = [](std::span<const int64_t> part) {
    std::pair range(part.front(), part.front());
    for (const int64_t time : part) range = {std::min(range.first, time), std::max(range.second, time)};
    return range;
  };
  std::vector<int64_t> extremes(2 * CeilDiv(std::ssize(times), kGrain));
  ParallelFor(std::ssize(times), kGrain, [&](int64_t begin, int64_t end) {
    const int64_t at = 2 * (begin / kGrain);
    std::tie(extremes[at], extremes[at + 1]) = range_of(times.subspan(begin, end - begin));
  });
  return range_of(extremes);
}

const JournalSource::Erasure* JournalSource::ErasureOf(std::string_view user) const {
  const auto found = erasures.find(io::Tombstone(user, origin));
  return found != erasures.end() ? &found->second : nullptr;
}

void AdvanceJournals(const EventLog& log, std::map<uint64_t, uint64_t>& positions) {
  for (const Source& source : log.sources) {
    if (!source.journal) continue;
    uint64_t& position = positions[source.journal->origin];
    position = std::max(position, source.journal->last_position);
  }
}

EventLog Subset(const EventLog& log, std::span<const uint8_t> keep) {
  const auto count_kept = [&](int64_t begin, int64_t end) {
    return end - begin - std::count(keep.begin() + begin, keep.begin() + end, 0);
  };
  const int64_t count = count_kept(0, log.size());
  EventLog part = {.users = log.users,
                   .items = log.items,
                   .user = Kept(log.user, keep, count),
                   .item = Kept(log.item, keep, count),
                   .value = Kept(log.value, keep, count),
                   .time = Kept(log.time, keep, count),
                   .source = Kept(log.source, keep, count),
                   .hidden = log.hidden,
                   .types = log.types,
                   .type = Kept(log.type, keep, count),
                   .session = Kept(log.session, keep, count)};
  part.basket = Kept(log.basket, keep, count);
  part.guests = log.guests;
  part.extremes = log.extremes;
  part.filtered_users = log.filtered_users;
  part.filtered_items = log.filtered_items;
  int64_t begin = 0;
  int64_t kept = 0;
  for (const Source& source : log.sources) {
    const int64_t of_source = count_kept(begin, source.end);
    Source& copy = part.sources.emplace_back(source);
    copy.end = kept += of_source;
    if (copy.journal)
      copy.journal->positions = Kept(source.journal->positions, keep.subspan(begin, source.end - begin), of_source);
    begin = source.end;
  }
  return part;
}

std::shared_ptr<const EventLog> HiddenWhere(const EventLog& log, FunctionRef<bool(const EventLog&, int64_t)> keeps) {
  if (!log.hidden) return nullptr;
  Buffer<uint8_t> keep(log.hidden->size());
  for (int64_t event = 0; event < log.hidden->size(); ++event) keep[event] = keeps(*log.hidden, event);
  return std::make_shared<const EventLog>(Subset(*log.hidden, keep));
}

EventLog WithoutUnusedIds(EventLog log) {
  EventLog hidden = log.hidden ? *log.hidden : EventLog();
  hidden.users = log.users = Renumber(log.users, {log.user, hidden.user});
  log.items = Renumber(log.items, {log.item});
  hidden.items = Renumber(hidden.items, {hidden.item});
  if (log.hidden) log.hidden = std::make_shared<const EventLog>(std::move(hidden));
  return log;
}

}  // namespace walnut::data
