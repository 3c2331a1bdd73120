// The changes to items that a server was sent, on their way into a model's table.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "data/event_log.h"
#include "models/catalogue/attributes.h"
#include "walnut/model.h"

namespace walnut::models {

// Returns the changes in the log's journals that come after `positions`, which maps a journal's origin to a position in
// it. The oldest comes first.
std::vector<data::ItemChange> ItemChangesAfter(const data::EventLog& log,
                                               const std::map<uint64_t, uint64_t>& positions);

// Returns the table with the changes laid over it, in their order. The table gains their items and columns, and takes
// from `stored` the cells that nothing names. If the changes overrule cells of the table, `notes` gets a sentence.
ItemTable TableWithChanges(ItemTable table, const Attributes& stored, std::span<const data::ItemChange> changes,
                           std::vector<std::string>& notes);

// Returns the model with the changes in its table. This takes time in proportion to the whole model.
Model RebuiltWithChanges(const Model& model, std::span<const data::ItemChange> changes);

// Returns a model that shows the changes, as WithLiveCells does. That is quick, and is all that most changes need.
Model WithChangedCells(const Model& model, std::span<const data::ItemChange> changes);

// Whether WithChangedCells falls short for some change: it adds a column or a cold item, alters the features of a cold
// item, or lists an item again.
bool AnyNeedsRebuild(const Model& model, std::span<const data::ItemChange> changes);

}  // namespace walnut::models
