// Changes the cells of a model's items in a time that does not depend on the size of the catalogue, for a server.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "walnut/model.h"

namespace walnut::models {

class AttributeIndex;

struct CellChange {
  std::string item;
  std::string column;
  std::string text;
};

bool HasColumn(const Model& model, std::string_view name);

// Throws InvalidArgument, naming the item, the column and the cell, if the cell is not of its column's type. A column
// that the model lacks takes any cell.
void RequireTypeOfColumn(const Model& model, const CellChange& change);

// The same, and it also refuses a cell that could be misread in its column, or change how the others are read.
void RequireFittingCells(const Model& model, std::span<const CellChange> changes);

// Returns a number as the column spells it: "4.50" if a cell has that, and "1,234" if its cells have a decimal comma.
// Conditions with = go by spelling, so a number that arrives as a number should be stored like its equals.
std::string SpellNumber(const Model& model, std::string_view column_name, double number);

// Returns a model whose rules, titles, search and Attribute see these cells. Of two changes to one cell the later wins,
// and items and columns that the model lacks are skipped. The model is only for answering: saving or updating it loses
// the cells.
Model WithLiveCells(const Model& model, std::span<const CellChange> changes);

// Returns the same model with another index of its attributes.
Model WithIndex(const Model& model, std::shared_ptr<const AttributeIndex> index);

}  // namespace walnut::models
