#include <algorithm>

#include "cli/lists.h"
#include "cli/row_printer.h"

namespace walnut::cli {
namespace {

using jobs::Align;

bool IsNotable(Source source) { return source == Source::kFallback || source == Source::kFeatures; }

class ListPrinter {
 public:
  // A person is spared the columns that say nothing. A script always gets the same ones.
  ListPrinter(const Model& model, const Invocation& invocation, Console& console, bool has_notable_source)
      : model_(model),
        offset_(invocation.options.list.offset),
        described_(model, invocation.options),
        rows_(invocation, console,
              described_.After(FirstColumns(invocation, FormatOf(invocation, console), has_notable_source))) {}

  // `place` counts from 0 on the page. A visitor has no id.
  void Add(std::optional<std::string_view> user, int64_t place, int32_t row, float score, Source source) {
    user ? rows_.Text(*user) : rows_.Missing();
    described_.Print(row, rows_.Integer(offset_ + place + 1).Text(model_.ItemId(row)).Number(score).Text(Name(source)));
  }

  void AddList(std::string_view user, const Rankings& lists, int64_t q) {
    for (int64_t i = lists.offsets[q]; i < lists.offsets[q + 1]; ++i) {
      Add(user, i - lists.offsets[q], lists.rows[i], lists.scores[i], lists.sources[q]);
    }
  }

  void Finish() { rows_.Finish(); }

 private:
  static std::vector<Column> FirstColumns(const Invocation& invocation, Format format, bool has_notable_source) {
    const bool is_table = format == Format::kTable;
    return {{.name = "user", .is_shown = !is_table || invocation.Has("--user") || invocation.Has("--all")},
            {"rank", Align::kRight},
            {"item"},
            {"score", Align::kRight},
            {.name = "source", .is_shown = !is_table || has_notable_source}};
  }

  const Model& model_;
  int64_t offset_;
  ItemColumns described_;
  RowPrinter rows_;
};

void RecommendForAll(const Model& model, const Invocation& invocation, Console& console) {
  const ListOptions& options = invocation.options.list;
  ListPrinter printer(model, invocation, console, false);
  StreamLists(
      model.info().users, model, options, console, [&](RowRange users) { return model.RecommendAll(options, users); },
      [&](int64_t user, const Rankings& lists, int64_t q) { printer.AddList(model.UserId(user), lists, q); });
  printer.Finish();
}

void RecommendForUsers(const Model& model, const Invocation& invocation, Console& console) {
  const std::vector<std::string> users = invocation.All("--user");
  const Rankings lists = model.RecommendBatch(users, invocation.options.list);
  ListPrinter printer(model, invocation, console, std::ranges::any_of(lists.sources, IsNotable));
  for (int64_t q = 0; q < lists.size(); ++q) {
    const std::optional<int32_t> row = model.FindUser(users[q]);
    printer.AddList(row ? model.UserId(*row) : users[q], lists, q);
  }
  printer.Finish();
  console.Warn(jobs::UnknownWarning(lists.unknown));
  WarnOfUnknownUsers(model, users, invocation.options.list, console);
}

void RecommendForHistory(const Model& model, const History& history, const Invocation& invocation, Console& console) {
  const Ranking list = model.RecommendForHistory(history, invocation.options.list);
  ListPrinter printer(model, invocation, console, IsNotable(list.source));
  int64_t place = 0;
  for (const Scored& item : list.items) printer.Add(std::nullopt, place++, item.row, item.score, list.source);
  printer.Finish();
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
                       "walnut recommend model.walnut --user 1 --where 'price<20' --max-per genre=2 --show price",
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
