// Implements ReadItems, for an item file, a log, or a folder of either, and ReadUsers.
#include "data/read/read_items.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/errors.h"
#include "data/read/cells/table.h"
#include "data/read/columns/columns.h"
#include "data/read/item_collector.h"
#include "data/read/text/text.h"
#include "data/read/values/id_column.h"
#include "walnut/log.h"

namespace walnut::data {
namespace {

// Where one selected column goes.
struct Destination {
  size_t column = 0;
  bool has_spaced_list = false;
};

// Takes rows that have an id, a cell for each destination, and perhaps a last cell of late keys.
class ItemSink final : public RowSink {
 public:
  ItemSink(ItemCollector& items, std::span<const Destination> destinations)
      : items_(items), destinations_(destinations) {}

  void Begin() override { cells_.clear(); }

  void Take(const RowBatch& rows, Issues& issues) override {
    width_ = rows.width;
    for (size_t row = 0; row < rows.size(); ++row) {
      if (IsMissing(rows[row][0])) {
        issues.Skip(rows.lines[row], "no item");
      } else if (CheckIdLength(rows[row][0], rows.lines[row], issues)) {
        cells_.insert(cells_.end(), rows[row].begin(), rows[row].end());
      }
    }
  }

  void Commit(const Origin&) override {
    for (size_t first = 0; first < cells_.size(); first += width_) {
      const size_t row = items_.AddRow(cells_[first]);
      for (size_t i = 0; i < destinations_.size(); ++i) {
        std::string& cell = cells_[first + 1 + i];
        if (destinations_[i].has_spaced_list) std::ranges::replace(cell, ' ', '|');
        items_.Set(row, destinations_[i].column, cell);
      }
      if (width_ == 1 + destinations_.size()) continue;
      ForEachLateKey(cells_[first + width_ - 1],
                     [&](std::string_view name, std::string_view text) { items_.SetLate(row, name, text); });
    }
  }

 private:
  ItemCollector& items_;
  std::span<const Destination> destinations_;
  std::vector<std::string> cells_;  // Row after row.
  size_t width_ = 1;
};

// Without a header, a column is named by its position. The exceptions are the title, and the genres in MovieLens's `::`
// files.
std::string AttributeName(const Layout& layout, const ItemColumns& chosen, size_t column, const std::string& key) {
  if (!layout.has_header && column == chosen.title) return "title";
  if (!layout.has_header && layout.delimiter == "::" && layout.columns.size() == 3 && column == 2) return "genres";
  return key;
}

class ItemReader {
 public:
  // `role` says whose table it is: the items' or the users'.
  ItemReader(ReadOptions options, Role role)
      : options_(std::move(options)), context_(options_, 0), of_users_(role == Role::kUser) {}

  void Note(std::string note) { AddNote(context_.summary, std::move(note)); }

  void Read(Table& table) {
    const Layout& layout = table.layout();
    if (!layout.has_rows()) return;
    const ItemColumns chosen = ChooseColumns(layout);
    for (const std::string& note : layout.notes) Note(note);

    const std::vector<std::string> keys = ColumnKeys(layout);
    Selection selection = {.columns = {chosen.id}, .scalars = 1};
    std::vector<Destination> destinations;
    for (const size_t column : chosen.attributes) {
      const std::string name = AttributeName(layout, chosen, column, keys[column]);
      const bool is_title = column == chosen.title;
      // RecBole marks a list with the type `token_seq`, and gives a title that type too.
      destinations.push_back(
          {.column = items_.AddColumn(name),
           .has_spaced_list = name.ends_with("_seq") && name.find(':') != std::string::npos && !is_title});
      selection.columns.push_back(column);
      if (!is_title || title_) continue;
      title_ = destinations.back().column;
      if (chosen.is_log) items_.PreferCommonest(*title_);
    }
    if (layout.may_have_late_keys && !chosen.is_log) selection.columns.push_back(kLateKeys);
    table.Scan(selection, [&] { return std::make_unique<ItemSink>(items_, destinations); }, context_);
  }

  ItemTable Finish(std::string_view name) && {
    ItemTable items = items_.Finish();
    if (items.ids.empty()) throw InvalidArgument("{} has no {}", name, of_users_ ? "users" : "items");
    const auto is_title = [](const std::string& column) { return PlainName(column) == "title"; };
    const auto late_title = std::ranges::find_if(items.columns, is_title);
    if (!title_ && late_title != items.columns.end()) title_ = late_title - items.columns.begin();
    if (!of_users_) items.title_column = title_;

    std::vector<std::string> notes = {
        fmt::format("the item is {}, and {}", Quoted(id_key_),
                    title_ ? "its title " + Quoted(items.columns[*title_]) : "it has no title")};
    if (of_users_) notes = {"the user is " + Quoted(id_key_)};
    std::ranges::move(NotesAndSkips(std::move(context_.summary)), std::back_inserter(notes));
    if (log_attributes_) {
      notes.emplace_back("the table is a log, so only the columns that describe its items are kept");
    } else if (items_.repeats() > 0) {
      notes.push_back(fmt::format("rows that repeat {}, and replace the cells that they fill: {}",
                                  of_users_ ? "a user" : "an item", items_.repeats()));
    }
    items.notes.insert(items.notes.begin(), notes.begin(), notes.end());
    return items;
  }

 private:
  // A later file of a folder uses the first one's columns where it has them, since it may be too short to judge.
  ItemColumns ChooseColumns(const Layout& layout) {
    ReadOptions options = {.item_column = of_users_ ? UserColumn(layout) : options_.item_column};
    if (options.item_column.empty() && FindColumn(layout, id_key_)) options.item_column = id_key_;
    ItemColumns chosen = ChooseItemColumns(layout, options.item_column.empty() ? options_ : options);
    if (id_key_.empty()) id_key_ = ColumnKey(layout, chosen.id);
    if (log_attributes_) {
      chosen.is_log = true;
      chosen.attributes.clear();
      for (const std::string& key : *log_attributes_) {
        if (const std::optional<size_t> column = FindColumn(layout, key)) chosen.attributes.push_back(*column);
      }
    } else if (chosen.is_log) {
      log_attributes_.emplace();
      for (const size_t column : chosen.attributes) log_attributes_->push_back(ColumnKey(layout, column));
    }
    return chosen;
  }

  // Returns the column that was given, else one that is named as users' ids are, else nothing.
  std::string UserColumn(const Layout& layout) const {
    if (!options_.user_column.empty()) return ColumnKey(layout, GivenColumn(layout, "user", options_.user_column));
    const std::vector<Candidate> named = Candidates(layout, Role::kUser);
    return !named.empty() && named.front().fit.match == NameMatch::kUsual ? ColumnKey(layout, named.front().column)
                                                                          : "";
  }

  ReadOptions options_;
  ReadContext context_;
  bool of_users_;
  ItemCollector items_;
  std::string id_key_;
  std::optional<size_t> title_;
  std::optional<std::vector<std::string>> log_attributes_;  // Present if the files are a log.
};

std::unique_ptr<Table> OpenItems(const std::filesystem::path& file, const ReadOptions& options, bool is_alone) {
  std::unique_ptr<Table> table = OpenTable(file, options, Expect::kItems);
  if (is_alone && table->layout().columns.empty()) throw InvalidArgument("{} is empty", table->layout().name);
  return table;
}

ItemTable ReadTableOf(Role role, const std::filesystem::path& path, const ReadOptions& options) {
  const FileList files = ListFiles(std::span(&path, 1));
  std::string name = path.string();
  ItemReader reader(options, role);
  for (const std::string& note : files.notes) reader.Note(note);
  for (const std::filesystem::path& file : files.paths) {
    const std::unique_ptr<Table> table = OpenItems(file, options, file == path);
    if (file == path) name = table->layout().name;  // The path of a database may hold a password.
    reader.Read(*table);
  }
  return std::move(reader).Finish(name);
}

ItemTable ReadTableOf(Role role, ArrowArrayStream* stream, const ReadOptions& options) {
  const std::unique_ptr<Table> table = OpenTable(stream);
  ItemReader reader(options, role);
  reader.Read(*table);
  return std::move(reader).Finish(table->layout().name);
}

}  // namespace

void CheckItemFile(const std::filesystem::path& path, const ReadOptions& options) {
  if (std::error_code unknown; path == "-" || std::filesystem::is_other(path, unknown)) return;
  const FileList files = ListFiles(std::span(&path, 1));
  if (files.paths.empty()) return;
  const std::unique_ptr<Table> table = OpenItems(files.paths[0], options, files.paths[0] == path);
  if (table->layout().has_rows()) ChooseItemColumns(table->layout(), options);
}

}  // namespace walnut::data

namespace walnut {

ItemTable ReadItems(const std::filesystem::path& path, const ReadOptions& options) {
  return data::ReadTableOf(data::Role::kItem, path, options);
}

ItemTable ReadItems(ArrowArrayStream* stream, const ReadOptions& options) {
  return data::ReadTableOf(data::Role::kItem, stream, options);
}

UserTable ReadUsers(const std::filesystem::path& path, const ReadOptions& options) {
  return data::ReadTableOf(data::Role::kUser, path, options);
}

UserTable ReadUsers(ArrowArrayStream* stream, const ReadOptions& options) {
  return data::ReadTableOf(data::Role::kUser, stream, options);
}

}  // namespace walnut
