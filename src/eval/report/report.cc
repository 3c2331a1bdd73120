#include "walnut/report.h"

#include <algorithm>

#include "core/errors.h"
#include "eval/report/sections.h"
#include "eval/report/style.h"
#include "eval/wording.h"
#include "walnut/runtime.h"

namespace walnut {
namespace eval {
namespace {

// The page in a sentence, and its warnings.
Html Findings(const Evaluation& evaluation) {
  const Baseline& best =
      *std::ranges::max_element(evaluation.baselines, {}, [](const Baseline& one) { return one.scores.ndcg.value; });
  Html findings("<p>");
  if (const auto& ratings = evaluation.ratings) {
    findings.Add("The RMSE of its ratings is <b>{:.4f}</b>, against {:.4f} for user and item biases. ",
                 ratings->rmse.value, ratings->biases.rmse.value);
  }
  findings.Add("<b>{}</b> of test users find something that they went on to choose among the model's top {}. ",
               Percent(evaluation.scores.hit_rate.value), evaluation.k);
  findings.Add("With the best baseline, {}, {} do.</p>", Spaced(best.name), Percent(best.scores.hit_rate.value));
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
{1}
</head>
<body><main>
<p class="brand">WALNUT</p><h1>{0}</h1>
{2}<footer>Made by Walnut {3}.</footer>
</main></body>
</html>
)",
              title, Style(), body, Version());
}

}  // namespace
}  // namespace eval

std::string HtmlReport(const Model& model, const ReportOptions& options) {
  eval::Html body;
  if (const auto& evaluation = options.evaluation) {
    if (evaluation->baselines.empty()) throw InvalidArgument("the report's evaluation must come from Evaluate");
    body.Add("{}{}{}", eval::Findings(*evaluation), eval::ScoresSection(*evaluation, options.evaluation_note),
             eval::GroupsSection(*evaluation));
  }
  body.Add("{}{}{}", eval::ReadingSection(model.info(), options), eval::TrainingSection(model.info(), options.tuning),
           eval::ItemsSection(model));
  if (options.show_users) body.Add("{}", eval::UsersSection(model));
  return eval::Page(options.title.empty() ? "Model report" : options.title, body).markup();
}

}  // namespace walnut
