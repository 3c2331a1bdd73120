// Questions by id: the ids become rows, lists.h answers, and the rows become ids again.

#include "models/retrieval/questions.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/errors.h"
#include "core/parallel.h"
#include "models/kind.h"
#include "models/model_data.h"

namespace walnut {
namespace models {
namespace {

std::vector<int32_t> RowsOf(std::span<const std::string> ids, const data::Ids& known) {
  std::vector<int32_t> rows(ids.size());
  ParallelFor(std::ssize(ids), 4096, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) rows[i] = known.Find(ids[i]);
  });
  return rows;
}

std::vector<int32_t> RowsOf(RowRange range, const data::Ids& known) {
  if (range.begin < 0 || range.end < range.begin) {
    throw InvalidArgument("a range of rows needs 0 <= begin <= end, got {} and {}", range.begin, range.end);
  }
  const auto begin = static_cast<int32_t>(std::min<int64_t>(range.begin, known.size()));
  std::vector<int32_t> rows(std::min<int64_t>(range.end, known.size()) - begin);
  std::iota(rows.begin(), rows.end(), begin);
  return rows;
}

Rankings WithUnknown(Rankings rankings, const Filter& filter) {
  rankings.unknown = filter.unknown();
  return rankings;
}

// Each item's own cells go into the conditions, so the items cannot share a filter or a scan.
Rankings NeighboursOneByOne(const Model& model, std::span<const int32_t> items, const ListOptions& options) {
  Rankings all = {.unknown = Filter(model, options, Side::kItems, items).unknown()};
  for (const int32_t& item : items) {
    const Filter filter(model, options, Side::kItems, std::span(&item, 1));
    const Rankings one = NeighbourLists(model, {&item, 1}, filter.rows());
    all.rows.insert(all.rows.end(), one.rows.begin(), one.rows.end());
    all.scores.insert(all.scores.end(), one.scores.begin(), one.scores.end());
    all.offsets.push_back(std::ssize(all.rows));
    all.sources.push_back(one.sources.front());
  }
  return all;
}

// Puts what the model lacks of the history before the answer's own unknown names.
Ranking AnswerForHistory(const Model& model, const History& history, FunctionRef<Ranking(const Query&)> answer) {
  std::vector<std::string> unknown;
  const std::vector<PastEvent> events = EventsOf(model, history, unknown);
  const UserFeatures features = FeaturesOf(model, history.features, unknown);
  Ranking ranking = answer(QueryOfHistory(model, events, features));
  DropRepeatedNames(unknown);
  ranking.unknown.insert(ranking.unknown.begin(), unknown.begin(), unknown.end());
  return ranking;
}

}  // namespace

int32_t RequireRow(const Model& model, Side side, std::string_view id) {
  const data::Ids& known = DataOf(model).ids(side);
  const int32_t row = known.Find(id);
  if (row != kUnknownRow) return row;
  const std::string_view what = side == Side::kItems ? "item" : "user";
  if (known.size() == 0) throw NotFound("the model has no {} {}, nor any other", what, Quoted(id));
  throw NotFound("the model has no {0} {1}; its {0} ids look like {2}", what, Quoted(id), Quoted(known.Key(0)));
}

void RequireAbility(const Model& model, bool KindDef::* ability, std::string_view answers) {
  const KindDef& kind = KindOf(model.info().settings);
  if (kind.*ability) return;
  const std::string subject =
      kind.is_personal ? fmt::format("the {} model", kind.name) : "a popularity model gives everyone one list, so it";
  throw FailedPrecondition("{} has no {}; train with --model wals", subject, answers);
}

Ranking OnlyListOf(const Model& model, Side side, const Rankings& rankings, const Filter& filter) {
  const data::Ids& ids = DataOf(model).ids(side);
  Ranking ranking = {.source = rankings.sources.front(), .unknown = filter.unknown()};
  for (size_t i = 0; i < rankings.rows.size(); ++i) {
    ranking.items.push_back({std::string(ids.Key(rankings.rows[i])), rankings.rows[i], rankings.scores[i]});
  }
  return ranking;
}

Ranking RankingFor(const Model& model, const Query& query, const Filter& filter) {
  RowOptions options = filter.rows();
  options.limits.expected_lists = kUnknownLists;
  return OnlyListOf(model, Side::kItems, ListsFor(model, {&query, 1}, options), filter);
}

Ranking RankFor(const Model& model, const Query& query, std::span<const std::string> items) {
  if (std::ssize(items) > kMostRankedItems) {
    throw InvalidArgument("at most {} items can be ranked at once, got {}", kMostRankedItems, items.size());
  }
  const data::Ids& ids = DataOf(model).items;
  Ranking ranking = {.source = query.source};
  std::vector<int32_t> rows = RowsOf(items, ids);
  for (size_t i = 0; i < items.size(); ++i) {
    if (rows[i] == kUnknownRow) ranking.unknown.push_back(items[i]);
  }
  std::erase(rows, kUnknownRow);
  for (const auto [row, score] : BestFirst(ScoresFor(model, query, rows), ids, std::ssize(rows))) {
    ranking.items.push_back({std::string(ids.Key(row)), row, score});
  }
  for (const std::string& id : ranking.unknown) {
    ranking.items.push_back({id, kUnknownRow, std::numeric_limits<float>::quiet_NaN()});
  }
  DropRepeatedNames(ranking.unknown);
  return ranking;
}

int32_t RowForNeighbours(const Model& model, Side side, std::string_view id) {
  RequireAbility(model, &KindDef::has_neighbours, "neighbours");
  return RequireRow(model, side, id);
}

Explanation ExplainEvents(const Model& model, std::span<const PastEvent> history, std::string_view item,
                          const UserFeatures& features) {
  RequireAbility(model, &KindDef::has_explanations, "explanations");
  const ModelData& data = DataOf(model);
  const int32_t target = RequireRow(model, Side::kItems, item);
  const std::vector<PastEvent> learnt = LearntHistory(model, kUnknownRow, history);
  const ScoreParts parts = TellsAnything(features)
                               ? data.scorer->ExplainDescribed(data, learnt, features.view().Row(0), target)
                               : data.scorer->Explain(data, learnt, target);
  const double score = std::accumulate(parts.amounts.begin(), parts.amounts.end(), double{parts.base});
  if (!std::isfinite(score)) throw InvalidArgument("the history's values are too large to fold in");

  Explanation explanation = {.score = static_cast<float>(score), .base = parts.base, .reasons = parts.reasons};
  for (size_t i = 0; i < parts.items.size(); ++i) {
    const int32_t row = parts.items[i];
    explanation.contributions.push_back({std::string(data.items.Key(row)), row, parts.amounts[i]});
  }
  std::ranges::sort(explanation.contributions, [](const Scored& a, const Scored& b) {
    return a.score != b.score ? a.score > b.score : a.id < b.id;
  });
  return explanation;
}

int64_t HistoryLength(const Model& model, int32_t user) {
  const ModelData& data = DataOf(model);
  if (data.has_timelines()) return data.timelines.offsets[user + 1] - data.timelines.offsets[user];
  return std::ssize(data.pairs.ItemsOf(user));
}

ItemMatches FindItems(const Model& model, std::string_view text, int64_t n) {
  const ModelData& data = DataOf(model);
  return SearchCatalogue(*data.attribute_index, data.fallback.elements(), text, n);
}

}  // namespace models

Ranking Model::Recommend(std::string_view user, const ListOptions& options) const {
  const models::Filter filter(*this, options);
  return models::RankingFor(*this, models::QueryOfUser(*this, data_->users.Find(user)), filter);
}

Ranking Model::RecommendForHistory(const History& history, const ListOptions& options) const {
  const models::Filter filter(*this, options);
  return models::AnswerForHistory(*this, history,
                                  [&](const models::Query& query) { return models::RankingFor(*this, query, filter); });
}

Ranking Model::Rank(std::string_view user, std::span<const std::string> items) const {
  return models::RankFor(*this, models::QueryOfUser(*this, data_->users.Find(user)), items);
}

Ranking Model::RankForHistory(const History& history, std::span<const std::string> items) const {
  return models::AnswerForHistory(*this, history,
                                  [&](const models::Query& query) { return models::RankFor(*this, query, items); });
}

Rankings Model::RecommendBatch(std::span<const std::string> users, const ListOptions& options) const {
  const models::Filter filter(*this, options);
  return models::WithUnknown(models::ListsForUsers(*this, models::RowsOf(users, data_->users), filter.rows()), filter);
}

Rankings Model::RecommendAll(const ListOptions& options, RowRange users) const {
  const models::Filter filter(*this, options);
  return models::WithUnknown(models::ListsForUsers(*this, models::RowsOf(users, data_->users), filter.rows()), filter);
}

Ranking Model::Similar(std::string_view item, const ListOptions& options) const {
  const int32_t row = models::RowForNeighbours(*this, models::Side::kItems, item);
  const models::Filter filter(*this, options, models::Side::kItems, std::span(&row, 1));
  return models::OnlyListOf(*this, models::Side::kItems, models::NeighbourLists(*this, {&row, 1}, filter.rows()),
                            filter);
}

Rankings Model::SimilarAll(const ListOptions& options, RowRange items) const {
  models::RequireAbility(*this, &models::KindDef::has_neighbours, "neighbours");
  const std::vector<int32_t> rows = models::RowsOf(items, data_->items);
  if (models::DependsOnSubject(options)) return models::NeighboursOneByOne(*this, rows, options);
  const models::Filter filter(*this, options, models::Side::kItems, rows);
  return models::WithUnknown(models::NeighbourLists(*this, rows, filter.rows()), filter);
}

std::optional<float> Model::Predict(std::string_view user, std::string_view item) const {
  const std::optional<int32_t> user_row = FindUser(user);
  const std::optional<int32_t> item_row = FindItem(item);
  if (!user_row || !item_row) return std::nullopt;
  return models::ScorePairs(*this, {&*user_row, 1}, {&*item_row, 1}).front();
}

std::vector<float> Model::PredictBatch(std::span<const std::string> users, std::span<const std::string> items) const {
  if (users.size() != items.size()) {
    throw InvalidArgument("pairs need as many users as items, got {} and {}", users.size(), items.size());
  }
  return models::ScorePairs(*this, models::RowsOf(users, data_->users), models::RowsOf(items, data_->items));
}

Explanation Model::Explain(std::string_view user, std::string_view item) const {
  const int32_t row = models::RequireRow(*this, models::Side::kUsers, user);
  return models::ExplainEvents(*this, models::HistoryOf(*this, row), item, models::FeaturesOf(*this, row));
}

Explanation Model::ExplainForHistory(const History& history, std::string_view item) const {
  std::vector<std::string> unknown;
  const std::vector<models::PastEvent> events = models::EventsOf(*this, history, unknown);
  Explanation explanation =
      models::ExplainEvents(*this, events, item, models::FeaturesOf(*this, history.features, unknown));
  models::DropRepeatedNames(unknown);
  explanation.unknown = std::move(unknown);
  return explanation;
}

}  // namespace walnut
