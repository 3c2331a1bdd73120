#include "walnut/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/errors.h"
#include "eval/named_metrics.h"
#include "eval/report/page.h"
#include "eval/report/sections.h"
#include "eval/report/style.h"
#include "eval/wording.h"
#include "models/model_data.h"
#include "models/popularity.h"
#include "walnut/runtime.h"

namespace walnut {
namespace eval {
namespace {

Html Tile(std::string_view figure, std::string_view meaning, std::string_view context) {
  return Html("<div><b>{}</b>{}<small>{}</small></div>", figure, meaning, context);
}

// Returns a sentence for each baseline that leads in a ranking metric, such as " Buy again leads in Recall@10."
std::string BaselineLeads(const Evaluation& evaluation) {
  std::string text;
  for (const Baseline& baseline : evaluation.baselines) {
    std::vector<std::string> leads;
    for (const NamedMetric& metric : kMetrics) {
      const double theirs = (baseline.scores.*metric.member).value;
      const double own = (evaluation.scores.*metric.member).value;
      if (theirs > own)
        leads.push_back(fmt::format("{}@{} ({:.4f} against {:.4f})", metric.label, evaluation.k, theirs, own));
    }
    if (leads.empty()) continue;
    text += fmt::format(" {} leads in {}.", Capitalised(Spaced(baseline.name)), fmt::join(leads, ", "));
  }
  return text;
}

Html Praise(const Evaluation& evaluation) {
  const auto is_beaten = [](const Baseline& one) { return one.lead.verdict == Verdict::kBetter; };
  if (!evaluation.warnings.empty() || !std::ranges::all_of(evaluation.baselines, is_beaten)) return {};
  std::string comparison;
  if (evaluation.against) {
    const std::string metric = evaluation.against->metric == "rmse" ? "RMSE" : fmt::format("NDCG@{}", evaluation.k);
    comparison = evaluation.against->lead.verdict == Verdict::kBetter
                     ? fmt::format(" It beats the earlier model in {}.", metric)
                     : fmt::format(" In {} it is not clearly better or worse than the earlier model.", metric);
  }
  return Html(
      R"(<p class="verdict">The model{} beats every baseline in NDCG@{}, by more than chance can explain.{}{}</p>)",
      evaluation.without_rules ? " without the rules" : "", evaluation.k, BaselineLeads(evaluation), comparison);
}

// The page in three figures, and its warnings.
Html Findings(const Evaluation& evaluation) {
  const Scores& own = evaluation.scores;
  const Baseline& best =
      *std::ranges::max_element(evaluation.baselines, {}, [](const Baseline& one) { return one.scores.ndcg.value; });
  const auto against = [&](std::string_view figure) { return fmt::format("{}: {}", Spaced(best.name), figure); };
  const Html quality =
      evaluation.ratings
          ? Tile(fmt::format("{:.3f}", evaluation.ratings->rmse.value), "RMSE of its ratings, where 0 is perfect",
                 fmt::format("user and item biases: {:.3f}", evaluation.ratings->biases.rmse.value))
          : Tile(fmt::format("{:.3f}", own.ndcg.value), fmt::format("NDCG@{}, where 1 is a perfect list", evaluation.k),
                 against(fmt::format("{:.3f}", best.scores.ndcg.value)));
  Html findings(R"(<div class="tiles">{}{}{}</div>)", quality,
                Tile(Percent(own.hit_rate.value), fmt::format("of test users got a hit in their top {}", evaluation.k),
                     against(Percent(best.scores.hit_rate.value))),
                Tile(Percent(own.coverage), "of the catalogue is recommended", against(Percent(best.scores.coverage))));
  findings.Add("{}", Praise(evaluation));
  for (const std::string& warning : evaluation.warnings) findings.Add(R"(<p class="warning">{}</p>)", warning);
  return findings;
}

// The policy makes a browser refuse scripts and requests, as a second guard behind the escaping.
Html Page(std::string_view title, const Html& body) {
  return Html(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}</style>
</head>
<body><main>
<p class="brand">WALNUT</p><h1>{0}</h1>
{2}<footer>Made by Walnut {3}.</footer>
</main></body>
</html>
)",
              title, Html::Verbatim(kStyle), body, Version());
}

}  // namespace
}  // namespace eval

std::string HtmlReport(const Model& model, const ReportOptions& options) {
  return eval::HtmlReport(model, {model.info(), models::Popularity(models::DataOf(model).pairs)}, options);
}

std::string eval::HtmlReport(const Model& model, const Census& census, const ReportOptions& options) {
  Html body;
  if (const auto& evaluation = options.evaluation) {
    if (evaluation->baselines.empty()) throw InvalidArgument("the report's evaluation must come from Evaluate");
    body.Add("{}{}{}", Findings(*evaluation), ScoresSection(*evaluation, options.evaluation_note),
             GroupsSection(*evaluation));
  }
  body.Add("{}{}{}", ReadingSection(census.model, options), TrainingSection(census.model, options.tuning),
           ItemsSection(model, census.item_users));
  if (options.show_users) body.Add("{}", UsersSection(model));
  return Page(options.title.empty() ? "Model report" : options.title, body).markup();
}

}  // namespace walnut
