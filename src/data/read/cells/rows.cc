#include "data/read/cells/rows.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/errors.h"
#include "data/finish_log.h"
#include "data/read/cells/typed_rows.h"

namespace walnut::data {
namespace {

constexpr size_t kCellsPerBatch = 768;  // Small enough that a batch stays in the L1 cache.

}  // namespace

std::string Origin::Place(int64_t line) const { return fmt::format("{}, {} {}", table, unit, lines_before + line); }

void Issues::Skip(int64_t line, std::string_view reason) {
  auto count = std::ranges::find(counts_, reason, &Count::reason);
  if (count == counts_.end()) count = counts_.insert(count, {.reason = reason, .rows = 0, .first_line = line});
  ++count->rows;
  count->first_line = std::min(count->first_line, line);
}

void Issues::Malformed(int64_t line, std::string_view reason, FunctionRef<std::string()> describe) {
  Skip(line, reason);
  ++malformed_rows_;
  if (!malformed_ || line < malformed_->line) malformed_ = Failure{line, InvalidArgument("{}", describe())};
}

void Issues::Refuse(int64_t line, const Error& error) {
  if (!refused_ || line < refused_->line) refused_ = Failure{line, error};
}

void Issues::Note(std::string_view note) {
  if (std::ranges::find(notes_, note) == notes_.end()) notes_.push_back(note);
}

void Issues::Report(const Origin& origin, bool skip_bad_rows, LogSummary& summary) const {
  if (malformed_ && !skip_bad_rows && (!refused_ || malformed_->line < refused_->line)) {
    const int64_t rows = origin.lines_before + rows_;
    const bool are_few = rows_ > 0 ? malformed_rows_ <= std::max<int64_t>(1, rows / 10) : malformed_rows_ <= rows / 10;
    throw InvalidArgument("{}: {}{}", origin.Place(malformed_->line), malformed_->error.what(),
                          are_few               ? ", or leave such rows out with --skip-bad-rows"
                          : malformed_rows_ > 1 ? ". Many other rows are bad too, so check the file's layout"
                                                : "");
  }
  if (refused_) {
    throw Error(refused_->error.code(), fmt::format("{}: {}", origin.Place(refused_->line), refused_->error.what()));
  }
  for (const Count& count : counts_) CountSkipped(summary, count.reason, count.rows, origin.Place(count.first_line));
  for (const std::string_view note : notes_) AddNote(summary, std::string(note));
}

void AddNote(LogSummary& summary, std::string note) {
  if (std::ranges::find(summary.notes, note) == summary.notes.end()) summary.notes.push_back(std::move(note));
}

std::vector<std::string> NotesAndSkips(LogSummary summary) {
  for (const SkippedRows& rows : summary.skipped_rows) {
    summary.notes.push_back(fmt::format("skipped {} ({}), first at {}", rows.count, rows.reason, rows.first));
  }
  return std::move(summary.notes);
}

RowWriter::RowWriter(size_t width, RowSink& sink, Issues& issues)
    : width_(width),
      sink_(sink),
      issues_(issues),
      lines_(kCellsPerBatch / std::max<size_t>(width, 1) + 1),
      cells_(lines_.size() * width) {
  issues_ = {};
  sink_.Begin();
}

std::span<std::string_view> RowWriter::AddBatch(int64_t first_line, int64_t count) {
  if (size_ == lines_.size()) Flush();
  const size_t first = std::exchange(size_, size_ + count);
  std::iota(lines_.data() + first, lines_.data() + size_, first_line);
  return std::span(cells_).subspan(first * width_, count * width_);
}

bool RowWriter::Offer(TypedRows& rows) {
  if (!sink_.TakeTyped(rows)) return false;
  issues_.CountRows(rows.size());
  return true;
}

std::string_view RowWriter::Keep(std::string_view text) {
  if (text.empty()) return {};
  char* copy = Room(text.size());
  return {copy, text.copy(copy, text.size())};
}

void RowWriter::Flush() {
  issues_.CountRows(size_);
  sink_.Take({.cells = cells_, .lines = std::span(lines_).first(size_), .width = width_}, issues_);
  size_ = 0;
  kept_.release();
}

}  // namespace walnut::data
