// The interfaces that carry rows from a parser to whatever is being built. A table is cut into pieces, which are parsed
// in parallel and then committed in order. A piece's position in the file is unknown until it is committed, so each
// piece numbers its lines from 1.
#pragma once

#include <array>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "walnut/error.h"
#include "walnut/log.h"

namespace walnut::data {

// The position of a piece in its input.
struct Origin {
  std::string_view table;
  std::string_view unit;  // "line", "record" or "row".
  int64_t lines_before = 0;
  double share_read = 0;  // The fraction of all input read by the end of this piece. Zero if unknown.

  // Describes one of the piece's lines for a message, as in "log.csv, line 7".
  std::string Place(int64_t line) const;
};

// Collects the skipped rows and the errors of one piece. Nothing is thrown until the piece is committed, so the error
// reported is always that of the file's first bad row.
class Issues {
 public:
  // Counts a skipped row. Here and below, `reason` is not copied, so it must be a string literal.
  void Skip(int64_t line, std::string_view reason);

  // Records a row that is an error, or is skipped under --skip-bad-rows. `describe` says what is wrong and how to fix
  // it.
  void Malformed(int64_t line, std::string_view reason, FunctionRef<std::string()> describe);

  // Records an error that --skip-bad-rows does not suppress.
  void Refuse(int64_t line, const Error& error);

  // Records a note for the summary. It must be a string literal.
  void Note(std::string_view note);

  // Counts rows that reach a sink, so that an error can tell a few bad rows from a file of another layout.
  void CountRows(size_t rows) { rows_ += static_cast<int64_t>(rows); }

  // Throws the first error, if there is one. Otherwise adds the counts and the notes to the summary.
  void Report(const Origin& origin, bool skip_bad_rows, LogSummary& summary) const;

 private:
  struct Count {
    std::string_view reason;
    int64_t rows;
    int64_t first_line;
  };
  struct Failure {
    int64_t line;
    Error error;
  };

  int64_t rows_ = 0;
  int64_t malformed_rows_ = 0;
  std::vector<Count> counts_;
  std::optional<Failure> malformed_;
  std::optional<Failure> refused_;
  std::vector<std::string_view> notes_;
};

// Adds a note, unless it is there already.
void AddNote(LogSummary& summary, std::string note);

// Returns the notes, followed by one for each reason for which rows were skipped.
std::vector<std::string> NotesAndSkips(LogSummary summary);

// A batch of a few hundred rows, with the selected cells of each as UTF-8. An absent cell is empty.
struct RowBatch {
  std::span<const std::string_view> cells;
  std::span<const int64_t> lines;
  size_t width = 0;

  size_t size() const { return lines.size(); }
  std::span<const std::string_view> operator[](size_t row) const { return cells.subspan(row * width, width); }
};

class TypedRows;

// Receives the rows of one piece after another. Several sinks run in parallel, but their Commit calls run one at a
// time, in the order of the pieces.
class RowSink {
 public:
  virtual ~RowSink() = default;

  // Starts a piece, and forgets any rows that were not committed.
  virtual void Begin() = 0;
  virtual void Take(const RowBatch& rows, Issues& issues) = 0;
  virtual void Commit(const Origin& origin) = 0;

  // Offers a batch whose numbers have not been spelt as text. A sink takes all of it, or else returns false and is then
  // given the same rows through Take.
  virtual bool TakeTyped(TypedRows& /*rows*/) { return false; }

  // Called after the last commit. A commit may therefore just reserve room, and leave the copying to End or to the next
  // Begin, which run in parallel.
  virtual void End() {}
};

// Gathers the rows of one piece into batches for a sink.
class RowWriter {
 public:
  RowWriter(size_t width, RowSink& sink, Issues& issues);

  // Adds a row and returns its cells, all of which the caller must set. Their text must stay valid until Flush.
  std::span<std::string_view> Add(int64_t line) {
    if (size_ == lines_.size()) Flush();
    lines_[size_] = line;
    return std::span(cells_).subspan(size_++ * width_, width_);
  }

  // Adds `count` rows on consecutive lines, for a source that fills them column by column. There must be room() for
  // them, which after Flush is capacity().
  std::span<std::string_view> AddBatch(int64_t first_line, int64_t count);
  size_t room() const { return lines_.size() - (size_ == lines_.size() ? 0 : size_); }
  int64_t capacity() const { return std::ssize(lines_); }

  // Offers the sink a typed batch, and returns whether it took it.
  bool Offer(TypedRows& rows);

  // Removes the row that was added last.
  void Drop() { --size_; }

  // Returns a copy of the text that stays valid until the last row added is flushed.
  std::string_view Keep(std::string_view text);

  // Returns memory for a cell's text that lasts as long as such a copy.
  char* Room(size_t bytes) { return static_cast<char*>(kept_.allocate(bytes, 1)); }

  void Flush();

  Issues& issues() { return issues_; }

 private:
  size_t width_;
  RowSink& sink_;
  Issues& issues_;
  std::vector<int64_t> lines_;
  std::vector<std::string_view> cells_;
  size_t size_ = 0;
  std::array<char, 1 << 14> first_block_;
  std::pmr::monotonic_buffer_resource kept_{first_block_.data(), first_block_.size()};
};

}  // namespace walnut::data
