#include "models/delisting.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/counted.h"
#include "core/errors.h"
#include "models/model_data.h"

namespace walnut::models {
namespace {

data::Ids IdsMissingFrom(const ItemTable& table, const data::Ids& ids) {
  std::vector<bool> is_in_table(ids.size());
  for (const std::string& id : table.ids) {
    if (const int32_t row = ids.Find(id); row != kUnknownRow) is_in_table[row] = true;
  }
  tables::StringIndex missing;
  for (int32_t row = 0; row < ids.size(); ++row) {
    if (!is_in_table[row]) missing.Add(ids.Key(row));
  }
  return data::Ids(std::move(missing));
}

}  // namespace

void RequireSomeItemOf(const Model& model, const ItemTable& table) {
  if (std::ranges::any_of(table.ids, [&](const std::string& id) { return model.FindItem(id).has_value(); })) return;
  if (table.ids.empty()) throw InvalidArgument("the table of items is empty, so --replace-items would delist them all");
  throw InvalidArgument(
      "no id in the table of items, such as {}, is an item of the model, so --replace-items would delist them all. Is "
      "it the right table, and --items-id-column right?",
      Quoted(table.ids.front()));
}

void Relist(const ItemTable& table, ModelData& model, ChangeReport& report) {
  const int32_t before = model.blocks.delisted.size();
  if (before == 0) return;
  model.blocks.delisted = IdsMissingFrom(table, model.blocks.delisted);
  report.relisted_items += before - model.blocks.delisted.size();
}

void DelistAllBut(const ItemTable& table, ModelData& model, ChangeReport& report) {
  Relist(table, model, report);
  const int32_t before = model.blocks.delisted.size();
  model.blocks.delisted = IdsMissingFrom(table, model.items);
  report.delisted_items = model.blocks.delisted.size() - before;
  if (const int64_t listed = model.items.size() - before; 2 * report.delisted_items > listed) {
    report.warnings.push_back(
        fmt::format("The table lacks {} of the {} that the model listed. If it is incomplete, update again with the "
                    "whole one, which brings them back.",
                    Count(report.delisted_items), Counted(listed, "item")));
  }
}

}  // namespace walnut::models
