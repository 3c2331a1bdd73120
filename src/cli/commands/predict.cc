#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/lists.h"
#include "cli/row_printer.h"
#include "core/counted.h"
#include "data/read/pairs.h"

namespace walnut::cli {
namespace {

Status RunPredict(const Invocation& invocation, Console& console) {
  const Model model = jobs::AsAsked(Model::Load(invocation.One("MODEL")), invocation.options);
  RowPrinter rows(invocation, console,
                  {{"user"},
                   {"item"},
                   {"score", jobs::Align::kRight},
                   {.name = "cold", .is_shown = HasColdItems(model)},
                   {.name = "title", .is_shown = HasTitles(model)}});
  const IdPairs pairs =
      data::ReadPairsLike(invocation.One("PAIRS"), invocation.options.read, model.info().read_options);
  const std::vector<float> scores = model.PredictBatch(pairs.users, pairs.items);
  for (size_t i = 0; i < scores.size() && console.has_reader(); ++i) {
    const int32_t item = HasTitles(model) || HasColdItems(model) ? model.FindItem(pairs.items[i]).value_or(-1) : -1;
    rows.Text(pairs.users[i]).Text(pairs.items[i]).Number(scores[i]);
    rows.Boolean(item >= 0 && model.IsCold(item)).Text(item >= 0 ? model.Title(item) : "");
  }
  rows.Finish();
  for (const std::string& note : pairs.notes) console.Warn(note);
  if (const int64_t unknown = std::ranges::count_if(scores, [](float score) { return std::isnan(score); })) {
    console.Warn(fmt::format("No score for {} with an unknown user or item.", Counted(unknown, "pair")));
  }
  return kSuccess;
}

}  // namespace

Command PredictCommand() {
  return {.name = "predict",
          .summary = "Score given pairs of a user and an item.",
          .usages = {"MODEL PAIRS [options]"},
          .details =
              "PAIRS is a table in any form that a log may have, or - for standard input. The scores come in "
              "its order, and are ratings if the model was trained with --feedback explicit. A pair with an "
              "unknown id gets an empty score.",
          .examples = {"walnut predict model.walnut pairs.csv > scores.csv"},
          .job = jobs::Job::kPredict,
          .arguments = {kModelOperand, {.name = "PAIRS", .required = true}, kFormatFlag, kRawFlag},
          .run = RunPredict};
}

}  // namespace walnut::cli
