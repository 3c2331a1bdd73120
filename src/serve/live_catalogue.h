// Holds in memory the latest text of each cell that clients have changed.
#pragma once

#include <cstdint>
#include <list>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "data/event_log.h"
#include "io/journal.h"
#include "tables/string_index.h"

namespace walnut::serve {

// Its size depends on how many distinct cells have changed, and not on how often. Any thread may call any method.
class LiveCatalogue {
 public:
  static constexpr int32_t kMostColumns = 256;  // Each column costs a model a cell for every item.

  explicit LiveCatalogue(int64_t most_bytes) : most_bytes_(most_bytes) {}

  // Makes room for the changes, if need be by evicting those up to `held`, which the served model holds. Throws
  // ResourceExhausted if they do not fit, and FailedPrecondition if they name a column too many.
  void Admit(std::span<const data::ItemChange> changes, uint64_t held);

  // Records must come in the order of their positions.
  void Apply(const io::JournalRecord& change);

  // Returns the changes after `position` that no later one supersedes, one for each item, oldest first.
  std::vector<data::ItemChange> ChangesAfter(uint64_t position) const;

  // Removes from a journal's record the cells that later changes supersede. Returns whether the record still matters.
  bool DropSuperseded(io::JournalRecord& change) const;

  int64_t items() const;
  int64_t bytes() const;

 private:
  struct Cell {
    int32_t column = 0;  // A row of `columns_`.
    uint64_t position = 0;
    std::string text;
  };

  struct Item {
    std::string id;
    uint64_t position = 0;    // Of its latest change.
    std::vector<Cell> cells;  // Oldest first.
  };

  static int64_t BytesOf(const Item& item);

  // These require `mutex_`.
  const Cell* FindCell(const Item& item, std::string_view column) const;
  int64_t Growth(std::span<const data::ItemChange> changes) const;

  const int64_t most_bytes_;
  mutable std::mutex mutex_;
  tables::StringIndex columns_;
  std::list<Item> items_;  // In the order of their positions.
  std::unordered_map<std::string_view, std::list<Item>::iterator> by_id_;
  int64_t bytes_ = 0;
};

}  // namespace walnut::serve
