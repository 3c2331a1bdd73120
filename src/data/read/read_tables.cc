// Reads lists of ids, and pairs.
#include <algorithm>
#include <iterator>
#include <utility>

#include "core/errors.h"
#include "data/ids.h"
#include "data/read/cells/table.h"
#include "data/read/columns/column_names.h"
#include "data/read/columns/columns.h"
#include "data/read/columns/frame_shapes.h"
#include "data/read/pairs.h"
#include "data/read/text/text.h"
#include "data/read/typed_sources.h"
#include "data/read/values/id_column.h"
#include "walnut/log.h"

namespace walnut::data {
namespace {

using Cells = std::vector<std::vector<std::string>>;  // [column][row]

enum class MissingIds { kSkip, kKeepEmpty };

// Keeps the selected cells as they are. The first `id_count` of them are ids.
class CellSink final : public RowSink {
 public:
  CellSink(Cells& table, size_t id_count, MissingIds missing) : table_(table), id_count_(id_count), missing_(missing) {}

  void Begin() override { piece_.assign(table_.size(), {}); }

  void Take(const RowBatch& rows, Issues& issues) override {
    for (size_t row = 0; row < rows.size(); ++row) {
      const std::span<const std::string_view> cells = rows[row];
      if (missing_ == MissingIds::kSkip && IsMissing(cells[0])) {
        issues.Skip(rows.lines[row], "no item");
        continue;
      }
      for (size_t i = 0; i < cells.size(); ++i) {
        const bool is_kept =
            i >= id_count_ || (!IsMissing(cells[i]) && CheckIdLength(cells[i], rows.lines[row], issues));
        piece_[i].emplace_back(is_kept ? cells[i] : std::string_view());
      }
    }
  }

  void Commit(const Origin&) override {
    for (size_t i = 0; i < table_.size(); ++i) std::ranges::move(piece_[i], std::back_inserter(table_[i]));
  }

 private:
  Cells& table_;
  size_t id_count_;
  MissingIds missing_;
  Cells piece_;
};

struct Contents {
  Cells cells;
  std::vector<std::string> notes;
};

Contents ReadCells(Table& table, const Selection& selection, MissingIds missing, const ReadOptions& options) {
  Cells cells(selection.columns.size());
  ReadContext context(options, 0);
  context.summary.notes = table.layout().notes;
  table.Scan(selection, [&] { return std::make_unique<CellSink>(cells, selection.scalars, missing); }, context);
  for (std::vector<std::string>& ids : std::span(cells).first(selection.scalars)) {
    if (!std::ranges::all_of(ids, [](const std::string& id) { return id.empty() || IsWholeNumber(id); })) continue;
    for (std::string& id : ids) id.resize(WithoutZeroFraction(id).size());
  }
  return {std::move(cells), NotesAndSkips(std::move(context.summary))};
}

void RequireColumns(const Layout& layout) {
  if (layout.columns.empty()) throw InvalidArgument("{} is empty", layout.name);
}

bool NamesBothIds(const Layout& layout) {
  const auto names = [&](Role role) {
    return std::ranges::any_of(layout.columns, [&](const Column& one) { return FitName(one.name, role).has_value(); });
  };
  return layout.has_header && names(Role::kUser) && names(Role::kItem);
}

// Uses all of the training log's columns that `options` leave open, or none of them. A column that was given by
// position yields to a header that names one clearly.
ReadOptions WithTrainedColumns(const Layout& layout, const ReadOptions& options, const ReadOptions& trained) {
  ReadOptions merged = options;
  for (const auto column : {&ReadOptions::user_column, &ReadOptions::item_column}) {
    const std::string& key = trained.*column;
    if (key.empty() || !(options.*column).empty()) continue;
    if (!FindColumn(layout, key) || (std::ranges::all_of(key, IsDigit) && NamesBothIds(layout))) return options;
    merged.*column = key;
  }
  return FindColumn(layout, merged.user_column) == FindColumn(layout, merged.item_column) ? options : merged;
}

IdPairs PairsOf(Table& table, const ReadOptions& options, const ReadOptions& trained) {
  RequireColumns(table.layout());
  RequireShapeOfLog(table.layout(), WithTrainedColumns(table.layout(), options, trained));
  const LogColumns chosen = ChoosePairColumns(table.layout(), WithTrainedColumns(table.layout(), options, trained));
  auto [cells, notes] =
      ReadCells(table, {.columns = {chosen.user, chosen.item}, .scalars = 2}, MissingIds::kKeepEmpty, options);
  notes.insert(notes.begin(), chosen.notes.begin(), chosen.notes.end());
  return {.users = std::move(cells[0]), .items = std::move(cells[1]), .notes = std::move(notes)};
}

}  // namespace

IdPairs ReadPairsLike(const std::filesystem::path& path, const ReadOptions& options, const ReadOptions& trained) {
  RequireDatabaseForQuery({&path, 1}, options);
  return PairsOf(*OpenTable(path, options), options, trained);
}

IdPairs ReadPairsLike(ArrowArrayStream* stream, const ReadOptions& options, const ReadOptions& trained) {
  return PairsOf(*OpenTable(stream), options, trained);
}

}  // namespace walnut::data

namespace walnut {

std::vector<std::string> ReadIds(const std::filesystem::path& path, const ReadOptions& options) {
  const std::unique_ptr<data::Table> table = data::OpenTable(path, options, data::Expect::kList);
  if (table->layout().columns.empty()) return {};
  const data::Selection selection = {.columns = {data::ChooseItemColumns(table->layout(), options).id}, .scalars = 1};
  return std::move(data::ReadCells(*table, selection, data::MissingIds::kSkip, options).cells[0]);
}

IdPairs ReadPairs(const std::filesystem::path& path, const ReadOptions& options) {
  return data::ReadPairsLike(path, options, {});
}

IdPairs ReadPairs(ArrowArrayStream* stream, const ReadOptions& options) {
  return data::ReadPairsLike(stream, options, {});
}

}  // namespace walnut
