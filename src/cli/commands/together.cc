#include "cli/lists.h"
#include "cli/row_printer.h"
#include "jobs/warnings.h"

namespace walnut::cli {
namespace {

Status RunTogether(const Invocation& invocation, Console& console) {
  const Model model = Model::Load(invocation.One("MODEL"));
  const ItemColumns described(model, invocation.options);
  const Ranking list = model.Together(invocation.All("--item"), invocation.options.list);

  const bool shows_source = FormatOf(invocation, console) != Format::kTable || list.source == Source::kFallback;
  RowPrinter rows(invocation, console,
                  described.After({{"rank", jobs::Align::kRight},
                                   {"item"},
                                   {"score", jobs::Align::kRight},
                                   {.name = "source", .is_shown = shows_source}}));
  int64_t rank = invocation.options.list.offset;
  for (const Scored& item : list.items) {
    described.Print(item.row, rows.Integer(++rank).Text(item.id).Number(item.score).Text(Name(list.source)));
  }
  rows.Finish();
  console.Warn(jobs::UnknownWarning(list.unknown));
  console.Warn(jobs::NoBasketsWarning(model.info()));
  return kSuccess;
}

}  // namespace

Command TogetherCommand() {
  return {.name = "together",
          .summary = "List what goes in one basket with some items, for a product page or a cart.",
          .usages = {"MODEL --item ID... [options]"},
          .details =
              "The model must be a blend or a neighbours model. An item that shares no basket with the cart has a "
              "score of 0 or less, and only fills up the list.",
          .examples = {"walnut together blend.walnut --item jazz-1 jazz-2"},
          .job = jobs::Job::kTogether,
          .arguments = {kModelOperand,
                        {"--item", Takes::kMany, "ID", "The items of one cart.", /*required=*/true},
                        kFormatFlag,
                        kRawFlag},
          .run = RunTogether};
}

}  // namespace walnut::cli
