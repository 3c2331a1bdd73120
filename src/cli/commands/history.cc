#include <limits>

#include "cli/lists.h"
#include "cli/row_printer.h"
#include "jobs/parse.h"

namespace walnut::cli {
namespace {

Status RunHistory(const Invocation& invocation, Console& console) {
  const Model model = Model::Load(invocation.One("MODEL"));
  const ItemColumns described(model, invocation.options);
  RowPrinter rows(invocation, console,
                  described.After({{"user"},
                                   {"item"},
                                   {"strength", jobs::Align::kRight},
                                   {.name = "time", .is_shown = model.info().latest_time.has_value()},
                                   {"hidden"}}));
  for (const std::string& user : invocation.All("--user")) {
    for (const SeenItem& item : model.UserHistory(user)) {
      rows.Text(model.UserId(*model.FindUser(user))).Text(item.id);
      rows.Number(item.strength.value_or(std::numeric_limits<float>::quiet_NaN()));
      item.time ? rows.Text(jobs::SpellTime(*item.time)) : rows.Missing();
      described.Print(item.row, rows.Boolean(!item.strength));
    }
  }
  rows.Finish();
  return kSuccess;
}

}  // namespace

Command HistoryCommand() {
  return {.name = "history",
          .summary = "Show the items that a model holds of a user, the latest first.",
          .usages = {"MODEL --user ID... [options]"},
          .details =
              "The strength is the weighted sum of the user's events with the item, or the rating. A hidden item, such "
              "as a returned one, is not learnt from.",
          .examples = {"walnut history model.walnut --user 1"},
          .job = jobs::Job::kHistory,
          .arguments = {kModelOperand,
                        {"--user", Takes::kMany, "ID", "The users to show.", /*required=*/true},
                        kFormatFlag,
                        kRawFlag},
          .run = RunHistory};
}

}  // namespace walnut::cli
