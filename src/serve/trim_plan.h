// Decides what a trim removes from the journal of a server that keeps versions.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "io/journal.h"
#include "serve/live_state.h"

namespace walnut::serve {

// Up to a position, the events and the changes to items go, and so does each block or unblock that a later one
// supersedes. The erasures stay, and of each erased user the first event, as the proof that the user has come back.
class TrimPlan {
 public:
  // Reads the journal, which its server may go on writing.
  TrimPlan(const std::filesystem::path& journal, uint64_t position, const LiveState& live);

  bool removes_any() const { return removes_any_; }
  bool Keeps(const io::JournalRecord& record) const;

  // The record that replaces any earlier mark. There is none as long as no event or change to an item has been trimmed.
  const std::optional<io::JournalRecord>& mark() const { return mark_; }

 private:
  uint64_t position_;
  bool removes_any_ = false;
  std::unordered_set<uint64_t> spared_events_;               // Their positions.
  std::unordered_map<std::string, uint64_t> latest_blocks_;  // The position of each item's latest block or unblock.
  std::optional<io::JournalRecord> mark_;
};

}  // namespace walnut::serve
