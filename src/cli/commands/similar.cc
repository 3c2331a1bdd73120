#include "cli/lists.h"
#include "cli/row_printer.h"

namespace walnut::cli {
namespace {

void SimilarToAll(const Model& model, const ListOptions& options, Console& console, RowPrinter& rows) {
  StreamLists(
      model.info().items, model, options, console, [&](RowRange items) { return model.SimilarAll(options, items); },
      [&](int64_t item, const Rankings& lists, int64_t q) {
        for (int64_t i = lists.offsets[q]; i < lists.offsets[q + 1]; ++i) {
          rows.Text(model.ItemId(item)).Integer(i - lists.offsets[q] + 1).Text(model.ItemId(lists.rows[i]));
          rows.Number(lists.scores[i]).Boolean(model.IsCold(lists.rows[i])).Text(model.Title(lists.rows[i]));
        }
      });
}

Status RunSimilar(const Invocation& invocation, Console& console) {
  invocation.RequireOneOf({"--item", "--user", "--all"});
  const Model model = Model::Load(invocation.One("MODEL"));
  const ListOptions& options = invocation.options.list;
  const bool of_users = invocation.Has("--user");
  RowPrinter rows(invocation, console,
                  {{of_users ? "user" : "item"},
                   {"rank", jobs::Align::kRight},
                   {"similar"},
                   {"score", jobs::Align::kRight},
                   {.name = "cold", .is_shown = !of_users && HasColdItems(model)},
                   {.name = "title", .is_shown = !of_users && HasTitles(model)}});
  if (invocation.Has("--all")) SimilarToAll(model, options, console, rows);

  std::vector<std::string> unknown;
  for (const std::string& id : invocation.All(of_users ? "--user" : "--item")) {
    const Ranking list = of_users ? model.SimilarUsers(id, options) : model.Similar(id, options);
    const std::string_view stored_id = of_users ? model.UserId(*model.FindUser(id)) : model.ItemId(*model.FindItem(id));
    int64_t rank = 0;
    for (const Scored& other : list.items) {
      rows.Text(stored_id).Integer(++rank).Text(other.id).Number(other.score);
      rows.Boolean(!of_users && model.IsCold(other.row)).Text(of_users ? "" : model.Title(other.row));
    }
    unknown = list.unknown;  // The filters are the same for each.
  }
  rows.Finish();
  console.Warn(jobs::UnknownWarning(unknown));
  return kSuccess;
}

}  // namespace

Command SimilarCommand() {
  return {.name = "similar",
          .summary = "List the items most like an item, or the users most like a user.",
          .usages = {"MODEL (--item ID... | --user ID... | --all) [options]"},
          .details =
              "The score is the cosine of the two vectors, from -1 to 1; under explicit feedback, few ratings shrink "
              "it. With --user, --only and --exclude "
              "name users.",
          .examples = {"walnut similar model.walnut --item jazz-1", "walnut similar model.walnut --all > similar.csv"},
          .job = jobs::Job::kSimilar,
          .arguments = {kModelOperand,
                        {"--item", Takes::kMany, "ID", "The items to find neighbours for."},
                        {"--user", Takes::kMany, "ID", "The users to find neighbours for."},
                        {"--all", Takes::kNothing, "", "Every item of the model."},
                        kFormatFlag,
                        kRawFlag},
          .run = RunSimilar};
}

}  // namespace walnut::cli
