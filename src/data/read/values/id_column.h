// Numbers a column's ids in order of first appearance, although its pieces are parsed side by side.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "core/peers.h"
#include "data/event_log.h"
#include "data/read/cells/rows.h"
#include "tables/string_index.h"

namespace walnut::data {

struct IdColumn {
  tables::StringIndex index;
  Buffer<int32_t> rows;
};

// A piece looks its ids up in the column's index, which nobody changes meanwhile, and keeps the few that are new in an
// index of its own. Only those are left for the serial step.
class IdPiece {
 public:
  explicit IdPiece(IdColumn& column) : column_(column) {}

  void Clear();

  // Takes a few hundred ids.
  void Add(std::span<const std::string_view> ids);

  // Numbers the new ids, and lengthens the column.
  void Commit();

  // Fills the room that Commit made.
  void Store(size_t place) const;

  size_t size() const { return rows_.size(); }

 private:
  void LookUp(std::span<const std::string_view> ids, std::span<int32_t> rows);

  IdColumn& column_;
  tables::StringIndex fresh_;
  Buffer<int32_t> fresh_rows_;  // Their rows in the column's index, once committed.
  Buffer<int32_t> rows_;        // A row of the column's index, or ~row of `fresh_`.
  std::vector<std::string_view> runs_;
  Buffer<int32_t> run_rows_;
};

// Refuses an id that is over the limit.
bool CheckIdLength(std::string_view id, int64_t line, Issues& issues);

// Respells 17850.0 as 17850 in each source whose ids are all whole numbers, on all peers.
void DropZeroFractions(IdColumn& column, std::span<const Source> sources, const Peers& peers);

// An id such as 9.78E+12, of which a spreadsheet has lost the last digits. Empty if there is none.
std::string_view FindRoundedId(const tables::StringIndex& index);

}  // namespace walnut::data
