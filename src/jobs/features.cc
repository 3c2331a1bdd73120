#include "jobs/features.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "core/counted.h"
#include "core/errors.h"
#include "core/progress.h"
#include "data/read/text/text.h"
#include "models/features/survey.h"
#include "models/kind.h"

namespace walnut::jobs {
namespace {

using models::Attributes;
using models::Description;
using models::features::Column;
using models::features::Space;

// A table that describes a smaller share of the log's ids, and of its own, probably matches them by chance.
constexpr double kLeastMatchingShare = 0.02;

// One side's table, and what is asked of it.
struct TableRequest {
  std::string_view noun;  // "item" or "user"
  const data::Ids& logged;
  FeatureChoice choice;
  bool is_asked = false;  // Whether the user expects features, and so should be warned if there are none.
};

void RequireColumns(const Attributes& table, const TableRequest& request) {
  std::vector<std::string> names(table.columns.size());
  for (int32_t column = 0; column < table.columns.size(); ++column) names[column] = table.columns.Key(column);
  for (const std::string& wanted : request.choice.columns) {
    if (std::ranges::any_of(names, [&](const std::string& name) { return data::SameIgnoringCase(name, wanted); }))
      continue;
    std::ranges::transform(names, names.begin(), Quoted);
    throw InvalidArgument("the table of {0}s has no column {1} to learn from; it has {2}", request.noun, Quoted(wanted),
                          names.empty() ? "only ids" : fmt::to_string(fmt::join(names, ", ")));
  }
}

int64_t CountDescribed(const Attributes& table, const data::Ids& ids) {
  int64_t count = 0;
  for (int32_t row = 0; row < ids.size(); ++row) count += table.ids.Find(ids.Key(row)) != tables::StringIndex::kAbsent;
  return count;
}

std::string LimitNote(const Column& column) {
  using namespace models::features;
  const bool is_list = column.type == ColumnType::kList;
  return fmt::format(
      "Some cells of {} are longer than the {} and {} kB that are read.", Quoted(column.name),
      Counted(is_list ? kTokensPerWord * column.most_words : column.most_words, is_list ? "value" : "word"),
      kMostCellBytes >> 10);
}

// Completes the record's columns from the space, and says `reason` of any other that was not left out already.
void RecordSpace(const Space& space, std::string_view reason, FeatureRecord& record) {
  const std::vector<FeatureColumn> used = space.Describe();
  for (FeatureColumn& column : record.columns) {
    const auto found = std::ranges::find(used, column.name, &FeatureColumn::name);
    column.tokens = found != used.end() ? found->tokens : 0;
    if (found == used.end() && column.left_out.empty()) column.left_out = reason;
  }
}

Description DescribeSide(Attributes table, const TableRequest& request, FeatureRecord& record,
                         std::vector<std::string>& warnings) {
  Description description = {.table = std::move(table), .may_drop_columns = request.choice.is_auto};
  if (request.choice.is_none()) return description;
  RequireColumns(description.table, request);
  const auto give_up = [&](std::string_view reason) {
    (request.is_asked ? warnings : record.notes)
        .push_back(fmt::format("The model has no {} features, because {}.", request.noun, reason));
  };

  const int64_t described = CountDescribed(description.table, request.logged);
  const auto smaller = static_cast<double>(std::min(description.table.ids.size(), request.logged.size()));
  if (described < 2 || static_cast<double>(described) < kLeastMatchingShare * smaller) {
    give_up(fmt::format("the table describes {} of the log's {}", described == 0 ? "none" : Count(described),
                        Counted(request.logged.size(), request.noun)) +
            fmt::format(". If its ids were guessed wrongly, give --{}s-id-column", request.noun));
    return description;
  }
  record.notes.push_back(fmt::format("The table describes {} of the log's {}.", Count(described),
                                     Counted(request.logged.size(), request.noun)));

  const Stage stage("reading the features", 0);
  std::vector<Column> columns;
  for (auto& [column, left_out] : models::features::Survey(description.table, request.choice)) {
    const std::string_view type =
        left_out.empty() ? models::features::kColumnTypeNames[static_cast<size_t>(column.type)] : "";
    record.columns.push_back({.name = column.name, .type = std::string(type), .left_out = left_out});
    if (left_out.empty()) columns.push_back(std::move(column));
  }
  std::vector<Column> cut;
  description.space = Space::Fit(description.table, std::move(columns), &cut);
  RecordSpace(description.space, "nothing in it is shared by two rows", record);
  for (const Column& column : cut) record.notes.push_back(LimitNote(column));
  if (description.space.constant() == models::features::kMostVocabulary) {
    record.notes.push_back(
        fmt::format("Only the commonest {} are kept.", Counted(models::features::kMostVocabulary, "token")));
  }
  if (description.space.empty()) give_up("no column of the table has anything to learn from");
  return description;
}

void AdoptSide(const models::ColumnTrials& trials, Description& description, FeatureRecord& record) {
  record.notes.insert(record.notes.end(), trials.notes.begin(), trials.notes.end());
  std::vector<Column> kept;
  for (size_t position = 0; position < trials.is_dropped.size(); ++position) {
    const Column& column = description.space.columns()[position];
    std::ranges::find(record.columns, column.name, &FeatureColumn::name)->worth = trials.worth[position];
    if (!trials.is_dropped[position]) kept.push_back(column);
  }
  if (kept.size() == trials.is_dropped.size()) return;
  description.space = Space::Fit(description.table, std::move(kept));
  RecordSpace(description.space, "the model does better without it", record);
}

}  // namespace

models::Descriptions DescriptionsFor(const data::EventLog& log, const TrainOptions& options, const Settings& settings,
                                     TrainingRecord& record) {
  const auto request = [](std::string_view noun, const ItemTable* table, const data::Ids& logged,
                          const std::optional<FeatureChoice>& given, bool is_auto) {
    if (table == nullptr && given && !given->is_none())
      throw InvalidArgument("--{0}-features goes with --{0}s FILE", noun);
    return TableRequest{noun, logged, given.value_or(FeatureChoice{.is_auto = is_auto && table != nullptr}),
                        given.has_value()};
  };
  const models::KindDef& kind = models::KindOf(settings);
  const bool has_auto_items = kind.learns_features && (options.settings_from ? options.settings_from->features.of_items
                                                                             : kind.learns_items_unasked);
  const TableRequest of_items = request("item", options.items, log.items, options.item_features, has_auto_items);
  TableRequest of_users = request("user", options.users, log.users, options.user_features, true);
  of_users.is_asked = true;

  models::Descriptions descriptions;
  if (options.items != nullptr) {
    descriptions.items =
        DescribeSide(models::Merged({}, *options.items), of_items, record.item_features, record.warnings);
  }
  if (options.users != nullptr) {
    descriptions.users = DescribeSide(models::WithoutErased(models::Merged({}, *options.users), log), of_users,
                                      record.user_features, record.warnings);
  }
  return descriptions;
}

void AdoptColumns(const models::SearchResult& search, models::Descriptions& descriptions, TrainingRecord& record) {
  AdoptSide(search.item_columns, descriptions.items, record.item_features);
  AdoptSide(search.user_columns, descriptions.users, record.user_features);
  descriptions.users.table = models::WithFeatureColumns(descriptions.users.table, descriptions.users.space);
}

}  // namespace walnut::jobs
