#include "jobs/files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/errors.h"
#include "core/progress.h"
#include "data/event_log.h"
#include "data/read/read_items.h"
#include "io/atomic_file.h"
#include "io/safetensors.h"

namespace walnut::jobs {
namespace {

namespace fs = std::filesystem;

bool IsSameFile(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return !a.empty() && fs::is_regular_file(a, ignored) && fs::equivalent(a, b, ignored);
}

void RequireNotOutput(const fs::path& input, const Options& options) {
  // The input may name a part of a file, as shop.db#products does.
  if (const size_t mark = input.native().rfind('#'); mark != std::string::npos && !fs::exists(input)) {
    RequireNotOutput(input.native().substr(0, mark), options);
  }
  if (IsSameFile(options.output, input) || IsSameFile(options.report, input)) {
    throw InvalidArgument("{} is an input, and writing there would destroy it; name another file", input.string());
  }
}

std::vector<std::string> ItemsIn(const Log* log, const Model* model) {
  std::vector<std::string> ids;
  for (int32_t row = 0; log != nullptr && row < data::EventsOf(*log).items.size(); ++row) {
    ids.emplace_back(data::EventsOf(*log).items.Key(row));
  }
  for (int64_t row = 0; model != nullptr && row < model->info().items; ++row) ids.emplace_back(model->ItemId(row));
  return ids;
}

// Returns a warning if an id of the table is one of the model's but for leading zeros, and otherwise an empty string.
std::string LostZerosWarning(const ItemTable& items, const Model& model) {
  const auto bare = [](std::string_view id) { return id.substr(std::min(id.find_first_not_of('0'), id.size())); };
  std::vector<bool> is_described(model.info().items);
  std::unordered_map<std::string_view, std::string_view> strangers;
  for (const std::string& id : items.ids) {
    if (const std::optional<int32_t> row = model.FindItem(id); row && !model.IsCold(*row)) {
      is_described[*row] = true;
    } else {
      strangers.emplace(bare(id), id);
    }
  }
  for (int64_t row = 0; row < model.info().items; ++row) {
    const auto twin =
        is_described[row] || model.IsCold(row) ? strangers.end() : strangers.find(bare(model.ItemId(row)));
    if (twin == strangers.end()) continue;
    return fmt::format(
        "Ids in the table of items differ from the model's by leading zeros, as {} does from {}, so they do not match. "
        "A spreadsheet drops such zeros; export the ids as text.",
        Quoted(twin->second), Quoted(model.ItemId(row)));
  }
  return "";
}

ItemTable ReadWithIdColumn(const Options& options, std::vector<std::string> known_items) {
  ReadOptions read = {.item_column = options.items_id_column,
                      .skip_bad_rows = options.read.skip_bad_rows,
                      .encoding = options.read.encoding,
                      .known_items = std::move(known_items)};
  ItemTable items = options.items(read);
  // The table may well have the column that was named for the log, and then that is a better guide than a guess.
  const std::string& named = options.read.item_column;
  if (!read.item_column.empty() || std::ranges::count(items.columns, named) == 0) return items;
  if (named.find_first_not_of("0123456789") == std::string::npos) return items;
  read.item_column = named;
  return options.items(read);
}

}  // namespace

bool IsSamePath(const fs::path& a, const fs::path& b) {
  return !a.empty() && !b.empty() && fs::absolute(a).lexically_normal() == fs::absolute(b).lexically_normal();
}

void RequireOutputs(const Options& options) {
  if (!options.output.empty()) io::RequireWritable(options.output);
  RequireNotOutput(options.items_file, options);
  RequireNotOutput(options.users_file, options);
  if (options.report.empty()) {
    if (options.report_users) throw UsageError("--report-users goes with --report FILE.html");
    return;
  }
  io::RequireWritable(options.report);
  if (IsSamePath(options.report, options.output) ||
      (fs::is_regular_file(options.report) && Model::IsModelFile(options.report))) {
    throw UsageError(fmt::format("the report would replace the model {}; name another file", options.report.string()));
  }
}

CheckpointOptions ChooseCheckpoint(const Options& options, std::string_view format) {
  CheckpointOptions checkpoint = options.train.checkpoint;
  const bool saves_to_file =
      !options.output.empty() && options.output != "-" && !fs::is_other(fs::status(options.output));
  if (checkpoint.path.empty() && saves_to_file) checkpoint.path = options.output.native() + ".checkpoint";
  if (checkpoint.path.empty()) {
    if (checkpoint.resume) throw UsageError("--resume needs the --checkpoint FILE of the earlier training");
    return checkpoint;
  }
  io::RequireWritable(checkpoint.path);
  const bool is_foreign = fs::exists(checkpoint.path) && !io::HasFormat(checkpoint.path, {.name = format});
  if (is_foreign && checkpoint.resume) {
    throw UsageError(fmt::format("{} is no checkpoint of this kind of model; give the --model of the earlier training",
                                 checkpoint.path.string()));
  }
  if (is_foreign || IsSamePath(checkpoint.path, options.output) || IsSamePath(checkpoint.path, options.report)) {
    throw UsageError(
        fmt::format("a checkpoint would replace {}; name another file with --checkpoint", checkpoint.path.string()));
  }
  return checkpoint;
}

Log ReadBesideOutputs(const LogSource& source, const ReadOptions& read, const Options& options) {
  Log log = source(read);
  for (const std::string& file : log.summary().files) RequireNotOutput(file, options);
  return log;
}

void RequireItemFile(const Options& options) {
  if (const Option* given = options.FirstGiven(OptionGroup::kItems); given != nullptr && !options.items) {
    throw UsageError(fmt::format("{} goes with --items FILE", FlagOf(*given)));
  }
  if (!options.users_id_column.empty() && !options.users) throw UsageError("--users-id-column goes with --users FILE");
  if (!options.train.item_features.value_or(FeatureChoice()).is_none() && !options.items)
    throw UsageError("--item-features goes with --items FILE");
  if (!options.train.user_features.value_or(FeatureChoice()).is_none() && !options.users)
    throw UsageError("--user-features goes with --users FILE");
  if (!options.users_file.empty()) data::CheckItemFile(options.users_file, {.encoding = options.read.encoding});
  if (options.items_file.empty()) return;
  data::CheckItemFile(options.items_file, {.item_column = options.items_id_column, .encoding = options.read.encoding});
}

std::optional<ItemTable> ReadItemTable(const Options& options, const Log* log, const Model* model) {
  if (!options.items) return std::nullopt;
  ItemTable items = ReadWithIdColumn(options, ItemsIn(log, model));
  if (options.title_column.empty()) return items;
  const auto title = std::ranges::find(items.columns, options.title_column);
  if (title == items.columns.end()) {
    throw InvalidArgument("--title-column: the table of items has no column {}; it has {}",
                          Quoted(options.title_column), fmt::join(items.columns, ", "));
  }
  items.title_column = title - items.columns.begin();
  return items;
}

std::optional<UserTable> ReadUserTable(const Options& options, const Log* log, const Model* model) {
  if (!options.users) return std::nullopt;
  ReadOptions read = {.user_column = options.users_id_column,
                      .skip_bad_rows = options.read.skip_bad_rows,
                      .encoding = options.read.encoding};
  for (int32_t row = 0; log != nullptr && row < data::EventsOf(*log).users.size(); ++row)
    read.known_items.emplace_back(data::EventsOf(*log).users.Key(row));
  for (int64_t row = 0; model != nullptr && row < model->info().users; ++row)
    read.known_items.emplace_back(model->UserId(row));
  return options.users(read);
}

TableFacts MatchItems(const ItemTable& items, const Model& model, Warnings& warnings) {
  const auto is_known = [&](const std::string& id) { return model.FindItem(id).has_value(); };
  const int64_t described = std::ranges::count_if(items.ids, is_known);
  if (std::string lost_zeros = LostZerosWarning(items, model); !lost_zeros.empty()) {
    warnings.push_back(std::move(lost_zeros));
  } else if (described == 0 && !items.ids.empty() && model.info().items > 0) {
    warnings.push_back(fmt::format(
        "No id in the table of items, such as {}, is an item of the model, such as {}. Name the table's id column "
        "with --items-id-column.",
        Quoted(items.ids[0]), Quoted(model.ItemId(0))));
  }
  return {.rows = std::ssize(items.ids), .described = described, .columns = items.columns, .notes = items.notes};
}

TableFacts MatchUsers(const UserTable& users, const Model& model) {
  const auto is_known = [&](const std::string& id) { return model.FindUser(id).has_value(); };
  const int64_t described = std::ranges::count_if(users.ids, is_known);
  return {.rows = std::ssize(users.ids), .described = described, .columns = users.columns, .notes = users.notes};
}

void SaveModel(const Model& model, const Options& options) {
  if (options.output.empty()) return;
  const Stage last_chance_to_cancel("saving", 0);
  model.Save(options.output);
}

void SaveReport(const Model& model, ReportOptions contents, const Options& options, const eval::Census* census) {
  if (options.report.empty()) return;
  if (contents.title.empty()) contents.title = options.output.filename().string();
  contents.show_users = options.report_users;
  const std::string page = census != nullptr ? eval::HtmlReport(model, *census, contents) : HtmlReport(model, contents);
  io::AtomicFile file(options.report);
  file.Write(page);
  file.Commit();
}

}  // namespace walnut::jobs
