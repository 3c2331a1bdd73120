#include "models/catalogue/attribute_index.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/progress.h"

namespace walnut::models {
namespace {

// `item_of_row` gives each row of the table its item, or StringIndex::kAbsent.
ColumnIndex IndexColumn(const Attributes& table, int32_t column, std::span<const int32_t> item_of_row,
                        int32_t item_count) {
  std::vector<int32_t> positions(table.texts.size(), -1);  // In `texts`, which has each distinct cell once.
  std::vector<std::string_view> texts;
  std::vector<ColumnIndex::Entry> entries;
  for (int32_t row = 0; row < std::ssize(item_of_row); ++row) {
    if (item_of_row[row] == tables::StringIndex::kAbsent) continue;
    int32_t& position = positions[table.TextAt(row, column)];
    if (position < 0) {
      position = static_cast<int32_t>(texts.size());
      texts.push_back(table.texts.Key(table.TextAt(row, column)));
    }
    entries.push_back({position, item_of_row[row]});
  }
  return {AttributeType::Of(texts), texts, entries, item_count};
}

}  // namespace

AttributeIndex::AttributeIndex(Attributes attributes, data::Ids items) : changes_(attributes.columns.size()) {
  stored_ = std::make_shared<const Stored>(Stored{.attributes = std::move(attributes),
                                                  .items = std::move(items),
                                                  .columns = std::vector<Lazy<ColumnIndex>>(changes_.size())});
}

AttributeIndex::AttributeIndex(const AttributeIndex& earlier, const std::map<int32_t, ItemCells>& changes)
    : stored_(earlier.stored_), changes_(earlier.changes_) {
  for (const auto& [column, cells] : changes) {
    CellLayer::Push(earlier.TypeOf(column), cells, items().size(), changes_[column]);
  }
}

void AttributeIndex::Prepare() const {
  for (int32_t column = 0; column < table().columns.size(); ++column) StoredIndex(column);
}

const ColumnIndex& AttributeIndex::StoredIndex(int32_t column) const {
  const auto find_items = [&] {
    std::vector<int32_t> rows(table().ids.size());
    for (int32_t row = 0; row < std::ssize(rows); ++row) rows[row] = items().Find(table().ids.Key(row));
    return rows;
  };
  return stored_->columns[column].Get(
      [&] { return IndexColumn(table(), column, stored_->item_of_row.Get(find_items), items().size()); });
}

std::string_view AttributeIndex::Cell(int32_t item, int32_t column) const {
  for (const auto& layer : std::views::reverse(changes_[column])) {
    if (const std::optional<std::string_view> cell = layer->Cell(item)) return *cell;
  }
  return table().Cell(items().Key(item), column);
}

std::string_view AttributeIndex::Title(int32_t item) const {
  return table().title_column < 0 ? std::string_view() : Cell(item, table().title_column);
}

const AttributeType& AttributeIndex::TypeOf(int32_t column) const {
  const AttributeType* type = &StoredIndex(column).type();
  for (const auto& layer : changes_[column]) {
    if (type->holds() == AttributeType::Holds::kNothing) type = &layer->index().type();
  }
  return *type;
}

bool AttributeIndex::HasValue(int32_t column, std::string_view value) const {
  return StoredIndex(column).HasValue(value) ||
         std::ranges::any_of(changes_[column], [&](const auto& layer) { return layer->index().HasValue(value); });
}

std::string_view AttributeIndex::SpellingOf(int32_t column, double number) const {
  const std::optional<int32_t> item = StoredIndex(column).ItemWith(number);
  return item ? table().Cell(items().Key(*item), column) : std::string_view();
}

ItemBits AttributeIndex::Meeting(const Term& term) const {
  CheckCancelled();
  ItemBits found(items().size());
  const auto add = [&](const ColumnIndex& index) {
    for (const std::string& value : term.values) index.AddItemsWith(value, found);
    for (const Interval interval : term.intervals) index.AddItemsWithin(interval, found);
  };
  add(StoredIndex(term.column));
  for (const auto& layer : changes_[term.column]) {
    layer->EraseItemsFrom(found);
    add(layer->index());
  }
  if (term.is_negated) found.Invert();
  return found;
}

std::shared_ptr<const Matches> AttributeIndex::MeetingAll(std::vector<Term> terms) const {
  if (std::shared_ptr<const Matches> known = Recall(terms)) return known;
  auto matches = std::make_shared<Matches>();
  ItemBits meeting_all(items().size());
  meeting_all.Invert();
  for (int32_t i = 0; i < std::ssize(terms); ++i) {
    const ItemBits meeting_one = Meeting(terms[i]);
    if (meeting_one.empty()) matches->unmet.push_back(i);
    meeting_all.KeepOnly(meeting_one);
  }
  matches->mask = meeting_all.ToMask();
  Remember(std::move(terms), matches);
  return matches;
}

std::shared_ptr<const Matches> AttributeIndex::Recall(const std::vector<Term>& terms) const {
  const std::unique_lock lock(cache_mutex_, std::try_to_lock);
  if (!lock) return nullptr;
  const auto found = std::ranges::find(cache_, terms, &CachedMatches::terms);
  if (found == cache_.end()) return nullptr;
  cache_.splice(cache_.begin(), cache_, found);
  return found->matches;
}

void AttributeIndex::Remember(std::vector<Term> terms, std::shared_ptr<const Matches> matches) const {
  size_t bytes = matches->mask.size();
  for (const Term& term : terms) {
    bytes += sizeof(Term) + sizeof(Interval) * term.intervals.capacity();
    for (const std::string& value : term.values) bytes += sizeof(std::string) + value.size();
  }
  const std::unique_lock lock(cache_mutex_, std::try_to_lock);
  if (!lock) return;
  cache_.push_front({std::move(terms), std::move(matches), bytes});
  cached_bytes_ += bytes;
  while (cache_.size() > kMostCachedMatches || (cached_bytes_ > kMostCachedBytes && cache_.size() > 1)) {
    cached_bytes_ -= cache_.back().bytes;
    cache_.pop_back();
  }
}

}  // namespace walnut::models
