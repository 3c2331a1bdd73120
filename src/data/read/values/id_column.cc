#include "data/read/values/id_column.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/errors.h"
#include "core/same_text.h"
#include "data/guests.h"
#include "data/ids.h"
#include "data/read/limits.h"
#include "data/read/values/numbers.h"

namespace walnut::data {

using tables::StringIndex;

namespace {

// Returns a test for another text of the same size, which is from one to two Words, of whether it equals `text`.
template <typename Word>
auto SameEnds(std::string_view text) {
  const auto word_at = [](const char* bytes) {
    Word word = 0;
    std::memcpy(&word, bytes, sizeof(word));
    return word;
  };
  const size_t last = text.size() - sizeof(Word);
  return [word_at, last, front = word_at(text.data()), back = word_at(text.data() + last)](const char* other) {
    return word_at(other + last) == back && word_at(other) == front;
  };
}

// Writes the id of each run of equal ids to `runs`, and the run of each id to `run_of`. Returns the number of runs.
// The test for equality is chosen once for each run, which keeps the inner loop short.
size_t FindRuns(std::span<const std::string_view> ids, std::string_view* runs, int32_t* run_of) {
  int32_t run = 0;
  for (size_t i = 0; i < ids.size(); ++run) {
    const std::string_view first = runs[run] = ids[i];
    const auto extend = [&](auto is_same) {
      do {
        run_of[i++] = run;
      } while (i < ids.size() && ids[i].size() == first.size() && is_same(ids[i].data()));
    };
    if (first.size() < 4 || first.size() > 16) {
      extend([first](const char* id) { return std::string_view(id, first.size()) == first; });
    } else if (first.size() <= 8) {
      extend(SameEnds<uint32_t>(first));
    } else {
      extend(SameEnds<uint64_t>(first));
    }
  }
  return run;
}

}  // namespace

void IdPiece::Clear() {
  fresh_.Truncate(0);
  rows_.clear();
  lookups_ = 0;
  skips_cache_ = column_.cache.empty();
}

void IdPiece::Add(std::span<const std::string_view> ids) {
  rows_.resize(rows_.size() + ids.size());
  const std::span<int32_t> rows = std::span(rows_).last(ids.size());

  // Most logs are grouped by user or by item, and a run of equal ids needs only one lookup. The first few ids show
  // whether there are runs.
  const std::span<const std::string_view> first = ids.first(std::min<size_t>(ids.size(), 8));
  if (std::ranges::adjacent_find(first, SameText) == first.end()) return LookUp(ids, rows);
  if (runs_.size() < ids.size()) runs_.resize(ids.size());
  const std::span<const std::string_view> runs(runs_.data(), FindRuns(ids, runs_.data(), rows.data()));
  run_rows_.resize(runs.size());
  LookUp(runs, run_rows_);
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
  lookups_ += ids.size();
  if (skips_cache_) return LookUpInIndex(ids, rows);
  missed_.resize(ids.size());
  const size_t misses = column_.cache.Find(ids, rows, missed_);
  skips_cache_ = 2 * misses > ids.size();
  missed_ids_.resize(misses);
  missed_rows_.resize(misses);
  for (size_t i = 0; i < misses; ++i) missed_ids_[i] = ids[missed_[i]];
  LookUpInIndex(missed_ids_, missed_rows_);
  for (size_t i = 0; i < misses; ++i) rows[missed_[i]] = missed_rows_[i];
}

void IdPiece::LookUpInIndex(std::span<const std::string_view> ids, std::span<int32_t> rows) {
  column_.index.Find(ids, rows);
  for (size_t i = 0; i < ids.size(); ++i) {
    if (rows[i] == StringIndex::kAbsent) rows[i] = ~fresh_.Add(ids[i]);
  }
}

void IdPiece::Commit() {
  fresh_rows_ = column_.index.Merge(fresh_);
  if (4 * lookups_ > rows_.size()) column_.cache.CatchUp(column_.index);
  column_.rows.resize(column_.rows.size() + rows_.size());
}

void IdPiece::Store(size_t place) const {
  int32_t* const out = column_.rows.data() + place;
  if (fresh_.empty()) {
    std::copy_n(rows_.data(), rows_.size(), out);
  } else {
    std::ranges::transform(rows_, out,
                           [fresh = fresh_rows_.data()](int32_t row) { return row < 0 ? fresh[~row] : row; });
  }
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
