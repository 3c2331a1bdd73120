// A quoted field may hold line ends, so the start of a row is certain only after reading everything before it. The text
// is therefore cut where rows probably start, and the pieces are parsed in parallel. If a piece turns out to end inside
// a row, its remainder is put in front of the next piece, which is parsed again.
#include "data/read/cells/text_table.h"

#include <algorithm>
#include <exception>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "core/errors.h"
#include "core/parallel.h"
#include "data/read/limits.h"

namespace walnut::data {
namespace {

struct TextPiece {
  Buffer<char> bytes;
  bool is_last = false;
  int64_t position = 0;  // The position of the piece's end in the file.

  std::string_view text() const { return {bytes.data(), bytes.size()}; }
};

// The pieces that are parsed in parallel, and the error, if any, that stopped the reading after them.
struct Round {
  std::vector<TextPiece> pieces = std::vector<TextPiece>(PiecesPerRound());
  size_t size = 0;
  bool meets_long_row = false;
  std::exception_ptr failure;
};

// The output of parsing one piece of a round.
struct Slot {
  std::unique_ptr<RowSink> sink;
  Issues issues;
  Extent parsed;
};

class DiscardingSink final : public RowSink {
 public:
  void Begin() override {}
  void Take(const RowBatch&, Issues&) override {}
  void Commit(const Origin&) override {}
};

class TextTable final : public Table {
 public:
  TextTable(std::unique_ptr<io::Input> input, TextForm form, const Part& part)
      : input_(std::move(input)),
        form_(std::move(form)),
        own_(part.seek ? Part() : part),
        ends_file_(!part.seek || part.seek->ends_file),
        ended_(part.empty()),
        origin_{.table = form_.layout.name,
                .unit = form_.syntax->unit(),
                .lines_before = form_.preamble.lines + (part.seek ? part.seek->lines_before : 0)} {}

  // These two are valid after Scan.
  int64_t lines() const { return origin_.lines_before - form_.preamble.lines; }
  bool ends_with_row() const { return unfinished_.empty(); }

  const Layout& layout() const override { return form_.layout; }

  void Scan(const Selection& selection, SinkMaker make_sink, ReadContext& context) override {
    Round round;
    Round next;
    std::vector<Slot> slots;
    // The first round is short, because no thread can parse while it is read, and all the ids in it are new.
    for (Read(round, std::min<size_t>(ThreadCount(), round.pieces.size()));
         round.size > 0 || round.meets_long_row || round.failure; std::swap(round, next)) {
      while (slots.size() < round.size) slots.push_back({.sink = make_sink()});
      ParallelFor(static_cast<int64_t>(round.size) + 1, 1, [&](int64_t task, int64_t) {
        task == 0 ? Read(next, next.pieces.size()) : Parse(round.pieces[task - 1], selection, slots[task - 1]);
      });
      for (size_t i = 0; i < round.size; ++i) Commit(round.pieces[i], selection, slots[i], context);
      if (round.failure) std::rethrow_exception(round.failure);
      if (round.meets_long_row) throw LongRowAhead();
    }
    ParallelFor(std::ssize(slots), 1, [&](int64_t i, int64_t) { slots[i].sink->End(); });
  }

 private:
  void Read(Round& round, size_t most_pieces) {
    round.size = 0;
    try {
      for (size_t bytes = 0; !ended_ && bytes < most_pieces * kPieceBytes && round.size < most_pieces;) {
        TextPiece& piece = round.pieces[round.size];
        if (!Read(piece)) {
          round.meets_long_row = ended_ = true;
          return;
        }
        if (piece.position > own_.end) {
          ended_ = true;
          return;
        }
        bytes += piece.bytes.size();
        ++round.size;
      }
    } catch (const Error&) {  // The error is held back, since the rows before it may hold an earlier one.
      round.failure = std::current_exception();
      ended_ = true;
    }
  }

  // Returns false if the next row is over the limit.
  bool Read(TextPiece& piece) {
    piece.bytes.assign(uncut_.begin(), uncut_.end());
    size_t cut = 0;
    while (cut == 0 && !ended_) {
      const size_t size = piece.bytes.size();
      if (size > kMaxRowBytes) return false;
      const size_t wanted = std::min(std::max(kPieceBytes, 2 * size), kMaxRowBytes + 2);
      piece.bytes.resize(wanted);
      piece.bytes.resize(size + input_->Read(std::span(piece.bytes).subspan(size)));
      ended_ = piece.bytes.size() < wanted;
      cut = ended_ ? piece.bytes.size() : form_.syntax->Cut(piece.text());
    }
    uncut_ = piece.text().substr(cut);
    piece.bytes.resize(cut);
    piece.is_last = ended_ && ends_file_;
    piece.position = input_->position();
    return true;
  }

  // Whether the piece is in this table's part. Earlier pieces are parsed only to find where their rows end.
  bool IsOwn(const TextPiece& piece) const { return own_.begin == 0 || piece.position > own_.begin; }

  void Parse(const TextPiece& piece, const Selection& selection, Slot& slot) const {
    DiscardingSink nowhere;
    RowWriter writer(selection.columns.size(), IsOwn(piece) ? *slot.sink : nowhere, slot.issues);
    slot.parsed = form_.syntax->Parse(piece.text(), piece.is_last, selection, writer);
  }

  void Commit(TextPiece& piece, const Selection& selection, Slot& slot, ReadContext& context) {
    if (!unfinished_.empty()) {
      piece.bytes.insert(piece.bytes.begin(), unfinished_.begin(), unfinished_.end());
      Parse(piece, selection, slot);
    }
    const int64_t advance = piece.position - std::exchange(position_, piece.position);
    if (IsOwn(piece)) Deliver(slot, advance, context);
    origin_.lines_before += slot.parsed.lines;
    unfinished_ = piece.text().substr(slot.parsed.bytes);
    if (unfinished_.size() > kMaxRowBytes) throw LongRowAhead();
    if (piece.bytes.capacity() > 4 * kPieceBytes) piece.bytes = Buffer<char>();
  }

  void Deliver(Slot& slot, int64_t advance, ReadContext& context) {
    context.bytes_read += advance;
    if (context.total_bytes > 0) {
      origin_.share_read = static_cast<double>(context.bytes_read) / static_cast<double>(context.total_bytes);
    }
    slot.issues.Report(origin_, context.options.skip_bad_rows, context.summary);
    slot.sink->Commit(origin_);
    context.stage.Advance(advance);
  }

  Error LongRowAhead() const {
    return ResourceExhausted("{}: the row is longer than the limit of {} MiB. Check the file's line ends and quotes",
                             origin_.Place(1), kMaxRowBytes >> 20);
  }

  std::unique_ptr<io::Input> input_;
  TextForm form_;
  Part own_;  // This table's part, in positions of the input.
  bool ends_file_;

  // The state of reading, which runs one round ahead of committing.
  std::string uncut_;
  bool ended_;

  // The state of committing.
  Origin origin_;
  std::string unfinished_;
  int64_t position_ = 0;
};

}  // namespace

std::unique_ptr<Table> MakeTextTable(std::unique_ptr<io::Input> input, TextForm form, const Part& part) {
  return std::make_unique<TextTable>(std::move(input), std::move(form), part);
}

std::optional<int64_t> CountLines(std::unique_ptr<io::Input> input, TextForm form) {
  TextTable table(std::move(input), std::move(form), {.seek = Part::Seek{.ends_file = false}});
  const ReadOptions lenient = {.skip_bad_rows = true};
  ReadContext context(lenient, 0);
  try {
    table.Scan({.columns = {0}, .scalars = 0}, [] { return std::make_unique<DiscardingSink>(); }, context);
  } catch (const Error& error) {  // Unless a wrong start caused it, the error recurs when the file is really read.
    if (error.code() == ErrorCode::kCancelled) throw;
    return std::nullopt;
  }
  return table.ends_with_row() ? std::optional(table.lines()) : std::nullopt;
}

}  // namespace walnut::data
