#include "data/read/cells/arrow_table.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "core/errors.h"
#include "core/parallel.h"
#include "data/read/cells/arrow_cells.h"
#include "data/read/cells/arrow_fields.h"
#include "data/read/cells/arrow_rows.h"

namespace walnut::data {
namespace {

constexpr int64_t kPieceRows = 1 << 14;
constexpr std::string_view kFrameName = "the frame";

// Owns one of Arrow's structs, which may be moved by copying its bytes.
template <typename T>
class Owned {
 public:
  Owned() = default;
  explicit Owned(T& source) : value_(source) { source.release = nullptr; }
  ~Owned() { Release(); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  void Release() {
    if (is_live()) value_.release(&value_);
    value_ = {};
  }

  bool is_live() const { return value_.release != nullptr; }
  T* get() { return &value_; }
  T* operator->() { return &value_; }

 private:
  T value_ = {};
};

class StreamBatches final : public ArrowBatches {
 public:
  explicit StreamBatches(ArrowArrayStream& stream) : stream_(stream) {}

  void GetSchema(ArrowSchema* out) override { Check(stream_->get_schema(stream_.get(), out)); }
  void GetNext(ArrowArray* out) override { Check(stream_->get_next(stream_.get(), out)); }

 private:
  void Check(int status) {
    if (status == 0) return;
    const char* message = stream_->get_last_error != nullptr ? stream_->get_last_error(stream_.get()) : nullptr;
    throw IoError("cannot read {}: {}", kFrameName, message != nullptr ? message : "its producer failed");
  }

  Owned<ArrowArrayStream> stream_;
};

class ArrowTable final : public Table {
 public:
  ArrowTable(std::unique_ptr<ArrowBatches> batches, Layout layout)
      : batches_(std::move(batches)), layout_(std::move(layout)) {
    batches_->GetSchema(schema_.get());
    if (std::string_view(schema_->format) != "+s") {
      throw InvalidArgument("expected a table with named columns, and got a single array");
    }
    fields_ = FieldsOf(*schema_.get());
    std::vector<ArrowColumn> all;
    for (const ArrowField& field : fields_) {
      all.push_back({.field = &field, .cells = CellsOf(*field.schema, CellUse::kScalar)});
      layout_.columns.push_back({.name = field.name, .type = all.back().cells.type, .keys = KeysOfList(*field.schema)});
    }
    auto wanted = static_cast<int64_t>(SampleRows(all.size()));
    TakeSample(layout_, [&](const Selection&, RowWriter& writer) {
      for (size_t i = 0; wanted > 0 && Fetch(i + 1); wanted -= pieces_[i++].size) {
        WritePiece({pieces_[i].batch, pieces_[i].begin, std::min(wanted, pieces_[i].size)}, all, layout_.name, writer);
      }
    });
    layout_.is_whole = wanted > 0;
  }

  const Layout& layout() const override { return layout_; }

  void Scan(const Selection& selection, SinkMaker make_sink, ReadContext& context) override {
    DropUnusedColumns(selection);
    const std::vector<ArrowColumn> columns = Select(selection, context.summary);
    KeyMemos memos;
    std::vector<std::unique_ptr<RowSink>> sinks;
    std::vector<Issues> issues(PiecesPerRound());
    Origin origin = {.table = layout_.name, .unit = "row"};
    while (Fetch(issues.size()) || !pieces_.empty()) {
      const size_t count = std::min(issues.size(), pieces_.size());
      while (sinks.size() < count) sinks.push_back(make_sink());
      for (size_t i = 0; i < count; ++i) memos.GiveTo(pieces_[i], columns);
      ParallelFor(static_cast<int64_t>(count), 1, [&](int64_t i, int64_t) {
        RowWriter writer(columns.size(), *sinks[i], issues[i]);
        WritePiece(pieces_[i], columns, layout_.name, writer);
      });
      for (size_t i = 0; i < count; ++i, pieces_.pop_front()) {
        issues[i].Report(origin, context.options.skip_bad_rows, context.summary);
        origin.share_read = Advance(pieces_.front().size, context);
        sinks[i]->Commit(origin);
        origin.lines_before += pieces_.front().size;
      }
    }
    ParallelFor(std::ssize(sinks), 1, [&](int64_t i, int64_t) { sinks[i]->End(); });
  }

 private:
  // Fetches batches until `count` pieces are waiting, and returns false if the stream ends first. Batches are requested
  // only here, so the stream's producer always runs on the caller's thread.
  bool Fetch(size_t count) {
    while (pieces_.size() < count && !ended_) {
      const auto batch = std::make_shared<Owned<ArrowArray>>();
      batches_->GetNext(batch->get());
      ended_ = !batch->is_live();
      if (!ended_ && (*batch)->n_children != schema_->n_children) {
        throw InvalidArgument("a batch of {} has other columns than its schema", layout_.name);
      }
      for (int64_t begin = 0; !ended_ && begin < (*batch)->length; begin += kPieceRows) {
        pieces_.push_back({{batch, batch->get()}, begin, std::min(kPieceRows, (*batch)->length - begin)});
      }
    }
    return pieces_.size() >= count;
  }

  // Afterwards, only the selected fields are sure to be valid.
  void DropUnusedColumns(const Selection& selection) {
    std::set<int64_t> used;
    for (const size_t column : selection.columns) used.insert(fields_[column].path[0]);
    if (!batches_->RestartWith(std::vector(used.begin(), used.end()))) return;
    pieces_.clear();
    ended_ = false;
    schema_.Release();
    batches_->GetSchema(schema_.get());
    const std::vector<ArrowField> kept = FieldsOf(*schema_.get());
    size_t next = 0;
    for (ArrowField& field : fields_) {
      if (used.contains(field.path[0])) field = kept.at(next++);
    }
  }

  std::vector<ArrowColumn> Select(const Selection& selection, LogSummary& summary) {
    constexpr size_t kMostIds = 2;  // Every selection starts with its ids: a user and an item, or an item alone.
    std::vector<ArrowColumn> columns;
    for (const size_t column : selection.columns) {
      const ArrowSchema& schema = *fields_[column].schema;
      const CellUse scalar_use = columns.size() < kMostIds ? CellUse::kId : CellUse::kScalar;
      const CellUse use = columns.size() < selection.scalars ? scalar_use : CellUse::kAttribute;
      columns.push_back({.field = &fields_[column], .cells = CellsOf(schema, use), .has_ids = use == CellUse::kId});
      const ArrowCells& cells = columns.back().cells;
      const std::string name = Quoted(layout_.columns[column].name);
      if (use != CellUse::kAttribute && cells.type == CellType::kOther) {
        throw InvalidArgument("column {} of {} has the Arrow type {}. Cast it to strings, numbers or timestamps", name,
                              layout_.name, Quoted(schema.format));
      }
      if (!cells.is_readable) AddNote(summary, fmt::format("column {} has a type that cannot be read", name));
    }
    return columns;
  }

  // Reports progress, and returns the share of all input that has been read, or zero if that is unknown.
  double Advance(int64_t rows, ReadContext& context) const {
    const auto bytes = static_cast<int64_t>(static_cast<double>(rows) * batches_->bytes_per_row());
    context.bytes_read += bytes;
    context.stage.Advance(context.total_bytes > 0 ? bytes : rows);
    if (context.total_bytes == 0 || bytes == 0) return 0;
    return static_cast<double>(context.bytes_read) / static_cast<double>(context.total_bytes);
  }

  std::unique_ptr<ArrowBatches> batches_;
  Owned<ArrowSchema> schema_;
  Layout layout_;
  std::vector<ArrowField> fields_;  // One for each of the layout's columns.
  std::deque<ArrowPiece> pieces_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<Table> MakeArrowTable(std::unique_ptr<ArrowBatches> batches, Layout layout) {
  return std::make_unique<ArrowTable>(std::move(batches), std::move(layout));
}

std::unique_ptr<Table> OpenTable(ArrowArrayStream* stream) {
  if (stream == nullptr || stream->release == nullptr) throw InvalidArgument("the Arrow stream has been read already");
  return MakeArrowTable(std::make_unique<StreamBatches>(*stream),
                        {.name = std::string(kFrameName), .format = "a data frame"});
}

}  // namespace walnut::data
