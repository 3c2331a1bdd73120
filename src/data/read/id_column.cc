#include "data/read/id_column.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "data/ids.h"
#include "data/read/limits.h"
#include "data/read/numbers.h"

namespace walnut::data {

using tables::StringIndex;

void IdPiece::Clear() {
  fresh_.Truncate(0);
  rows_.clear();
  runs_.clear();
  resolved_ = 0;
}

void IdPiece::Resolve() {
  run_rows_.resize(runs_.size());
  column_.index.Find(runs_, run_rows_);
  for (size_t run = 0; run < runs_.size(); ++run) {
    if (run_rows_[run] == StringIndex::kAbsent) run_rows_[run] = ~fresh_.Add(runs_[run]);
  }
  for (int32_t& row : std::span(rows_).subspan(resolved_)) row = run_rows_[row];
  resolved_ = rows_.size();
  runs_.clear();
}

void IdPiece::Commit() {
  fresh_rows_ = column_.index.Merge(fresh_);
  column_.rows.resize(column_.rows.size() + rows_.size());
}

void IdPiece::Store(size_t place) const {
  std::ranges::transform(rows_, column_.rows.data() + place,
                         [&](int32_t row) { return row < 0 ? fresh_rows_[~row] : row; });
}

bool CheckIdLength(std::string_view id, int64_t line, Issues& issues) {
  if (id.size() <= kMaxIdBytes) return true;
  issues.Refuse(line, ResourceExhausted("the id {} is longer than the limit of {} bytes. Check the choice of columns",
                                        Quoted(id), kMaxIdBytes));
  return false;
}

void DropZeroFractions(IdColumn& column, std::span<const Source> sources, const Peers& peers) {
  const StringIndex& spelled = column.index;
  std::vector<bool> is_whole(spelled.size());
  bool has_fraction = false;
  for (int32_t row = 0; row < spelled.size(); ++row) {
    is_whole[row] = IsWholeNumber(spelled.Key(row));
    has_fraction |= WithoutZeroFraction(spelled.Key(row)).size() != spelled.Key(row).size();
  }
  if (!peers.Any(has_fraction)) return;

  StringIndex respelled;
  Matrix<int32_t> new_rows(2, spelled.size(), StringIndex::kAbsent);  // As it is, and without its fraction.
  int64_t begin = 0;
  for (const Source& source : sources) {
    const std::span<int32_t> rows = std::span(column.rows).subspan(begin, source.end - begin);
    const bool drops = peers.All(std::ranges::all_of(rows, [&](int32_t row) { return is_whole[row]; }));
    for (int32_t& row : rows) {
      int32_t& new_row = new_rows(drops ? 1 : 0, row);
      if (new_row == StringIndex::kAbsent) {
        new_row = respelled.Add(drops ? WithoutZeroFraction(spelled.Key(row)) : spelled.Key(row));
      }
      row = new_row;
    }
    begin = source.end;
  }
  column.index = std::move(respelled);
}

std::string_view FindRoundedId(const StringIndex& index) {
  for (int32_t row = 0; row < index.size(); ++row) {
    const std::string_view id = index.Key(row);
    if (id.size() > 4 && id[id.size() - 3] == '+' && IsNumber(id)) return id;
  }
  return {};
}

}  // namespace walnut::data
