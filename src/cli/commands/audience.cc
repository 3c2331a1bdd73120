#include "cli/lists.h"
#include "cli/row_printer.h"

namespace walnut::cli {
namespace {

Status RunAudience(const Invocation& invocation, Console& console) {
  const Model model = Model::Load(invocation.One("MODEL"));
  PrintUserLists(
      invocation, console, {"item", "user"},
      [&](const std::string& item) { return model.Audience(item, invocation.options.list); },
      [&](const std::string& item) { return model.ItemId(*model.FindItem(item)); });
  return kSuccess;
}

}  // namespace

Command AudienceCommand() {
  return {.name = "audience",
          .summary = "List the users most likely to want an item.",
          .usages = {"MODEL --item ID... [options]"},
          .details = "Users who have the item are left out. Here --only and --exclude name users.",
          .examples = {"walnut audience model.walnut --item jazz-1 -n 1000 > campaign.csv"},
          .job = jobs::Job::kAudience,
          .arguments = {kModelOperand,
                        {"--item", Takes::kMany, "ID", "The items, each of which gets a list.", /*required=*/true},
                        kFormatFlag,
                        kRawFlag},
          .run = RunAudience};
}

}  // namespace walnut::cli
