#include "cli/lists.h"

#include <algorithm>
#include <limits>

#include "core/errors.h"
#include "core/progress.h"
#include "jobs/jobs.h"
#include "jobs/parse.h"
#include "jobs/rules.h"
#include "models/retrieval/filter.h"

namespace walnut::cli {

ItemColumns::ItemColumns(const Model& model, const jobs::Options& options)
    : model_(model), shown_(models::ShownColumns(model, options.show)) {
  if (model.info().title_column == "title") std::erase(shown_, "title");
}

std::vector<Column> ItemColumns::After(std::vector<Column> first) const {
  std::vector<Column> columns = std::move(first);
  columns.push_back({.name = "cold", .is_shown = HasColdItems(model_)});
  columns.push_back({.name = "title", .is_shown = HasTitles(model_)});
  for (std::string name : shown_) {
    const auto has_name = [&](const Column& column) { return column.is_shown && column.name == name; };
    while (std::ranges::any_of(columns, has_name)) name.insert(0, "attribute_");
    columns.push_back({std::move(name)});
  }
  return columns;
}

void ItemColumns::Print(int32_t row, RowPrinter& rows) const {
  rows.Boolean(row >= 0 && model_.IsCold(row)).Text(row >= 0 ? model_.Title(row) : "");
  for (const std::string& column : shown_) rows.Text(row >= 0 ? model_.Attribute(row, column) : "");
}

void WarnOfUnknownUsers(const Model& model, std::span<const std::string> users, const ListOptions& options,
                        Console& console) {
  std::vector<std::string> strangers;
  std::ranges::copy_if(users, std::back_inserter(strangers), [&](const auto& user) { return !model.FindUser(user); });
  if (strangers.empty()) return;
  console.Warn(jobs::UnknownWarning(strangers) +
               (options.only_seen ? " An unknown user has seen nothing." : " An unknown user gets popular items."));
}

void PrintUserLists(const Invocation& invocation, Console& console, const UserListHeadings& headings,
                    FunctionRef<Ranking(const std::string&)> ask,
                    FunctionRef<std::string_view(const std::string&)> stored_id) {
  RowPrinter rows(invocation, console,
                  {{headings.asked}, {"rank", jobs::Align::kRight}, {headings.listed}, {"score", jobs::Align::kRight}});
  std::vector<std::string> unknown;
  for (const std::string& id : invocation.All("--" + headings.asked)) {
    const Ranking list = ask(id);
    int64_t rank = invocation.options.list.offset;
    for (const Scored& user : list.items) rows.Text(stored_id(id)).Integer(++rank).Text(user.id).Number(user.score);
    unknown = list.unknown;  // The filters are the same for each.
  }
  rows.Finish();
  console.Warn(jobs::UnknownWarning(unknown));
}

void StreamLists(int64_t count, const Model& model, const ListOptions& options, Console& console,
                 FunctionRef<Rankings(RowRange)> ask, FunctionRef<void(int64_t, const Rankings&, int64_t)> print) {
  constexpr int64_t kEntriesInBlock = 1 << 17;
  constexpr int64_t kLeastBlock = 16;
  const int64_t length = std::clamp<int64_t>(model.info().items, 1, options.n);
  const int64_t block = std::max(kEntriesInBlock / length, kLeastBlock);
  Stage stage("ranking", count);
  for (int64_t begin = 0; begin < count && console.has_reader(); begin += block) {
    const Rankings lists = ask({begin, std::min(begin + block, count)});
    if (begin == 0) console.Warn(jobs::UnknownWarning(lists.unknown));
    for (int64_t q = 0; q < lists.size(); ++q) print(begin + q, lists, q);
    stage.Advance(lists.size());
  }
}

bool AsksForVisitor(const Invocation& invocation, std::vector<std::string_view> others) {
  const bool has_features = invocation.Has(kFeaturesFlag.name);
  others.insert(others.begin() + 1, has_features ? kFeaturesFlag.name : kHistoryFlag.name);
  invocation.RequireOneOf(others);
  return has_features || invocation.Has(kHistoryFlag.name);
}

History HistoryOf(const Invocation& invocation) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  History history = {.items = invocation.All(kHistoryFlag.name), .types = invocation.All(kTypesFlag.name)};
  for (const std::string& text : invocation.All(kValuesFlag.name)) {
    try {
      history.values.push_back(static_cast<float>(jobs::ParseNumber(text, -kLargest, kLargest)));
    } catch (const jobs::UsageError&) {
      throw jobs::UsageError("--values takes numbers; got " + Quoted(text));
    }
  }
  for (const std::string& text : invocation.All(kTimesFlag.name)) {
    try {
      history.times.push_back(jobs::ParseTime(text));
    } catch (const jobs::UsageError& expected) {
      throw jobs::UsageError(fmt::format("--times takes {}; got {}", expected.what(), Quoted(text)));
    }
  }
  for (const std::string& text : invocation.All(kFeaturesFlag.name)) {
    try {
      history.features.push_back(jobs::ParseFeature(text));
    } catch (const jobs::UsageError&) {
      throw jobs::UsageError("--features takes COLUMN=VALUE, such as age=31; got " + Quoted(text));
    }
  }
  for (const auto& [flag, what] :
       {std::pair{kValuesFlag.name, "number"}, {kTypesFlag.name, "kind"}, {kTimesFlag.name, "time"}}) {
    if (!invocation.Has(flag) || invocation.All(flag).size() == history.items.size()) continue;
    throw jobs::UsageError(fmt::format("{} takes a {} for each of the {} items of --history; got {}", flag, what,
                                       history.items.size(), invocation.All(flag).size()));
  }
  return history;
}

}  // namespace walnut::cli
