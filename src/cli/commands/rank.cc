#include "cli/lists.h"
#include "cli/row_printer.h"

namespace walnut::cli {
namespace {

Status RunRank(const Invocation& invocation, Console& console) {
  const bool is_for_visitor = AsksForVisitor(invocation, {"--user"});
  const History history = HistoryOf(invocation);
  const Model model = jobs::AsAsked(Model::Load(invocation.One("MODEL")), invocation.options);
  const ItemColumns described(model, invocation.options);
  const std::vector<std::string> items = invocation.All("--item");
  const Ranking list =
      is_for_visitor ? model.RankForHistory(history, items) : model.Rank(invocation.One("--user"), items);

  RowPrinter rows(
      invocation, console,
      described.After({{"rank", jobs::Align::kRight}, {"item"}, {"score", jobs::Align::kRight}, {"source"}}));
  int64_t rank = 0;
  for (const Scored& item : list.items) {
    described.Print(item.row, rows.Integer(++rank).Text(item.id).Number(item.score).Text(Name(list.source)));
  }
  rows.Finish();
  console.Warn(jobs::UnknownWarning(list.unknown));
  if (!is_for_visitor) WarnOfUnknownUsers(model, {&invocation.One("--user"), 1}, invocation.options.list, console);
  return kSuccess;
}

}  // namespace

Command RankCommand() {
  return {.name = "rank",
          .summary = "Put given items, such as the results of a search, in a user's order.",
          .usages = {"MODEL (--user ID | --history ITEM...) --item ID... [options]"},
          .details =
              "Every item comes back, even one that is seen or blocked. Those that the model lacks come last, in their "
              "given order and without a score.",
          .examples = {"walnut rank model.walnut --user 1 --item jazz-1 rock-2 folk-3"},
          .job = jobs::Job::kRank,
          .arguments = {kModelOperand,
                        {"--user", Takes::kOne, "ID", "The user whose order it is."},
                        {"--item", Takes::kMany, "ID", "The items to order.", /*required=*/true},
                        kHistoryFlag,
                        kValuesFlag,
                        kTypesFlag,
                        kTimesFlag,
                        kFeaturesFlag,
                        kFormatFlag,
                        kRawFlag},
          .run = RunRank};
}

}  // namespace walnut::cli
