#include "models/new_tables.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "core/counted.h"
#include "core/errors.h"
#include "data/read/text/text.h"
#include "models/cold.h"
#include "models/descriptions.h"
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
  const auto has_features = [&](const Attributes& attributes, const std::string& id) {
    return std::ranges::any_of(model.space(side).columns(), [&](const features::Column& column) {
      return !attributes.Cell(id, attributes.Column(column.name)).empty();
    });
  };
  std::vector<std::string> ids = UnfilteredIds(table, filtered);
  std::erase_if(ids, [&](const std::string& id) {
    return model.ids(side).Find(id) == kUnknownRow &&
           (has_features(before, id) || !has_features(model.table(side), id));
  });
  return ids;
}

// `before` is the side's table as it was. The model has the merged one already.
void AdmitNewIds(Side side, const ItemTable& table, const data::Ids& filtered, const Attributes& before,
                 ModelData& model, StaleRows& stale, ChangeReport& report) {
  const std::string_view noun = side == Side::kUsers ? "user" : "item";
  const data::Ids known = model.ids(side);
  AdmitDescribed(side, IdsToFollow(side, table, filtered, before, model), model, stale);
  const int64_t added = model.ids(side).size() - known.size();
  (side == Side::kUsers ? report.new_users : report.new_items) += added;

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

}  // namespace

void TakeItemTable(const ItemTable& table, const data::EventLog& log, ModelData& model, StaleRows& stale,
                   ChangeReport& report) {
  if (IsEmpty(table)) return;
  const Attributes before = std::exchange(model.attributes, Merged(model.attributes, table));
  report.described_items = CountChanges(before, model.attributes);
  if (!model.item_features.empty()) {
    if (report.described_items > 0) AdmitNewIds(Side::kItems, table, log.filtered_items, before, model, stale, report);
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
  AdmitNewIds(Side::kUsers, table, log.filtered_users, before, model, stale, report);
}

ChangedModel WithTables(const Model& earlier, const ItemTable& items, const UserTable& users) {
  ModelData model = DataOf(earlier);
  StaleRows stale;
  ChangeReport report;
  TakeItemTable(items, {}, model, stale, report);
  TakeUserTable(users, {}, model, stale, report);
  report.changed = report.described_items > 0 || report.described_users > 0;
  if (!stale.users.empty() || !stale.items.empty()) FollowChange(stale, model);
  return {report.changed ? MakeModel(std::move(model)) : MakeModel(DataOf(earlier)), std::move(report)};
}

}  // namespace walnut::models
