// Reads a server's journal as a log.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "core/peers.h"
#include "data/event_log.h"
#include "data/event_signal.h"
#include "io/journal.h"
#include "walnut/log.h"

namespace walnut::data {

// Returns what the event counts for, or nothing if --event-weights leaves it out. An event without a value has 1.
std::optional<EventSignal> SignalOf(const io::JournalRecord& event, const ReadOptions& options);

// Returns the warning for a model that lacks events which a server has trimmed from this journal.
std::string TrimWarning(const std::string& journal);

// Appends each journal to the log as a source. The journal's times are dropped if the log already has events without
// times. In a cluster, the last peer reads the journal and keeps its events, and the others receive only its position,
// its erasures, its blocks and its changes to items.
void AddJournals(std::span<const std::filesystem::path> files, const ReadOptions& options, EventLog& log,
                 LogSummary& summary, const Peers& peers);

}  // namespace walnut::data
