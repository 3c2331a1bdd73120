#include "serve/live_catalogue.h"

#include <algorithm>
#include <set>

#include "core/errors.h"

namespace walnut::serve {
namespace {

// What the containers and the allocator add to an id and to a cell's text, rounded up.
constexpr int64_t kItemOverhead = 160;
constexpr int64_t kCellOverhead = 56;

}  // namespace

int64_t LiveCatalogue::BytesOf(const Item& item) {
  int64_t bytes = kItemOverhead + std::ssize(item.id);
  for (const Cell& cell : item.cells) bytes += kCellOverhead + std::ssize(cell.text);
  return bytes;
}

const LiveCatalogue::Cell* LiveCatalogue::FindCell(const Item& item, std::string_view column) const {
  const auto cell = std::ranges::find(item.cells, columns_.Find(column), &Cell::column);
  return cell != item.cells.end() ? &*cell : nullptr;
}

int64_t LiveCatalogue::Growth(std::span<const data::ItemChange> changes) const {
  int64_t bytes = 0;
  for (const data::ItemChange& change : changes) {
    const auto known = by_id_.find(change.item);
    if (known == by_id_.end()) bytes += kItemOverhead + std::ssize(change.item);
    for (const auto& [column, text] : change.cells) {
      const Cell* cell = known != by_id_.end() ? FindCell(*known->second, column) : nullptr;
      bytes += std::ssize(text) + (cell != nullptr ? -std::ssize(cell->text) : kCellOverhead);
    }
  }
  return bytes;
}

// The columns are registered here already, so that requests which arrive together cannot pass the limit between them.
void LiveCatalogue::Admit(std::span<const data::ItemChange> changes, uint64_t held) {
  const std::lock_guard lock(mutex_);
  std::set<std::string_view> new_columns;
  for (const data::ItemChange& change : changes) {
    for (const auto& [column, text] : change.cells) {
      if (columns_.Find(column) != tables::StringIndex::kAbsent) continue;
      new_columns.insert(column);
      if (columns_.size() + std::ssize(new_columns) <= kMostColumns) continue;
      throw FailedPrecondition("a server takes changes to at most {} columns, and {} would be one more", kMostColumns,
                               Quoted(column));
    }
  }
  const auto fits = [&] {
    const int64_t growth = Growth(changes);
    return growth <= 0 || bytes_ + growth <= most_bytes_;
  };
  if (!fits()) {
    for (; !items_.empty() && items_.front().position <= held; items_.pop_front()) {
      bytes_ -= BytesOf(items_.front());
      by_id_.erase(items_.front().id);
    }
    if (!fits()) {
      throw ResourceExhausted(
          "changes to items fill their half of the live memory; reload a model that is updated with the journal, or "
          "raise --live-memory");
    }
  }
  for (const std::string_view column : new_columns) columns_.Add(column);
}

void LiveCatalogue::Apply(const io::JournalRecord& change) {
  const std::lock_guard lock(mutex_);
  if (const auto known = by_id_.find(change.item); known != by_id_.end()) {
    items_.splice(items_.end(), items_, known->second);
    bytes_ -= BytesOf(items_.back());
  } else {
    const auto added = items_.insert(items_.end(), Item{.id = change.item});
    by_id_.emplace(added->id, added);
  }
  Item& item = items_.back();
  item.position = change.position;
  for (const auto& [name, text] : change.fields) {
    const int32_t column = columns_.Add(name);
    std::erase_if(item.cells, [&](const Cell& cell) { return cell.column == column; });
    item.cells.push_back({column, change.position, text});
  }
  bytes_ += BytesOf(item);
}

std::vector<data::ItemChange> LiveCatalogue::ChangesAfter(uint64_t position) const {
  std::vector<data::ItemChange> changes;
  const std::lock_guard lock(mutex_);
  for (auto item = items_.rbegin(); item != items_.rend() && item->position > position; ++item) {
    changes.push_back({.position = item->position, .item = item->id});
    for (const Cell& cell : item->cells) {
      if (cell.position > position) changes.back().cells.emplace_back(columns_.Key(cell.column), cell.text);
    }
  }
  std::ranges::reverse(changes);
  return changes;
}

// An item's latest record matters even without cells, since it lists the item again.
bool LiveCatalogue::DropSuperseded(io::JournalRecord& change) const {
  const std::lock_guard lock(mutex_);
  const auto known = by_id_.find(change.item);
  if (known == by_id_.end() || known->second->position <= change.position) return true;
  std::erase_if(change.fields, [&](const auto& field) {
    const Cell* cell = FindCell(*known->second, field.first);
    return cell != nullptr && cell->position > change.position;
  });
  return !change.fields.empty();
}

int64_t LiveCatalogue::items() const {
  const std::lock_guard lock(mutex_);
  return std::ssize(items_);
}

int64_t LiveCatalogue::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

}  // namespace walnut::serve
