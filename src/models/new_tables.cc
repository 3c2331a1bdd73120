#include "models/new_tables.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/counted.h"
#include "core/errors.h"
#include "data/read/text/text.h"
#include "models/catalogue/attribute_index.h"
#include "models/cold.h"
#include "models/delisting.h"
#include "models/descriptions.h"
#include "models/item_changes.h"
#include "models/live_cells.h"
#include "models/model_data.h"

namespace walnut::models {
namespace {

// A table of fewer ids may well be all new ones.
constexpr int64_t kTellingIds = 20;

bool IsEmpty(const ItemTable& table) { return table.ids.empty() && table.columns.empty(); }

// Returns the table's ids that the model has, and those that get their first features from it. An id that had features
// and no row was left out on purpose, and stays out.
std::vector<std::string> IdsToFollow(Side side, const ItemTable& table, const data::Ids& filtered,
                                     const Attributes& before, const ModelData& model) {
  const features::Space& space = model.space(side);
  std::vector<std::string> ids = UnfilteredIds(table, filtered);
  std::erase_if(ids, [&](const std::string& id) {
    return model.ids(side).Find(id) == kUnknownRow &&
           (HasFeatures(space, before, id) || !HasFeatures(space, model.table(side), id));
  });
  return ids;
}

// `before` is the side's table as it was. The model has the merged one already.
void AdmitNewIds(Side side, const ItemTable& table, const data::Ids& filtered, const Attributes& before,
                 ModelData& model, StaleRows& stale, ChangeReport& report) {
  const int32_t known = model.ids(side).size();
  AdmitDescribed(side, IdsToFollow(side, table, filtered, before, model), model, stale);
  (side == Side::kUsers ? report.new_users : report.new_items) += model.ids(side).size() - known;
}

// `known` has the side's ids from before the table came.
void RemarkOnStrangers(Side side, const ItemTable& table, const data::Ids& known, const ModelData& model,
                       ChangeReport& report) {
  const std::string_view noun = side == Side::kUsers ? "user" : "item";
  const int64_t strangers =
      std::ranges::count_if(table.ids, [&](const std::string& id) { return known.Find(id) == kUnknownRow; });
  if (strangers == std::ssize(table.ids) && strangers >= std::max<int64_t>(kTellingIds, known.size() / 4)) {
    report.warnings.push_back(fmt::format(
        "None of the table's {0}, such as {1}, was in the model. Is it the right table, and --{2}s-id-column right?",
        Counted(strangers, noun), Quoted(table.ids.front()), noun));
  }
  std::vector<std::string> missing;
  for (const features::Column& column : model.space(side).columns()) {
    const auto is_it = [&](const std::string& name) { return data::SameIgnoringCase(name, column.name); };
    if (std::ranges::none_of(table.columns, is_it)) missing.push_back(Quoted(column.name));
  }
  if (strangers == 0 || missing.empty()) return;
  report.notes.push_back(
      fmt::format("The table lacks {}, which the model learns from. A new {} needs a cell in at least one such column.",
                  fmt::join(missing, ", "), noun));
}

// A column's cells settle its reading together. So cells that each fit may still leave the order of day and month open,
// or change the meaning of the cells that stay.
void RequireReadableTogether(const AttributeIndex& index, int32_t column, const ItemTable& table,
                             std::span<const std::string> new_cells) {
  const Attributes staying = Without(index.table(), table.ids);
  std::vector<std::string_view> cells;
  cells.reserve(staying.ids.size() + new_cells.size());
  for (int32_t row = 0; row < staying.ids.size(); ++row)
    cells.push_back(staying.texts.Key(staying.TextAt(row, column)));
  cells.insert(cells.end(), new_cells.begin(), new_cells.end());

  const std::string name = Quoted(staying.columns.Key(column));
  const AttributeType& before = index.TypeOf(column);
  const AttributeType after = AttributeType::Of(cells);
  if (!after.is_ordered()) throw InvalidArgument("the column {} would hold {}", name, after.Describe());
  for (const std::string_view cell : std::span(cells).first(staying.ids.size())) {
    if (before.NumberIn(cell) == after.NumberIn(cell)) continue;
    throw InvalidArgument("the table spells the column {} in another way, which changes the meaning of its cell {}",
                          name, Quoted(cell));
  }
}

// Only the cells that differ from the stored ones are judged.
void RequireFittingTable(const Model& model, const ItemTable& table) {
  const AttributeIndex& index = *DataOf(model).attribute_index;
  for (size_t column = 0; column < table.columns.size(); ++column) {
    const std::optional<int32_t> stored_column = index.table().FindColumn(table.columns[column]);
    if (!stored_column) continue;
    bool is_spelled_alike = true;
    for (size_t row = 0; row < table.ids.size(); ++row) {
      if (table.cells[column][row] == index.table().Cell(table.ids[row], *stored_column)) continue;
      const CellChange change = {table.ids[row], table.columns[column], table.cells[column][row]};
      RequireTypeOfColumn(model, change);
      is_spelled_alike &= index.TypeOf(*stored_column).IsSpelledAlike(change.text);
    }
    if (!is_spelled_alike) RequireReadableTogether(index, *stored_column, table, table.cells[column]);
  }
}

}  // namespace

void CheckItemTable(const Model& model, const ItemTable& table, TableScope scope, ChangeReport& report) {
  CheckedIds(table);
  if (scope == TableScope::kAllItems) RequireSomeItemOf(model, table);
  try {
    RequireFittingTable(model, table);
  } catch (const Error& error) {
    if (scope == TableScope::kAllItems || error.code() != ErrorCode::kInvalidArgument) throw;
    report.warnings.push_back(
        fmt::format("A cell of the table is of another type, which can break comparisons: {}.", error.what()));
  }
}

void TakeItemTable(const ItemTable& table, TableScope scope, std::span<const data::ItemChange> changes,
                   const data::EventLog& log, ModelData& model, StaleRows& stale, ChangeReport& report) {
  if (IsEmpty(table) && changes.empty()) return;
  const ItemTable changed =
      changes.empty() ? ItemTable() : TableWithChanges(table, model.attributes, changes, report.notes);
  const ItemTable& newer = changes.empty() ? table : changed;
  const data::Ids known = model.items;
  const Attributes before = std::exchange(model.attributes, Merged(model.attributes, newer));
  report.described_items = CountChanges(before, model.attributes);
  const bool has_features = !model.item_features.empty();
  if (has_features && report.described_items > 0) {
    AdmitNewIds(Side::kItems, newer, log.filtered_items, before, model, stale, report);
  }
  (scope == TableScope::kAllItems ? DelistAllBut : Relist)(newer, model, report);
  report.changed |= report.described_items > 0 || report.delisted_items > 0 || report.relisted_items > 0;

  if (IsEmpty(table)) return;  // The remarks are about a file that may be the wrong one.
  if (has_features) {
    if (report.described_items > 0) RemarkOnStrangers(Side::kItems, table, known, model, report);
  } else if (std::ranges::all_of(table.ids,
                                 [&](const std::string& id) { return model.items.Find(id) == kUnknownRow; })) {
    report.notes.emplace_back("No id of the item table is an item of the model; is its id column the right one?");
  }
}

void TakeUserTable(const UserTable& table, const data::EventLog& log, ModelData& model, StaleRows& stale,
                   ChangeReport& report) {
  if (IsEmpty(table)) return;
  if (model.user_features.empty()) {
    throw FailedPrecondition("the model has learnt no features of its users; train it with --users FILE");
  }
  // CountChanges goes row by row, so the erased users must be gone from both tables.
  const Attributes before = WithoutErased(model.user_attributes, log);
  Attributes merged = WithoutErased(WithFeatureColumns(Merged(model.user_attributes, table), model.user_features), log);
  report.described_users = CountChanges(before, merged);
  if (report.described_users == 0) return;
  model.user_attributes = std::move(merged);
  report.changed = true;
  const data::Ids known = model.users;
  AdmitNewIds(Side::kUsers, table, log.filtered_users, before, model, stale, report);
  RemarkOnStrangers(Side::kUsers, table, known, model, report);
}

ChangedModel WithTables(const Model& earlier, const ItemTable& items, TableScope scope, const UserTable& users) {
  ModelData model = DataOf(earlier);
  StaleRows stale;
  ChangeReport report;
  CheckItemTable(earlier, items, scope, report);
  TakeItemTable(items, scope, {}, {}, model, stale, report);
  TakeUserTable(users, {}, model, stale, report);
  if (!stale.users.empty() || !stale.items.empty()) FollowChange(stale, model);
  return {report.changed ? MakeModel(std::move(model)) : MakeModel(DataOf(earlier)), std::move(report)};
}

}  // namespace walnut::models
