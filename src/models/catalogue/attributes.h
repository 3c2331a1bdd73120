// The titles and attributes of items, or the attributes of users.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "data/ids.h"
#include "walnut/error.h"
#include "walnut/log.h"
#include "walnut/model.h"

namespace walnut::models {

// The error for a column that a table lacks. A server answers it with another status than a malformed request.
class UnknownColumn : public Error {
 public:
  explicit UnknownColumn(const std::string& message) : Error(ErrorCode::kInvalidArgument, message) {}
};

// A table of text. It has ids of its own, so an item that first appears in a later log finds its title waiting.
struct Attributes {
  data::Ids ids;
  data::Ids columns;
  data::Ids texts;             // Each distinct cell, once.
  SharedArray<int32_t> cells;  // [ids, columns], as rows of `texts`.
  int32_t title_column = -1;

  int32_t TextAt(int32_t row, int32_t column) const { return cells[int64_t{row} * columns.size() + column]; }

  // Returns an empty text if the table lacks the id, or `column` is negative.
  std::string_view Cell(std::string_view id, int32_t column) const;

  // Both find a column by its name, in any case. Column throws UnknownColumn, listing the columns, if there is none.
  std::optional<int32_t> FindColumn(std::string_view name) const;
  int32_t Column(std::string_view name) const;
};

// Returns the row of each of the table's ids. Throws InvalidArgument if the table is ragged or has an id twice.
tables::StringIndex CheckedIds(const ItemTable& table);

// Returns the cells of `newer`, and those of `older` that it does not cover. Throws InvalidArgument for a ragged table.
Attributes Merged(const Attributes& older, const ItemTable& newer);

// Returns how many ids are new or have a different cell. `newer` must have been merged from `older`.
int64_t CountChanges(const Attributes& older, const Attributes& newer);

// Returns the table without these ids. None of their texts stays behind, unless another row has it too.
Attributes Without(const Attributes& attributes, std::span<const std::string> ids);

// Returns the table with only these columns, which it must have, and without a title.
Attributes WithColumns(const Attributes& attributes, std::span<const std::string> names);

}  // namespace walnut::models
