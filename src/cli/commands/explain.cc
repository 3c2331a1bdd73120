#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/lists.h"
#include "cli/row_printer.h"
#include "core/counted.h"
#include "jobs/cells.h"
#include "models/kind.h"

namespace walnut::cli {
namespace {

constexpr size_t kRowsInTable = 10;

std::string Heading(const Model& model, const std::string& item, const Explanation& why) {
  const std::string_view title = model.Title(*model.FindItem(item));
  const std::string name = title.empty() ? item : fmt::format("{}, item {},", title, item);
  const std::string score = fmt::format("{} scores {:.4f}", jobs::Printable(name), why.score);
  if (why.reasons.empty()) return score + ", because of:\n\n";
  return fmt::format("{}:\n\n  - {}\n\nThe score is made up of:\n\n", score, fmt::join(why.reasons, "\n  - "));
}

Status RunExplain(const Invocation& invocation, Console& console) {
  const bool is_for_visitor = AsksForVisitor(invocation, {"--user"});
  const History history = HistoryOf(invocation);
  const Model model = jobs::AsAsked(Model::Load(invocation.One("MODEL")), invocation.options);
  const std::string& item = invocation.One("--item");
  const Explanation why =
      is_for_visitor ? model.ExplainForHistory(history, item) : model.Explain(invocation.One("--user"), item);

  // A script gets every part. A person gets the largest, and the sum of the others.
  const bool is_table = FormatOf(invocation, console) == Format::kTable;
  const std::span<const Scored> parts = why.contributions;
  const size_t shown = is_table && parts.size() > kRowsInTable + 1 ? kRowsInTable : parts.size();
  if (is_table) console.Print(Heading(model, item, why));
  RowPrinter rows(invocation, console,
                  {{"item"}, {"contribution", jobs::Align::kRight}, {.name = "title", .is_shown = HasTitles(model)}});
  for (const Scored& part : parts.first(shown)) rows.Text(part.id).Number(part.score).Text(model.Title(part.row));
  if (shown < parts.size()) {
    float rest = 0;
    for (const Scored& part : parts.subspan(shown)) rest += part.score;
    const std::string label = Counted(std::ssize(parts.subspan(shown)), "other");
    rows.Text(fmt::format("({})", label)).Number(rest).Missing();
  }
  const std::string base = fmt::format("({})", models::KindOf(model.info().settings).explanation_base);
  if (why.base != 0) (is_table ? rows.Text(base) : rows.Missing()).Number(why.base).Missing();
  rows.Finish();
  if (!is_table && !why.reasons.empty()) console.Note(fmt::format("Reasons: {}.\n", fmt::join(why.reasons, "; ")));
  console.Warn(jobs::UnknownWarning(why.unknown));
  return kSuccess;
}

}  // namespace

Command ExplainCommand() {
  return {.name = "explain",
          .summary = "Show which of a user's items lead to a recommendation.",
          .usages = {"MODEL (--user ID | --history ITEM...) --item ID [options]"},
          .details =
              "The contributions add up to the item's score for that history. A table shows the ten largest; "
              "CSV and JSON Lines have them all. A blend also gives its reasons in words.",
          .examples = {"walnut explain model.walnut --user 1 --item jazz-3"},
          .job = jobs::Job::kExplain,
          .arguments = {kModelOperand,
                        {"--user", Takes::kOne, "ID", "Whose history to use."},
                        kHistoryFlag,
                        kValuesFlag,
                        kTypesFlag,
                        kTimesFlag,
                        kFeaturesFlag,
                        {"--item", Takes::kOne, "ID", "The item to explain.", true},
                        kFormatFlag,
                        kRawFlag},
          .run = RunExplain};
}

}  // namespace walnut::cli
