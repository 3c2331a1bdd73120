#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "core/counted.h"
#include "eval/named_metrics.h"
#include "eval/report/charts.h"
#include "eval/report/sections.h"
#include "eval/wording.h"

namespace walnut::eval {
namespace {

struct Entrant {
  std::string label;
  std::string tone;
  const Scores* scores;
  const Lead* lead;  // The model's over this one, in NDCG; or null.
};

std::vector<Entrant> Entrants(const Evaluation& evaluation) {
  std::vector<Entrant> entrants = {{"Model", "model", &evaluation.scores, nullptr}};
  if (const auto& free = evaluation.without_rules)
    entrants.push_back({"Without rules", "earlier", &free->scores, &free->lead});
  if (const auto& earlier = evaluation.against) {
    entrants.push_back({"Earlier model", "earlier", &earlier->scores, earlier->ratings ? nullptr : &earlier->lead});
  }
  for (const Baseline& baseline : evaluation.baselines) {
    entrants.push_back({Capitalised(Spaced(baseline.name)), baseline.name, &baseline.scores, &baseline.lead});
  }
  return entrants;
}

Html EstimateCell(const Estimate& estimate) {
  return Html("<td>{:.4f}<small>{:.4f}–{:.4f}</small></td>", estimate.value, estimate.low, estimate.high);
}

Html LeadCell(const Lead* lead) {
  if (lead == nullptr) return Html("<td></td>");
  const bool decided = lead->verdict != Verdict::kUndecided;
  const bool ahead = lead->verdict == Verdict::kBetter;
  const std::string_view word = decided ? (ahead ? "ahead" : "behind") : "undecided";
  return Html(R"(<td class="{0}">{1:+.4f} {0}<small>{2:+.4f} to {3:+.4f}</small></td>)", word, lead->difference.value,
              lead->difference.low, lead->difference.high);
}

Html MetricsHead(int k) {
  Html head("<th>At {}</th>", k);
  for (const NamedMetric& metric : kMetrics) head.Add("<th>{}</th>", metric.label);
  return head;
}

Html MetricsCells(std::string_view label, const Metrics& metrics) {
  Html cells("<td>{}</td>", label);
  for (const NamedMetric& metric : kMetrics) cells.Add("{}", EstimateCell(metrics.*metric.member));
  return cells;
}

Html ScoresTable(const std::vector<Entrant>& entrants, int k) {
  Html rows;
  for (const auto& [label, tone, scores, lead] : entrants) {
    rows.Add(R"(<tr class="{}">{}<td>{}</td><td>{:.1f}</td><td>{}</td>{}</tr>)", tone == "model" ? "chosen" : "",
             MetricsCells(label, *scores), Percent(scores->coverage), scores->novelty,
             scores->diversity ? fmt::format("{:.2f}", *scores->diversity) : "", LeadCell(lead));
  }
  return Table(MetricsHead(k).Add("<th>Coverage</th><th>Novelty</th><th>Diversity</th><th>Model's lead in NDCG</th>"),
               rows);
}

Html PartTable(std::string_view title, std::optional<Metrics> Scores::* part, const std::vector<Entrant>& entrants,
               int k) {
  if (!(entrants[0].scores->*part)) return {};
  Html rows;
  for (const Entrant& entrant : entrants)
    rows.Add("<tr>{}</tr>", MetricsCells(entrant.label, *(entrant.scores->*part)));
  return Html("<h3>{}</h3>{}", title, Table(MetricsHead(k), rows));
}

Html CataloguePartTable(std::string_view adjective, const std::optional<CataloguePart>& part, int k) {
  if (!part) return {};
  const Html rows(R"(<tr class="chosen">{}<td></td></tr><tr>{}{}</tr>)", MetricsCells("Model", part->scores),
                  MetricsCells("Content neighbours", part->content_neighbours), LeadCell(&part->lead));
  return Html("<h3>On the {} {} items alone, with {}</h3>{}", Count(part->items), adjective,
              Counted(part->pairs, "test pair"), Table(MetricsHead(k).Add("<th>Model's lead in NDCG</th>"), rows));
}

Html MetricChart(std::string_view title, Estimate Metrics::* metric, const std::vector<Entrant>& entrants) {
  std::vector<Bar> bars;
  bars.reserve(entrants.size());
  for (const Entrant& entrant : entrants) bars.push_back({entrant.label, entrant.tone, entrant.scores->*metric});
  return BarChart(title, bars);
}

Html RatingsChart(std::string_view title, Estimate RatingErrors::* error, const Evaluation& evaluation) {
  std::vector<Bar> bars = {{"Model", "model", *evaluation.ratings.*error}};
  if (evaluation.against && evaluation.against->ratings) {
    bars.push_back({"Earlier model", "earlier", *evaluation.against->ratings.*error});
  }
  bars.push_back({"User and item biases", "biases", evaluation.ratings->biases.*error});
  return BarChart(title, bars);
}

Html TestFacts(const Evaluation& evaluation) {
  const auto share = [](int64_t part, int64_t whole) { return Percent(static_cast<double>(part) / whole); };
  Html facts("{}{}{}{}{}", Fact("Test users", Count(evaluation.users)),
             Fact("New to the model", share(evaluation.unknown_users, evaluation.users)),
             Fact("Test pairs", Count(evaluation.pairs)),
             Fact("With a new item", share(evaluation.unknown_item_pairs, evaluation.pairs)),
             Fact("Repeats", Percent(evaluation.repeat_share())));
  if (evaluation.against) facts.Add("{}", Fact("Overlap of lists", Percent(evaluation.against->overlap)));
  return Facts(facts);
}

Html Glossary(const Evaluation& evaluation) {
  std::string text =
      "Recall is the share of a user's test items that the list found; NDCG also rewards finding them early. Small "
      "figures and black lines are 95% intervals. Novelty is how rare the listed items are, in bits, and diversity is "
      "one less the mean cosine within a list.";
  for (const Baseline& baseline : evaluation.baselines) {
    text += fmt::format(" {} lists {}.", Capitalised(Spaced(baseline.name)), baseline.description);
  }
  return Note(text);
}

Html GroupChart(std::string_view title, const std::vector<Group>& groups, std::vector<double> Scores::* values,
                const std::vector<Entrant>& entrants) {
  int64_t total = 0;
  for (const Group& group : groups) total += group.size;
  std::vector<Category> categories;
  for (const auto& [least, most, size] : groups) {
    const bool is_last = categories.size() + 1 == groups.size();
    std::string label = is_last ? fmt::format("{}+", least) : fmt::format("{}–{}", least, most);
    if (least == most) label = least == 0 ? "new" : std::to_string(least);
    categories.push_back({std::move(label), Percent(std::max(static_cast<double>(size) / total, 0.001))});
  }
  std::vector<Series> series;
  series.reserve(entrants.size());
  for (const Entrant& entrant : entrants) series.push_back({entrant.label, entrant.tone, entrant.scores->*values});
  return ColumnChart(title, categories, series);
}

}  // namespace

Html ScoresSection(const Evaluation& evaluation, std::string_view note) {
  const std::vector<Entrant> entrants = Entrants(evaluation);
  const int k = evaluation.k;
  Html body("{}{}",
            Note(fmt::format("{}{}Each test user gets {} items from the whole catalogue, {} those already seen.", note,
                             note.empty() ? "" : " ", k, evaluation.include_seen ? "including" : "less")),
            TestFacts(evaluation));
  if (evaluation.ratings) {
    body.Add("{}", Halves(RatingsChart("RMSE of ratings (lower is better)", &RatingErrors::rmse, evaluation),
                          RatingsChart("MAE of ratings (lower is better)", &RatingErrors::mae, evaluation)));
  }
  body.Add("{}{}{}{}{}{}{}",
           Halves(MetricChart(fmt::format("NDCG@{}", k), &Metrics::ndcg, entrants),
                  MetricChart(fmt::format("Recall@{}", k), &Metrics::recall, entrants)),
           ScoresTable(entrants, k), PartTable("On items new to the user", &Scores::new_items, entrants, k),
           PartTable("On repeated items", &Scores::repeated_items, entrants, k),
           CataloguePartTable("warm", evaluation.warm_items, k), CataloguePartTable("cold", evaluation.cold_items, k),
           Glossary(evaluation));
  return Section("Scores against baselines", body);
}

Html GroupsSection(const Evaluation& evaluation) {
  const std::vector<Entrant> entrants = Entrants(evaluation);
  const Html users = GroupChart(fmt::format("NDCG@{} by the user's items in training", evaluation.k),
                                evaluation.user_groups, &Scores::ndcg_by_activity, entrants);
  const Html items = GroupChart(fmt::format("Recall@{} by the item's users in training", evaluation.k),
                                evaluation.item_groups, &Scores::recall_by_popularity, entrants);
  return Section("By activity and popularity",
                 Html("{}{}", Note("Under each group is its share of the test users, or of the test pairs."),
                      Halves(users, items)));
}

}  // namespace walnut::eval
