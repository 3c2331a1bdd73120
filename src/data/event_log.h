// A log as columns, which is how code inside the library sees it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/buffer.h"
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

// What a log and a model keep of a session's id: a hash, so stored files depend on it. kNoSession for a missing id.
uint64_t SessionKey(std::string_view id);

// What a server's journal has besides events. io/journal.h explains the terms.
struct JournalSource {
  struct Erasure {
    uint64_t position = 0;
    int64_t time = 0;
  };

  uint64_t origin = 0;
  uint64_t last_position = 0;
  Buffer<uint64_t> positions;               // One for each of the source's events.
  std::map<std::string, Erasure> erasures;  // The latest of each user, by tombstone.

  const Erasure* ErasureOf(std::string_view user) const;  // Null if there is none.
};

// A file, frame or matrix. Its events are those from the `end` of the source before it up to its own.
struct Source {
  std::string name;
  int64_t end = 0;

  // Of its events before any filter. It depends on neither their order nor the file's name, form or compression.
  uint64_t digest = 0;

  // A journal grows, so a model tells what it holds of one by position and not by digest.
  std::optional<JournalSource> journal;
};

struct EventLog {
  // In order of first appearance. Only a matrix and a Subset have ids without an event.
  Ids users;
  Ids items;

  // One element for each event, in the order of reading.
  Buffer<int32_t> user;
  Buffer<int32_t> item;
  Buffer<float> value;   // Finite. Empty if the log has no values, and then each counts 1.
  Buffer<int64_t> time;  // Microseconds since 1970, from kMinTime to kMaxTime. Empty if the log has no times.

  std::vector<Source> sources;

  // Only the sequence model reads these. Each column is empty if the log lacks it.
  Ids types;
  Buffer<int32_t> type;      // A row of `types`, or kNoType.
  Buffer<uint64_t> session;  // A SessionKey.

  int64_t size() const { return static_cast<int64_t>(user.size()); }
  bool has_journal() const { return !sources.empty() && sources.back().journal; }  // Journals come last.
};

// The earliest and the latest of one or more times.
std::pair<int64_t, int64_t> TimeRange(std::span<const int64_t> times);

// Raises each journal's position, by origin, to that of its last record in the log.
void AdvanceJournals(const EventLog& log, std::map<uint64_t, uint64_t>& positions);

// The events whose `keep` is not zero, in their order. The ids are shared, so rows mean the same in both logs.
EventLog Subset(const EventLog& log, std::span<const uint8_t> keep);

// Forgets the ids that have no event, and numbers the rest as if these events alone had been read.
EventLog WithoutUnusedIds(EventLog log);

// Valid while a copy of `log` lives. To free the events before a long training, take the Log by value and drop it.
const EventLog& EventsOf(const Log& log);

// Fills in the summary's counts and times, over all peers. A part of a log is MakeLog(WithoutUnusedIds(Subset(...)),
// log.options()).
Log MakeLog(EventLog events, ReadOptions options = {}, LogSummary summary = {}, const Peers& peers = kAlone);

}  // namespace walnut::data
