// Reads a server's journal as a log.
#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "core/peers.h"
#include "data/event_log.h"
#include "io/journal.h"
#include "walnut/log.h"

namespace walnut::data {

// Returns the event's value after --event-weights, or nothing if that option or --min-value leaves the event out. An
// event without a type has the weight 1.
std::optional<float> ValueOf(const io::JournalRecord& event, const ReadOptions& options);

// Appends each journal to the log as a source. The journal's times are dropped if the log already has events without
// times. In a cluster, the last peer reads the journal and keeps its events, and the others receive only its position
// and its erasures.
void AddJournals(std::span<const std::filesystem::path> files, const ReadOptions& options, EventLog& log,
                 LogSummary& summary, const Peers& peers);

}  // namespace walnut::data
