// Numbers a column's ids in order of first appearance, even though its pieces are parsed in parallel.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "core/peers.h"
#include "data/event_log.h"
#include "data/read/cells/rows.h"
#include "data/read/values/short_ids.h"
#include "tables/string_index.h"

namespace walnut::data {

// The distinct ids of a column, and for each of its cells the id's row in `index`.
struct IdColumn {
  tables::StringIndex index;
  Buffer<int32_t> rows;
  ShortIds cache;  // Of `index`, while pieces are added. It stays empty if the ids come in long runs.
};

// The ids of one piece. While pieces are parsed, the column's index is only read, and each piece keeps its new ids in
// an index of its own. The serial Commit then has to add only those few.
class IdPiece {
 public:
  explicit IdPiece(IdColumn& column) : column_(column) {}

  void Clear();

  // Appends ids. A few hundred in a call are enough for their lookups to overlap.
  void Add(std::span<const std::string_view> ids);

  // Appends ids, each of which is a row of the column's index, or else ~i for `others[i]`. Returns the rows of the
  // others, which are negative for those that the index lacks.
  std::span<const int32_t> Add(std::span<const int32_t> ids, std::span<const std::string_view> others);

  // Adds the new ids to the column's index, and makes room in the column for this piece.
  void Commit();

  // Copies the piece's rows into the room that Commit made, which starts at `place`.
  void Store(size_t place) const;

  size_t size() const { return rows_.size(); }

 private:
  void LookUp(std::span<const std::string_view> ids, std::span<int32_t> rows);
  void LookUpInIndex(std::span<const std::string_view> ids, std::span<int32_t> rows);

  IdColumn& column_;
  tables::StringIndex fresh_;
  Buffer<int32_t> fresh_rows_;  // After Commit, the row in the column's index of each id in `fresh_`.
  Buffer<int32_t> rows_;        // For each cell, a row of the column's index, or ~row for a row of `fresh_`.
  size_t lookups_ = 0;          // A run of equal ids counts once.
  bool skips_cache_ = true;     // It is set for the rest of a piece once the cache has missed most of a batch.

  // These hold one batch: the id of each run and its row, and the positions, ids and rows of the cache's misses.
  std::vector<std::string_view> runs_;
  Buffer<int32_t> run_rows_;
  Buffer<uint32_t> missed_;
  std::vector<std::string_view> missed_ids_;
  Buffer<int32_t> missed_rows_;
};

// Returns whether the id is within kMaxIdBytes, and records an error if it is not.
bool CheckIdLength(std::string_view id, int64_t line, Issues& issues);

// Rewrites 17850.0 as 17850 in each source whose ids are whole numbers on every peer.
void DropZeroFractions(IdColumn& column, std::span<const Source> sources, const Peers& peers);

// Returns an id such as 9.78E+12, whose last digits a spreadsheet has rounded away, or an empty string if there is
// none.
std::string_view FindRoundedId(const tables::StringIndex& index);

}  // namespace walnut::data
