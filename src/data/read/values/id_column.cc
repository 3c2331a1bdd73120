#include "data/read/values/id_column.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "core/same_text.h"
#include "data/guests.h"
#include "data/ids.h"
#include "data/read/limits.h"
#include "data/read/values/numbers.h"

namespace walnut::data {

using tables::StringIndex;

void IdPiece::Clear() {
  fresh_.Truncate(0);
  rows_.clear();
}

void IdPiece::Add(std::span<const std::string_view> ids) {
  rows_.resize(rows_.size() + ids.size());
  const std::span<int32_t> rows = std::span(rows_).last(ids.size());

  // Most logs are grouped by user or by item, and a run of equal ids needs only one lookup. The first few ids show
  // whether there are runs.
  const std::span<const std::string_view> first = ids.first(std::min<size_t>(ids.size(), 8));
  if (std::ranges::adjacent_find(first, SameText) == first.end()) return LookUp(ids, rows);
  runs_.assign(1, ids[0]);
  for (size_t i = 0; i < ids.size(); ++i) {
    if (!SameText(ids[i], runs_.back())) runs_.push_back(ids[i]);
    rows[i] = static_cast<int32_t>(runs_.size() - 1);
  }
  run_rows_.resize(runs_.size());
  LookUp(runs_, run_rows_);
  for (int32_t& row : rows) row = run_rows_[row];
}

std::span<const int32_t> IdPiece::Add(std::span<const int32_t> ids, std::span<const std::string_view> others) {
  run_rows_.resize(others.size());
  LookUp(others, run_rows_);
  rows_.resize(rows_.size() + ids.size());
  std::ranges::transform(ids, std::span(rows_).last(ids.size()).begin(),
                         [&](int32_t id) { return id < 0 ? run_rows_[~id] : id; });
  return run_rows_;
}

void IdPiece::LookUp(std::span<const std::string_view> ids, std::span<int32_t> rows) {
  column_.index.Find(ids, rows);
  for (size_t i = 0; i < ids.size(); ++i) {
    if (rows[i] == StringIndex::kAbsent) rows[i] = ~fresh_.Add(ids[i]);
  }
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
    is_whole[row] = IsWholeNumber(spelled.Key(row)) || spelled.Key(row) == kGuestId;
    has_fraction |= WithoutZeroFraction(spelled.Key(row)).size() != spelled.Key(row).size();
  }
  if (!peers.Any(has_fraction)) return;

  StringIndex respelled;
  // Row 0 maps each id as it is spelled, and row 1 maps it without its fraction.
  Matrix<int32_t> new_rows(2, spelled.size(), StringIndex::kAbsent);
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
