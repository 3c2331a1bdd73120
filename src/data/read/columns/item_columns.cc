// Chooses the id, the title and the attributes in a table of items.
#include <algorithm>

#include "data/ids.h"
#include "data/read/columns/columns.h"
#include "data/read/columns/profile.h"
#include "tables/string_index.h"

namespace walnut::data {
namespace {

// Returns the column that the header points to as the id.
std::optional<size_t> NamedItemId(const Layout& layout) {
  std::vector<Candidate> candidates = Candidates(layout, Role::kItem);
  if (const std::optional<size_t> id = layout.has_header ? FindColumn(layout, "id") : std::nullopt) {
    candidates.push_back({{.match = NameMatch::kUsual, .rank = 5}, *id});
  }
  // If two names fit equally well, such as `isbn` and `asin`, the earlier column is the key.
  const auto best = std::ranges::min_element(candidates);
  if (best == candidates.end() || best->fit.match != NameMatch::kUsual) return std::nullopt;
  return best->column;
}

// Counts each column's distinct cells that are among the known items.
std::vector<size_t> CountKnownItems(const Layout& layout, const tables::StringIndex& known) {
  std::vector<size_t> counts;
  for (const Column& column : layout.columns) {
    std::vector<int32_t> rows;
    rows.reserve(column.sample.size());
    for (const std::string& cell : column.sample) rows.push_back(FindId(known, cell));
    std::erase(rows, tables::StringIndex::kAbsent);
    std::ranges::sort(rows);
    counts.push_back(rows.size() - std::ranges::unique(rows).size());
  }
  return counts;
}

// The name or the position decides, unless another column holds far more of the known items.
size_t ChooseItemId(const Layout& layout, const std::vector<Profile>& profiles, const ReadOptions& options) {
  if (!options.item_column.empty()) return GivenColumn(layout, "item", options.item_column);
  const std::optional<size_t> named = NamedItemId(layout);
  const size_t guess = named.value_or(layout.columns.size() > 1 && IsRowIndex(layout, 0) ? 1 : 0);
  tables::StringIndex known;
  for (const std::string& id : options.known_items) known.Add(id);
  const std::vector<size_t> hits = CountKnownItems(layout, known);
  size_t best = guess;
  for (size_t column = 0; column < hits.size(); ++column) {
    if (hits[column] <= hits[best] || layout.columns[column].type == CellType::kOther) continue;
    const Profile& cells = profiles[column];
    const bool has_most_items = 2 * hits[column] >= static_cast<size_t>(known.size());
    const bool has_only_items = 10 * hits[column] >= 9 * cells.distinct;
    // A price or a year may equal some ids by chance, and a few new items may name older ones as their parents.
    const bool could_be_chance = (cells.numbers || named) && !has_most_items && !(has_only_items && hits[column] >= 50);
    const bool is_far_better = hits[column] > 2 * hits[guess] || (!named && has_only_items && has_most_items &&
                                                                  profiles[guess].distinct < profiles[guess].filled);
    if (is_far_better && !could_be_chance) best = column;
  }
  return best;
}

// Returns the column of users, if the table is a log: its items repeat, each time with another user.
std::optional<size_t> UsersOfLog(const Layout& layout, const std::vector<Profile>& profiles, size_t id) {
  if (!layout.has_rows()) return std::nullopt;
  if (!layout.has_header)
    return id > 0 && IsShared(profiles[id], profiles[0]) ? std::optional<size_t>(0) : std::nullopt;
  for (const Candidate& candidate : Candidates(layout, Role::kUser)) {
    const size_t column = candidate.column;
    // A product's variants may differ in a column such as `order`, `device` or `author` too.
    const bool has_ids = candidate.fit.match < NameMatch::kStandIn ||
                         (!profiles[column].words && !profiles[column].is_scale()) ||
                         RoleOfId(layout.columns[column].sample.front()) == Role::kUser;
    if (column != id && IsShared(profiles[id], profiles[column]) && has_ids) return column;
  }
  return std::nullopt;
}

// Keeps the columns of a log that describe its items. Nothing about its users may become an attribute, where
// forgetting a user would not reach it.
void KeepItemFacts(const Layout& layout, const std::vector<Profile>& profiles, size_t users, ItemColumns& columns) {
  std::vector<bool> is_of_event(profiles.size());
  is_of_event[users] = true;
  for (const Role role : {Role::kUser, Role::kTime, Role::kEvent}) {
    for (const Candidate& candidate : Candidates(layout, role)) {
      if (role != Role::kTime || profiles[candidate.column].times) is_of_event[candidate.column] = true;
    }
  }
  for (const Candidate& candidate : Candidates(layout, Role::kValue)) is_of_event[candidate.column] = true;
  std::erase_if(columns.attributes, [&](size_t column) {
    if (is_of_event[column] || profiles[column].filled == 0) return true;
    if (PlainName(layout.columns[column].name).find("price") != std::string::npos) return false;
    const Dependence on_item(profiles[columns.id], profiles[column]);
    if (profiles[column].distinct > 1 && on_item.repeats > 0 && on_item.holds()) return false;
    return 10 * on_item.agreeing < 7 * on_item.repeats || Dependence(profiles[users], profiles[column]).holds();
  });
}

std::optional<size_t> ChooseTitle(const Layout& layout, const std::vector<Profile>& profiles,
                                  const std::vector<size_t>& attributes) {
  for (const Candidate& candidate : Candidates(layout, Role::kTitle)) {
    if (std::ranges::binary_search(attributes, candidate.column)) return candidate.column;
  }
  if (layout.has_header) return std::nullopt;
  const auto text = std::ranges::find_if(attributes, [&](size_t column) {
    return profiles[column].filled > 0 && !profiles[column].numbers && !profiles[column].dates;
  });
  return text == attributes.end() ? std::nullopt : std::optional(*text);
}

}  // namespace

ItemColumns ChooseItemColumns(const Layout& layout, const ReadOptions& options) {
  const std::vector<Profile> profiles(layout.columns.begin(), layout.columns.end());
  ItemColumns columns = {.id = ChooseItemId(layout, profiles, options)};
  for (size_t column = 0; column < profiles.size(); ++column) {
    if (column != columns.id && !layout.columns[column].name.empty()) columns.attributes.push_back(column);
  }
  if (const std::optional<size_t> users = UsersOfLog(layout, profiles, columns.id)) {
    columns.is_log = true;
    KeepItemFacts(layout, profiles, *users, columns);
  }
  columns.title = ChooseTitle(layout, profiles, columns.attributes);
  return columns;
}

}  // namespace walnut::data
