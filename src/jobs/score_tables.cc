#include "jobs/score_tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "eval/named_metrics.h"
#include "eval/wording.h"
#include "jobs/text_table.h"

namespace walnut::jobs {
namespace {

// A row for each metric, and a column for the model, its interval and each rival.
class ScoreTable {
 public:
  ScoreTable(std::string_view corner, const std::vector<std::string>& rivals) : table_(Columns(rivals.size())) {
    for (const std::string_view heading : {corner, {"model"}, {"95% interval"}}) table_.Add(heading);
    for (const std::string& rival : rivals) table_.Add(rival);
  }

  // `values` has the model's first.
  void AddRow(std::string_view label, const std::vector<double>& values, std::string_view interval) {
    table_.Add(label);
    for (size_t i = 0; i < values.size(); ++i) {
      table_.Add(fmt::format("{:.4f}", values[i]));
      if (i == 0) table_.Add(interval);
    }
  }

  template <typename Scored>
  void AddRow(std::string_view label, const std::vector<const Scored*>& all, Estimate Scored::* member) {
    std::vector<double> values;
    values.reserve(all.size());
    for (const Scored* scored : all) values.push_back((scored->*member).value);
    AddRow(label, values, Interval(all[0]->*member));
  }

  std::string Take() { return "\n" + table_.Take(); }

 private:
  static std::vector<Align> Columns(size_t rivals) {
    std::vector<Align> columns(3 + rivals, Align::kRight);
    columns[0] = Align::kLeft;
    return columns;
  }

  TextTable table_;
};

std::string RatingTable(const Evaluation& evaluation) {
  if (!evaluation.ratings) return "";
  std::vector<std::string> rivals = {"biases"};
  std::vector<const RatingErrors*> all = {&*evaluation.ratings, &evaluation.ratings->biases};
  if (evaluation.against && evaluation.against->ratings) {
    rivals.emplace_back("earlier model");
    all.push_back(&*evaluation.against->ratings);
  }
  ScoreTable table("", rivals);
  table.AddRow("RMSE", all, &RatingErrors::rmse);
  table.AddRow("MAE", all, &RatingErrors::mae);
  return table.Take();
}

std::string RankingTables(const Evaluation& evaluation) {
  std::vector<std::string> rivals;
  std::vector<const Scores*> all = {&evaluation.scores};
  if (evaluation.without_rules) {
    rivals.emplace_back("without rules");
    all.push_back(&evaluation.without_rules->scores);
  }
  for (const Baseline& baseline : evaluation.baselines) {
    rivals.push_back(eval::Spaced(baseline.name));
    all.push_back(&baseline.scores);
  }
  if (evaluation.against) {
    rivals.emplace_back("earlier model");
    all.push_back(&evaluation.against->scores);
  }
  const auto table_of = [&](std::string_view corner, const std::vector<const Metrics*>& parts) {
    ScoreTable table(corner, rivals);
    for (const eval::NamedMetric& metric : eval::kMetrics) {
      table.AddRow(fmt::format("{}@{}", metric.label, evaluation.k), parts, metric.member);
    }
    return table;
  };

  ScoreTable whole = table_of("", {all.begin(), all.end()});
  const auto add_row = [&](std::string_view label, const auto& value_of) {
    std::vector<double> values(all.size());
    std::ranges::transform(all, values.begin(), value_of);
    whole.AddRow(label, values, "");
  };
  add_row("Coverage", &Scores::coverage);
  add_row("Novelty", &Scores::novelty);
  if (std::ranges::all_of(all, [](const Scores* scores) { return scores->diversity.has_value(); })) {
    add_row("Diversity", [](const Scores* scores) { return *scores->diversity; });
  }
  std::string text = whole.Take();

  for (const auto& [corner, part] :
       {std::pair{"New items", &Scores::new_items}, {"Repeats", &Scores::repeated_items}}) {
    std::vector<const Metrics*> parts;
    for (const Scores* scores : all) {
      if (scores->*part) parts.push_back(&*(scores->*part));
    }
    if (parts.size() == all.size() && parts[0]->users > 0) text += table_of(corner, parts).Take();
  }
  return text;
}

std::string PartTable(std::string_view corner, const std::optional<CataloguePart>& part, int k) {
  if (!part) return "";
  ScoreTable table(corner, {"content neighbours"});
  for (const eval::NamedMetric& metric : eval::kMetrics) {
    table.AddRow<Metrics>(fmt::format("{}@{}", metric.label, k), {&part->scores, &part->content_neighbours},
                          metric.member);
  }
  return table.Take();
}

}  // namespace

std::string Interval(const Estimate& estimate) { return fmt::format("{:.4f} to {:.4f}", estimate.low, estimate.high); }

std::string ScoreTables(const Evaluation& evaluation) {
  return RatingTable(evaluation) + RankingTables(evaluation) +
         PartTable("Warm items", evaluation.warm_items, evaluation.k) +
         PartTable("Cold items", evaluation.cold_items, evaluation.k);
}

std::string ComparisonTable(const ComparisonFacts& facts) {
  std::vector<Align> columns(1 + facts.kinds.size(), Align::kRight);
  columns[0] = Align::kLeft;
  TextTable table(columns);
  table.Add("");
  for (size_t kind = 0; kind < facts.kinds.size(); ++kind) table.Add(facts.NameOf(kind));
  for (const eval::NamedMetric& metric : eval::kMetrics) {
    table.Add(fmt::format("{}@{}", metric.label, facts.kinds[0].evaluation.k));
    for (const EvaluationFacts& one : facts.kinds) {
      table.Add(fmt::format("{:.4f}", (one.evaluation.scores.*metric.member).value));
    }
  }
  table.Add("Coverage");
  for (const EvaluationFacts& one : facts.kinds) table.Add(fmt::format("{:.4f}", one.evaluation.scores.coverage));
  table.Add("Novelty");
  for (const EvaluationFacts& one : facts.kinds) table.Add(fmt::format("{:.4f}", one.evaluation.scores.novelty));
  for (const auto& [label, part] : {std::pair{"Warm", &Evaluation::warm_items}, {"Cold", &Evaluation::cold_items}}) {
    if (std::ranges::none_of(facts.kinds,
                             [part = part](const EvaluationFacts& one) { return (one.evaluation.*part).has_value(); }))
      continue;
    table.Add(fmt::format("{} NDCG@{}", label, facts.kinds[0].evaluation.k));
    for (const EvaluationFacts& one : facts.kinds)
      table.Add(one.evaluation.*part ? fmt::format("{:.4f}", (one.evaluation.*part)->scores.ndcg.value) : "");
  }
  table.Add("Seconds to train");
  for (const EvaluationFacts& one : facts.kinds) table.Add(fmt::format("{:.1f}", one.training->seconds));
  return "\n" + table.Take();
}

}  // namespace walnut::jobs
