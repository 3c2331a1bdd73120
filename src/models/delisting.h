// Items that have left the catalogue. They keep their rows, attributes and events, and no list has them.
#pragma once

#include "walnut/log.h"
#include "walnut/model.h"

namespace walnut::models {

struct ModelData;

// Throws InvalidArgument if the table has none of the model's items, since it is then surely not their catalogue.
void RequireSomeItemOf(const Model& model, const ItemTable& table);

// Both count their changes in the report.
void Relist(const ItemTable& table, ModelData& model, ChangeReport& report);
void DelistAllBut(const ItemTable& table, ModelData& model, ChangeReport& report);

}  // namespace walnut::models
