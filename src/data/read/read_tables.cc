// Reads the tables that go with a log: items, lists of ids, and pairs.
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
#include "tables/string_index.h"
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
  std::vector<std::string> notes = std::move(context.summary.notes);
  for (const SkippedRows& rows : context.summary.skipped_rows) {
    notes.push_back(fmt::format("skipped {} ({}), first at {}", rows.count, rows.reason, rows.first));
  }
  return {std::move(cells), std::move(notes)};
}

void RequireColumns(const Layout& layout) {
  if (layout.columns.empty()) throw InvalidArgument("{} is empty", layout.name);
}

// Without a header, a column is named by its position. The exceptions are the title, and the genres in MovieLens's `::`
// files.
std::string AttributeName(const Layout& layout, const ItemColumns& chosen, size_t column, const std::string& key) {
  if (!layout.has_header && column == chosen.title) return "title";
  if (!layout.has_header && layout.delimiter == "::" && layout.columns.size() == 3 && column == 2) return "genres";
  return key;
}

// Leaves one row for each id, in the place of its first and with the cells of its last.
size_t MergeRepeats(Cells& cells) {
  tables::StringIndex ids;
  const size_t rows = cells[0].size();
  for (size_t row = 0; row < rows; ++row) {
    const auto place = static_cast<size_t>(ids.Add(cells[0][row]));
    for (size_t i = 0; place != row && i < cells.size(); ++i) cells[i][place] = std::move(cells[i][row]);
  }
  for (std::vector<std::string>& column : cells) column.resize(ids.size());
  return rows - ids.size();
}

ItemTable ItemsOf(Table& table, const ReadOptions& options) {
  const Layout& layout = table.layout();
  RequireColumns(layout);
  const ItemColumns chosen = ChooseItemColumns(layout, options);
  const std::vector<std::string> keys = ColumnKeys(layout);
  ItemTable items;
  Selection selection = {.columns = {chosen.id}, .scalars = 1};
  for (size_t column = 0; column < layout.columns.size(); ++column) {
    if (column == chosen.id || layout.columns[column].name.empty()) continue;
    if (column == chosen.title) items.title_column = items.columns.size();
    items.columns.push_back(AttributeName(layout, chosen, column, keys[column]));
    selection.columns.push_back(column);
  }
  auto [cells, notes] = ReadCells(table, selection, MissingIds::kSkip, options);
  if (cells[0].empty()) throw InvalidArgument("{} has no items", layout.name);

  items.notes = {
      fmt::format("the item is {}, and {}", Quoted(ColumnKey(layout, chosen.id)),
                  chosen.title ? "its title " + Quoted(ColumnKey(layout, *chosen.title)) : "it has no title")};
  std::ranges::move(notes, std::back_inserter(items.notes));
  if (const size_t repeats = MergeRepeats(cells); repeats > 0) {
    items.notes.push_back(fmt::format("rows that repeat an item, and replace its earlier row: {}", repeats));
  }
  items.ids = std::move(cells[0]);
  items.cells.assign(std::make_move_iterator(cells.begin() + 1), std::make_move_iterator(cells.end()));
  return items;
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

ItemTable ReadItems(const std::filesystem::path& path, const ReadOptions& options) {
  return data::ItemsOf(*data::OpenTable(path, options), options);
}

ItemTable ReadItems(ArrowArrayStream* stream, const ReadOptions& options) {
  return data::ItemsOf(*data::OpenTable(stream), options);
}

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
