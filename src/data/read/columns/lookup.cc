#include "data/read/columns/lookup.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "core/errors.h"

namespace walnut::data {
namespace {

// `namesakes` is how many columns have this one's name, itself included.
std::string KeyOf(const Layout& layout, size_t column, int64_t namesakes) {
  const std::string& name = layout.columns[column].name;
  return !name.empty() && name != "none" && namesakes == 1 ? name : std::to_string(column + 1);
}

}  // namespace

std::optional<size_t> FindColumn(const Layout& layout, std::string_view name) {
  const auto exact = std::ranges::find(layout.columns, name, &Column::name);
  if (exact != layout.columns.end()) return exact - layout.columns.begin();
  size_t position = 0;
  if (const auto [end, error] = std::from_chars(name.begin(), name.end(), position); end == name.end()) {
    return position >= 1 && position <= layout.columns.size() ? std::optional(position - 1) : std::nullopt;
  }
  const std::string plain = PlainName(name);
  auto alike = std::ranges::find(layout.columns, plain, [](const Column& c) { return PlainName(c.name); });
  if (alike == layout.columns.end()) {
    alike = std::ranges::find_if(layout.columns, [&](const Column& c) { return std::ranges::count(c.aliases, name); });
  }
  if (plain.empty() || alike == layout.columns.end()) return std::nullopt;
  return alike - layout.columns.begin();
}

size_t GivenColumn(const Layout& layout, std::string_view role, std::string_view name) {
  const std::optional<size_t> column = FindColumn(layout, name);
  if (!column) {
    throw InvalidArgument("{} has no column {} to take as the {}. {}", layout.name, Quoted(name), role,
                          ShowAllColumns(layout));
  }
  const std::string& found = layout.columns[*column].name;
  if (found == name && std::ranges::count(layout.columns, found, &Column::name) > 1) {
    throw InvalidArgument("{} has several columns called {}. Give the {}'s column as a position from 1", layout.name,
                          Quoted(name), role);
  }
  return *column;
}

std::string ColumnKey(const Layout& layout, size_t column) {
  return KeyOf(layout, column, std::ranges::count(layout.columns, layout.columns[column].name, &Column::name));
}

std::vector<std::string> ColumnKeys(const Layout& layout) {
  std::unordered_map<std::string_view, int64_t> namesakes;
  for (const Column& column : layout.columns) ++namesakes[column.name];
  std::vector<std::string> keys;
  keys.reserve(layout.columns.size());
  for (const Column& column : layout.columns) keys.push_back(KeyOf(layout, keys.size(), namesakes[column.name]));
  return keys;
}

std::string ShowColumn(const Layout& layout, size_t column) {
  const Column& shown = layout.columns[column];
  if (layout.has_header) return Quoted(shown.name);
  return fmt::format("column {} ({})", column + 1, Quoted(shown.sample.empty() ? "" : shown.sample.front()));
}

std::string ShowAllColumns(const Layout& layout) {
  constexpr size_t kShown = 30;
  std::string list;
  for (size_t i = 0; i < std::min(layout.columns.size(), kShown); ++i) {
    list.append(i > 0 ? ", " : "").append(ShowColumn(layout, i));
  }
  return fmt::format("{} {}{}", layout.has_header ? "Its columns are" : "It has", list,
                     layout.columns.size() > kShown ? ", ..." : "");
}

bool IsRowIndex(const Layout& layout, size_t column) {
  const std::string plain = PlainName(layout.columns[column].name);
  return plain.empty() || plain == "unnamed" || plain == "index" || plain == "indexlevel0";
}

std::vector<Candidate> Candidates(const Layout& layout, Role role) {
  std::vector<Candidate> candidates;
  for (size_t i = 0; layout.has_header && i < layout.columns.size(); ++i) {
    const Column& column = layout.columns[i];
    std::optional<NameFit> best = FitName(column.name, role);
    for (const std::string& alias : column.aliases) {
      if (const std::optional<NameFit> fit = FitName(alias, role); fit && (!best || *fit < *best)) best = fit;
    }
    if (best && column.type != CellType::kOther) candidates.push_back({*best, i});
  }
  std::ranges::sort(candidates);
  return candidates;
}

}  // namespace walnut::data
