// The library's internal form of a log: one array for each field of the events.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "core/function_ref.h"
#include "core/peers.h"
#include "data/ids.h"
#include "walnut/log.h"

namespace walnut::data {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;
inline constexpr int64_t kMinTime = -719'162 * kMicrosPerDay;       // The start of the year 1.
inline constexpr int64_t kMaxTime = 2'932'897 * kMicrosPerDay - 1;  // The end of the year 9999.

inline constexpr int32_t kNoType = -1;
inline constexpr uint64_t kNoSession = 0;
inline constexpr uint64_t kNoBasket = kNoSession;

// Returns the hash that logs and models keep in place of a session's id, or kNoSession for a missing id. Model files
// store these hashes, so the function must not change.
uint64_t SessionKey(std::string_view id);

// What a server was told about one item. The item's other cells stay as they are, and it is listed again if it was not.
struct ItemChange {
  uint64_t position = 0;  // In the journal.
  std::string item;
  std::vector<std::pair<std::string, std::string>> cells;  // Each is a column and its text, which is empty to clear it.
};

// What a server's journal holds besides its events. io/journal.h explains the terms.
struct JournalSource {
  struct Erasure {
    uint64_t position = 0;
    int64_t time = 0;
  };

  struct StockMark {
    uint64_t position = 0;
    bool is_blocked = false;
  };

  uint64_t origin = 0;
  uint64_t last_position = 0;
  Buffer<uint64_t> positions;               // The journal position of each of the source's events.
  std::map<std::string, Erasure> erasures;  // Each user's latest erasure, keyed by tombstone.
  std::map<std::string, StockMark> marks;   // Each item's latest block or unblock.

  // In the order of their positions, or null if there are none. The parts of a log share them.
  std::shared_ptr<const std::vector<ItemChange>> item_changes;

  uint64_t trimmed_position = 0;  // A server that keeps versions has removed records up to here.

  const Erasure* ErasureOf(std::string_view user) const;  // Null if there is none.
};

// One file, data frame or matrix that events came from. Its events run from the previous source's `end` up to its own.
struct Source {
  std::string name;
  int64_t end = 0;

  // A hash of the source's events before any filter. It does not depend on their order, or on the file's name, format
  // or compression.
  uint64_t digest = 0;

  // Set if the source is a journal. A journal keeps growing, so a model records how far it has read, not a digest.
  std::optional<JournalSource> journal;
};

// One of the few events with the most extreme values or times. A warning about a stray event names its row by this.
struct ExtremeRow {
  double number = 0;  // The value, or the time.
  std::string row;    // Such as "log.csv, line 7 (user 'ann', item 'a')".
};

// Each list starts with the most extreme row of all that were read, whether or not the log still has its event.
struct Extremes {
  std::vector<ExtremeRow> highest;
  std::vector<ExtremeRow> lowest;
  std::vector<ExtremeRow> latest;
};

struct EventLog {
  // Ids are numbered in order of first appearance. Only a log made from a matrix or by Subset can have ids with no
  // event.
  Ids users;
  Ids items;

  // Each of these arrays has one element for each event, in the order in which the events were read.
  Buffer<int32_t> user;
  Buffer<int32_t> item;
  Buffer<float> value;   // Finite. Empty if the log has no values, and then each counts 1.
  Buffer<int64_t> time;  // Microseconds since 1970, from kMinTime to kMaxTime. Empty if the log has no times.

  std::vector<Source> sources;

  // Each event's index in `sources`, which stays with the event when a cluster moves it. Empty unless the log has
  // times, and either a journal or several files with returns.
  Buffer<int32_t> source;

  // The events that only hide their items, or null if no peer has any. This log has the same users and sources, items
  // of its own, and no columns but the user, the item and the time.
  std::shared_ptr<const EventLog> hidden;

  // Only the sequence model reads these. Each column is empty if the log lacks it.
  Ids types;
  Buffer<int32_t> type;      // A row of `types`, or kNoType.
  Buffer<uint64_t> session;  // A SessionKey.

  Buffer<uint64_t> basket;  // The SessionKey of each event's basket, or kNoBasket. Empty if the log names no baskets.

  // The rows with a basket and no user, or null. This log has the same sources, items of its own, and no returns.
  std::shared_ptr<const EventLog> guests;

  Extremes extremes;

  // The ids that had events, all of which min_value, min_user_events or min_item_events has removed.
  Ids filtered_users;
  Ids filtered_items;

  int64_t size() const { return static_cast<int64_t>(user.size()); }
  int64_t guest_events() const { return guests ? guests->size() : 0; }
  bool has_journal() const { return !sources.empty() && sources.back().journal; }  // Journals come last.
};

// Returns the earliest and the latest of the times, of which there must be at least one.
std::pair<int64_t, int64_t> TimeRange(std::span<const int64_t> times);

// `positions` maps a journal's origin to a position in it. Advances each to the last record that the log read from that
// journal.
void AdvanceJournals(const EventLog& log, std::map<uint64_t, uint64_t>& positions);

// Returns the events whose `keep` is not zero, in their order. Both logs share their ids, so a row means the same in
// each. They share all the hidden events and the guests too.
EventLog Subset(const EventLog& log, std::span<const uint8_t> keep);

// Returns those of the log's hidden events for which `keeps` is true. It is given the hidden log and an event of it.
std::shared_ptr<const EventLog> HiddenWhere(const EventLog& log, FunctionRef<bool(const EventLog&, int64_t)> keeps);

// Removes the ids that have no event, and renumbers the rest as if only these events had been read. Users who have only
// hidden events come last.
EventLog WithoutUnusedIds(EventLog log);

// The result is valid while any copy of `log` lives. To free the events before a long training, take the Log by value
// and drop it.
const EventLog& EventsOf(const Log& log);

// Wraps the events in a Log, and fills in the summary's counts and times over all peers. To make a Log of some of
// another's events, call MakeLog(WithoutUnusedIds(Subset(...)), log.options()).
Log MakeLog(EventLog events, ReadOptions options = {}, LogSummary summary = {}, const Peers& peers = kAlone);

}  // namespace walnut::data
