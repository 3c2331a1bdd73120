// A server's journal, as a log.
#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "core/peers.h"
#include "data/event_log.h"
#include "io/journal.h"
#include "walnut/log.h"

namespace walnut::data {

// What the event counts for under --event-weights and --min-value, or nothing if they leave it out. An event without a
// type has the weight 1.
std::optional<float> ValueOf(const io::JournalRecord& event, const ReadOptions& options);

// Adds each journal as a source. Its times are left out if the log has events without any. The last peer reads
// it and keeps its events, and the others get its position and its erasures.
void AddJournals(std::span<const std::filesystem::path> files, const ReadOptions& options, EventLog& log,
                 LogSummary& summary, const Peers& peers);

}  // namespace walnut::data
