#include "data/read/columns/frame_shapes.h"

#include <algorithm>
#include <set>
#include <span>

#include "core/errors.h"
#include "data/ids.h"
#include "data/read/columns/column_names.h"
#include "data/read/columns/event_lists.h"
#include "data/read/text/text.h"
#include "data/read/values/numbers.h"

namespace walnut::data {
namespace {

// Returns the column whose name fits the role best, or null. Of two that fit equally, one that can hold ids wins.
const Column* BestNamed(const Layout& layout, Role role) {
  const Column* best = nullptr;
  const auto rank = [&](const Column& one) { return std::pair(FitName(one.name, role), one.type == CellType::kOther); };
  for (const Column& column : layout.columns) {
    if (FitName(column.name, role) && (best == nullptr || rank(column) < rank(*best))) best = &column;
  }
  return best;
}

void RequireUsableType(const Layout& layout, Role role, std::string_view flag) {
  const Column* column = BestNamed(layout, role);
  if (column == nullptr || column->type != CellType::kOther) return;
  throw InvalidArgument(
      "column {} of {} holds lists, maps or another type that is not an id. Give each event a row, as explode or "
      "UNNEST does, and cast the column to text or integers; or choose another column with {}",
      Quoted(column->name), layout.name, flag);
}

// JSON's lists of events are unfolded, and Arrow's are not. Another column must not pass for the id that they hold.
void RequireNoListOfEvents(const Layout& layout, const ReadOptions& options) {
  Layout outer;
  for (const Column& column : layout.columns) {
    if (column.keys.empty()) outer.columns.push_back({.name = column.name, .type = column.type});
  }
  for (const Column& column : layout.columns) {
    if (column.keys.empty()) continue;
    Layout inner;
    for (const std::string& key : column.keys) inner.columns.push_back({.name = key});
    NameKeysOfList(column.name, inner);
    if (CaseForList(outer, inner, options) == 0) continue;
    throw InvalidArgument(
        "column {} of {} holds lists of structs, which seem to be the events. Give each of them a row, as explode or "
        "UNNEST does; or name other columns with --user-column and --item-column",
        Quoted(column.name), layout.name);
  }
}

bool IsBlankScore(const std::string& cell) {
  return IsMissing(cell) || cell == "0" || cell == "0.0" || cell == "false";
}

bool HoldsOnlyScores(const Column& column) {
  const auto is_score = [](const std::string& cell) { return IsMissing(cell) || IsNumber(cell); };
  return column.type != CellType::kTime && column.type != CellType::kOther &&
         std::ranges::all_of(column.sample, is_score);
}

// Whether the names are ids, and not the positions 0, 1, 2 that pandas gives to the columns of an array.
bool AreNamedByIds(std::span<const Column> columns) {
  const auto is_position = [&](const Column& column) {
    const int64_t place = &column - columns.data() + 1;
    return column.name == std::to_string(place) || column.name == std::to_string(place + 1);
  };
  return std::ranges::all_of(columns, IsWholeNumber, &Column::name) && !std::ranges::all_of(columns, is_position);
}

// In a log, the second column is never blank, and in a matrix nearly every column is blank somewhere.
bool AreSparse(std::span<const Column> columns) {
  const auto has_blanks = [](const Column& column) { return std::ranges::count_if(column.sample, IsBlankScore) > 1; };
  return 4 * std::ranges::count_if(columns, has_blanks) > 3 * std::ssize(columns);
}

bool IsMatrix(const Layout& layout) {
  if (layout.columns.size() < 4 || BestNamed(layout, Role::kItem) != nullptr) return false;
  const std::span<const Column> scores = std::span(layout.columns).subspan(1);
  if (!std::ranges::all_of(scores, HoldsOnlyScores)) return false;
  const Column& first = layout.columns[0];
  const bool has_row_per_user = std::set(first.sample.begin(), first.sample.end()).size() == first.sample.size();
  return AreNamedByIds(scores) || (has_row_per_user ? AreSparse(scores) : AreSparse(layout.columns));
}

}  // namespace

void RequireShapeOfLog(const Layout& layout, const ReadOptions& options) {
  if (!layout.has_header) return;
  RequireNoListOfEvents(layout, options);
  if (options.user_column.empty()) RequireUsableType(layout, Role::kUser, "--user-column");
  if (!options.item_column.empty()) return;
  RequireUsableType(layout, Role::kItem, "--item-column");
  if (!IsMatrix(layout)) return;
  throw InvalidArgument(
      "{} looks like a matrix with a column for each item, such as {} and {}, and a log has a row for each event. "
      "Unpivot it, as frame.stack() does, and drop the cells that are empty or 0; or give Python a SciPy sparse "
      "matrix. If it is a log, name its --item-column",
      layout.name, Quoted(layout.columns[1].name), Quoted(layout.columns[2].name));
}

}  // namespace walnut::data
