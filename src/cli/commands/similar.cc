#include "cli/lists.h"
#include "cli/row_printer.h"

namespace walnut::cli {
namespace {

void ListSimilarItems(const Model& model, const Invocation& invocation, Console& console) {
  const ListOptions& options = invocation.options.list;
  const ItemColumns described(model, invocation.options);
  RowPrinter rows(
      invocation, console,
      described.After({{"item"}, {"rank", jobs::Align::kRight}, {"similar"}, {"score", jobs::Align::kRight}}));
  const auto print = [&](int64_t item, int64_t place, int32_t other, float score) {
    rows.Text(model.ItemId(item)).Integer(options.offset + place + 1).Text(model.ItemId(other)).Number(score);
    described.Print(other, rows);
  };
  if (invocation.Has("--all")) {
    StreamLists(
        model.info().items, model, options, console, [&](RowRange items) { return model.SimilarAll(options, items); },
        [&](int64_t item, const Rankings& lists, int64_t q) {
          for (int64_t i = lists.offsets[q]; i < lists.offsets[q + 1]; ++i) {
            print(item, i - lists.offsets[q], lists.rows[i], lists.scores[i]);
          }
        });
  }
  std::vector<std::string> unknown;
  for (const std::string& id : invocation.All("--item")) {
    const Ranking list = model.Similar(id, options);
    int64_t place = 0;
    for (const Scored& other : list.items) print(*model.FindItem(id), place++, other.row, other.score);
    unknown = list.unknown;  // The filters are the same for each.
  }
  rows.Finish();
  console.Warn(jobs::UnknownWarning(unknown));
}

void ListSimilarUsers(const Model& model, const Invocation& invocation, Console& console) {
  if (!invocation.options.show.empty()) throw jobs::UsageError("--show gives attributes of items, and not of users");
  PrintUserLists(
      invocation, console, {"user", "similar"},
      [&](const std::string& user) { return model.SimilarUsers(user, invocation.options.list); },
      [&](const std::string& user) { return model.UserId(*model.FindUser(user)); });
}

Status RunSimilar(const Invocation& invocation, Console& console) {
  invocation.RequireOneOf({"--item", "--user", "--all"});
  const Model model = Model::Load(invocation.One("MODEL"));
  (invocation.Has("--user") ? ListSimilarUsers : ListSimilarItems)(model, invocation, console);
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
