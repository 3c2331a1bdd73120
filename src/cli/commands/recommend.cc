#include <algorithm>

#include "cli/lists.h"
#include "cli/row_printer.h"

namespace walnut::cli {
namespace {

using jobs::Align;

bool IsNotable(Source source) { return source == Source::kFallback || source == Source::kFeatures; }

// A person is spared the columns that say nothing. A script always gets the same ones.
RowPrinter ListPrinter(const Model& model, const Invocation& invocation, Console& console, bool has_notable_source) {
  const bool is_table = FormatOf(invocation, console) == Format::kTable;
  return RowPrinter(invocation, console,
                    {{.name = "user", .is_shown = !is_table || invocation.Has("--user") || invocation.Has("--all")},
                     {"rank", Align::kRight},
                     {"item"},
                     {"score", Align::kRight},
                     {.name = "source", .is_shown = !is_table || has_notable_source},
                     {.name = "cold", .is_shown = HasColdItems(model)},
                     {.name = "title", .is_shown = HasTitles(model)}});
}

void AddList(const Model& model, std::string_view user, const Rankings& lists, int64_t q, RowPrinter& rows) {
  const std::string_view source = Name(lists.sources[q]);
  for (int64_t i = lists.offsets[q]; i < lists.offsets[q + 1]; ++i) {
    rows.Text(user).Integer(i - lists.offsets[q] + 1).Text(model.ItemId(lists.rows[i])).Number(lists.scores[i]);
    rows.Text(source).Boolean(model.IsCold(lists.rows[i])).Text(model.Title(lists.rows[i]));
  }
}

void RecommendForAll(const Model& model, const Invocation& invocation, Console& console) {
  const ListOptions& options = invocation.options.list;
  RowPrinter rows = ListPrinter(model, invocation, console, false);
  StreamLists(
      model.info().users, model, options, console, [&](RowRange users) { return model.RecommendAll(options, users); },
      [&](int64_t user, const Rankings& lists, int64_t q) { AddList(model, model.UserId(user), lists, q, rows); });
  rows.Finish();
}

void RecommendForUsers(const Model& model, const Invocation& invocation, Console& console) {
  const std::vector<std::string> users = invocation.All("--user");
  const Rankings lists = model.RecommendBatch(users, invocation.options.list);
  std::vector<std::string> strangers;
  std::ranges::copy_if(users, std::back_inserter(strangers), [&](const auto& user) { return !model.FindUser(user); });

  RowPrinter rows = ListPrinter(model, invocation, console, std::ranges::any_of(lists.sources, IsNotable));
  for (int64_t q = 0; q < lists.size(); ++q) {
    const std::optional<int32_t> row = model.FindUser(users[q]);
    AddList(model, row ? model.UserId(*row) : users[q], lists, q, rows);
  }
  rows.Finish();
  console.Warn(jobs::UnknownWarning(lists.unknown));
  if (!strangers.empty()) console.Warn(jobs::UnknownWarning(strangers) + " An unknown user gets popular items.");
}

void RecommendForHistory(const Model& model, const History& history, const Invocation& invocation, Console& console) {
  const Ranking list = model.RecommendForHistory(history, invocation.options.list);
  RowPrinter rows = ListPrinter(model, invocation, console, IsNotable(list.source));
  int64_t rank = 0;
  for (const Scored& item : list.items) {
    rows.Missing().Integer(++rank).Text(item.id).Number(item.score).Text(Name(list.source));
    rows.Boolean(model.IsCold(item.row)).Text(model.Title(item.row));
  }
  rows.Finish();
  console.Warn(jobs::UnknownWarning(list.unknown));
  if (!history.features.empty() && model.info().user_features.empty())
    console.Warn("The model has no user features. Train it with --users FILE.");
}

Status RunRecommend(const Invocation& invocation, Console& console) {
  const bool is_for_visitor = AsksForVisitor(invocation, {"--user", "--all"});
  const History history = HistoryOf(invocation);
  const Model model = jobs::AsAsked(Model::Load(invocation.One("MODEL")), invocation.options);
  if (invocation.Has("--all")) RecommendForAll(model, invocation, console);
  if (invocation.Has("--user")) RecommendForUsers(model, invocation, console);
  if (is_for_visitor) RecommendForHistory(model, history, invocation, console);
  return kSuccess;
}

}  // namespace

Command RecommendCommand() {
  return {.name = "recommend",
          .summary = "List the best items for users, or for a history.",
          .usages = {"MODEL (--user ID... | --history ITEM... | --all) [options]",
                     "MODEL --features COLUMN=VALUE... [--history ITEM...] [options]"},
          .details =
              "Items that the user has seen are left out. Filters apply before the cut to N. An unknown user "
              "gets popular items, with `fallback` as their source.",
          .examples = {"walnut recommend model.walnut --user 1",
                       "walnut recommend model.walnut --history jazz-1 jazz-7 -n 5",
                       "walnut recommend model.walnut --all --only-file stock.txt > lists.csv"},
          .job = jobs::Job::kRecommend,
          .arguments = {kModelOperand,
                        {"--user", Takes::kMany, "ID", "The users to recommend for."},
                        kHistoryFlag,
                        kValuesFlag,
                        kTypesFlag,
                        kTimesFlag,
                        kFeaturesFlag,
                        {"--all", Takes::kNothing, "", "Every user of the model."},
                        kFormatFlag,
                        kRawFlag},
          .run = RunRecommend};
}

}  // namespace walnut::cli
