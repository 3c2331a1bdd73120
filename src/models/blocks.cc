#include "models/blocks.h"

#include <map>
#include <string>
#include <utility>

#include "models/model_data.h"

namespace walnut::models {

const Blocks& BlocksOf(const Model& model) { return DataOf(model).blocks; }

// A journal keeps each item's latest block or unblock, so all its marks are applied each time. Positions follow the
// clock, so they also tell which of two journals has the later mark.
data::Ids BlockedAfter(const ModelData& model, const data::EventLog& log, ChangeReport& report) {
  const data::Ids& before = model.blocks.items;
  std::map<std::string, data::JournalSource::StockMark> marks;
  for (int32_t row = 0; row < before.size(); ++row) marks[std::string(before.Key(row))] = {.is_blocked = true};
  for (const data::Source& source : log.sources) {
    if (!source.journal) continue;
    const bool is_old_copy = source.journal->last_position < model.JournalPosition(source.journal->origin);
    if (is_old_copy) continue;
    for (const auto& [item, mark] : source.journal->marks) {
      if (auto& latest = marks[item]; mark.position >= latest.position) latest = mark;
    }
  }
  tables::StringIndex blocked;
  for (const auto& [item, mark] : marks) {
    const bool was_blocked = before.index().Find(item) != kUnknownRow;
    if (mark.is_blocked) blocked.Add(item);
    if (mark.is_blocked != was_blocked) ++(was_blocked ? report.unblocked_items : report.blocked_items);
  }
  return data::Ids(std::move(blocked));
}

void LinkBlockedItems(ModelData& model) {
  Buffer<uint8_t> in_stock;
  for (const data::Ids* ids : {&model.blocks.items, &model.blocks.delisted}) {
    for (int32_t i = 0; i < ids->size(); ++i) {
      const int32_t row = model.items.Find(ids->Key(i));
      if (row == kUnknownRow) continue;
      in_stock.resize(model.items.size(), 1);
      in_stock[row] = 0;
    }
  }
  model.blocks.in_stock = SharedArray(std::move(in_stock));
}

}  // namespace walnut::models
