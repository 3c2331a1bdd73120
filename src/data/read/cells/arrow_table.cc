// Reads a data frame as a Table, through the Arrow C stream interface.
#include <algorithm>
#include <deque>
#include <utility>

#include "core/errors.h"
#include "core/parallel.h"
#include "data/read/cells/arrow_abi.h"
#include "data/read/cells/arrow_cells.h"
#include "data/read/cells/table.h"

namespace walnut::data {
namespace {

constexpr int64_t kPieceRows = 1 << 14;

// Owns one of Arrow's structs, which may be moved by copying its bytes.
template <typename T>
class Owned {
 public:
  Owned() = default;
  explicit Owned(T& source) : value_(source) { source.release = nullptr; }
  ~Owned() {
    if (is_live()) value_.release(&value_);
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  bool is_live() const { return value_.release != nullptr; }
  T* get() { return &value_; }
  T* operator->() { return &value_; }

 private:
  T value_ = {};
};

struct ArrowPiece {
  std::shared_ptr<Owned<ArrowArray>> batch;
  int64_t begin = 0;
  int64_t size = 0;
};

class ArrowTable final : public Table {
 public:
  explicit ArrowTable(ArrowArrayStream& stream) : stream_(stream) {
    Check(stream_->get_schema(stream_.get(), schema_.get()));
    if (std::string_view(schema_->format) != "+s") {
      throw InvalidArgument("expected a table with named columns, and got a single array");
    }
    std::vector<ArrowCells> cells;
    for (const ArrowSchema* column : std::span(schema_->children, schema_->n_children)) {
      cells.push_back(CellsOf(*column, false));
      layout_.columns.push_back({.name = column->name != nullptr ? column->name : "", .type = cells.back().type});
    }
    auto wanted = static_cast<int64_t>(SampleRows(cells.size()));
    TakeSample(layout_, [&](const Selection& all, RowWriter& writer) {
      for (size_t i = 0; wanted > 0 && Fetch(i + 1); wanted -= pieces_[i++].size) {
        Write({pieces_[i].batch, pieces_[i].begin, std::min(wanted, pieces_[i].size)}, all, cells, writer);
      }
    });
  }

  const Layout& layout() const override { return layout_; }

  void Scan(const Selection& selection, SinkMaker make_sink, ReadContext& context) override {
    const std::vector<ArrowCells> cells = Select(selection, context.summary);
    std::vector<std::unique_ptr<RowSink>> sinks;
    std::vector<Issues> issues(PiecesPerRound());
    Origin origin = {.table = layout_.name, .unit = "row"};
    while (Fetch(issues.size()) || !pieces_.empty()) {
      const size_t count = std::min(issues.size(), pieces_.size());
      while (sinks.size() < count) sinks.push_back(make_sink());
      ParallelFor(static_cast<int64_t>(count), 1, [&](int64_t i, int64_t) {
        RowWriter writer(cells.size(), *sinks[i], issues[i]);
        Write(pieces_[i], selection, cells, writer);
        writer.Flush();
      });
      for (size_t i = 0; i < count; ++i, pieces_.pop_front()) {
        issues[i].Report(origin, context.options.skip_bad_rows, context.summary);
        sinks[i]->Commit(origin);
        origin.lines_before += pieces_.front().size;
        context.stage.Advance(pieces_.front().size);
      }
    }
    ParallelFor(std::ssize(sinks), 1, [&](int64_t i, int64_t) { sinks[i]->End(); });
  }

 private:
  void Check(int status) {
    if (status == 0) return;
    const char* message = stream_->get_last_error != nullptr ? stream_->get_last_error(stream_.get()) : nullptr;
    throw IoError("cannot read {}: {}", layout_.name, message != nullptr ? message : "its producer failed");
  }

  // Fetches batches until `count` pieces are waiting, and returns false if the stream ends first. Batches are requested
  // only here, so the stream's producer always runs on the caller's thread.
  bool Fetch(size_t count) {
    while (pieces_.size() < count && !ended_) {
      const auto batch = std::make_shared<Owned<ArrowArray>>();
      Check(stream_->get_next(stream_.get(), batch->get()));
      ended_ = !batch->is_live();
      if (!ended_ && (*batch)->n_children != schema_->n_children) {
        throw InvalidArgument("a batch of {} has other columns than its schema", layout_.name);
      }
      for (int64_t begin = 0; !ended_ && begin < (*batch)->length; begin += kPieceRows) {
        pieces_.push_back({batch, begin, std::min(kPieceRows, (*batch)->length - begin)});
      }
    }
    return pieces_.size() >= count;
  }

  std::vector<ArrowCells> Select(const Selection& selection, LogSummary& summary) {
    std::vector<ArrowCells> cells;
    for (const size_t column : selection.columns) {
      const ArrowSchema& schema = *schema_->children[column];
      const bool is_attribute = cells.size() >= selection.scalars;
      cells.push_back(CellsOf(schema, is_attribute));
      const std::string name = Quoted(layout_.columns[column].name);
      if (!is_attribute && cells.back().type == CellType::kOther) {
        throw InvalidArgument("column {} of {} has the Arrow type {}. Cast it to strings, numbers or timestamps", name,
                              layout_.name, Quoted(schema.format));
      }
      if (!cells.back().read) AddNote(summary, fmt::format("column {} has a type that cannot be read", name));
    }
    return cells;
  }

  static void Write(const ArrowPiece& piece, const Selection& selection, std::span<const ArrowCells> cells,
                    RowWriter& writer) {
    const ArrowArray& batch = *piece.batch->get();
    for (int64_t row = 0; row < piece.size; ++row) {
      const std::span<std::string_view> texts = writer.Add(row + 1);
      for (size_t i = 0; i < texts.size(); ++i) {
        texts[i] = cells[i].Text(*batch.children[selection.columns[i]], batch.offset + piece.begin + row, writer);
      }
    }
  }

  Owned<ArrowArrayStream> stream_;
  Owned<ArrowSchema> schema_;
  Layout layout_ = {.name = "the frame", .format = "a data frame"};
  std::deque<ArrowPiece> pieces_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<Table> OpenTable(ArrowArrayStream* stream) {
  if (stream == nullptr || stream->release == nullptr) throw InvalidArgument("the Arrow stream has been read already");
  return std::make_unique<ArrowTable>(*stream);
}

}  // namespace walnut::data
