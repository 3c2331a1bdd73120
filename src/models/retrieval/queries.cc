// Questions by id: they become rows, go to retrieval.h, and the answers become ids again.

#include "models/retrieval/queries.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>
#include <utility>

#include "core/errors.h"
#include "core/parallel.h"
#include "models/kinds/sequence/sequence_kind.h"

namespace walnut {
namespace models {

Filter::Filter(const ModelData& model, const ListOptions& options, Side side)
    : ids_(model.ids(side)), n_(options.n), include_seen_(options.include_seen) {
  if (options.n < 1) throw InvalidArgument("the length of a list, n, must be at least 1, got {}", options.n);
  if (side == Side::kUsers && !options.where.empty()) {
    throw InvalidArgument("--where picks items by their attributes, and users have none");
  }
  if (!options.only && options.exclude.empty() && options.where.empty()) return;
  allowed_.assign(ids_.size(), options.only ? 0 : 1);
  if (options.only) Mark(*options.only, 1);
  Mark(options.exclude, 0);
  for (const Condition& condition : options.where) Require(model, condition);
}

Rankings Filter::Many(Rankings rankings) const {
  rankings.unknown = unknown_;
  return rankings;
}

Ranking Filter::One(const Rankings& rankings) const {
  Ranking ranking = {.source = rankings.sources.front(), .unknown = unknown_};
  for (size_t i = 0; i < rankings.rows.size(); ++i) {
    ranking.items.push_back({std::string(ids_.Key(rankings.rows[i])), rankings.rows[i], rankings.scores[i]});
  }
  return ranking;
}

void Filter::Mark(const std::vector<std::string>& ids, uint8_t allowed) {
  for (const std::string& id : ids) {
    if (const int32_t row = ids_.Find(id); row != kUnknownRow) {
      allowed_[row] = allowed;
    } else {
      unknown_.push_back(id);
    }
  }
}

void Filter::Require(const ModelData& model, const Condition& condition) {
  const std::vector<uint8_t> matches = Matches(model.attributes, condition, model.items);
  if (std::ranges::count(matches, 1) == 0) unknown_.push_back(condition.column + "=" + condition.value);
  std::ranges::transform(allowed_, matches, allowed_.begin(), std::bit_and());
}

int32_t RequireRow(std::string_view id, const data::Ids& known, std::string_view what) {
  const int32_t row = known.Find(id);
  if (row != kUnknownRow) return row;
  if (known.size() == 0) throw NotFound("the model has no {} {}, nor any other", what, Quoted(id));
  throw NotFound("the model has no {0} {1}; its {0} ids look like {2}", what, Quoted(id), Quoted(known.Key(0)));
}

void RequirePersonal(const ModelData& model, std::string_view lack) {
  if (KindOf(model.settings()).is_personal()) return;
  throw FailedPrecondition("a popularity model gives everyone one list, so it has no {}; train with --model wals",
                           lack);
}

bool LacksType(const ModelData& model, std::string_view type) {
  return model.is_sequence() && !type.empty() && FindType(model, type) == data::kNoType;
}

std::vector<PastEvent> EventsOf(const ModelData& model, const History& history, std::vector<std::string>& unknown) {
  for (const auto& [count, what] :
       {std::pair{history.values.size(), "values"}, {history.types.size(), "types"}, {history.times.size(), "times"}}) {
    if (count == 0 || count == history.items.size()) continue;
    throw InvalidArgument("a history of {} items has {} {}", history.items.size(), count, what);
  }
  const bool is_timed = !history.times.empty() && model.info.latest_time;
  const auto usual = static_cast<float>(model.settings().feedback == Feedback::kExplicit ? model.top_rating : 1);
  std::vector<PastEvent> events;
  for (size_t i = 0; i < history.items.size(); ++i) {
    const float value = history.values.empty() ? usual : history.values[i];
    if (!std::isfinite(value)) {
      throw InvalidArgument("the value of {} in the history is {}", Quoted(history.items[i]), value);
    }
    const std::string_view type_name = history.types.empty() ? std::string_view() : history.types[i];
    if (LacksType(model, type_name)) unknown.push_back(fmt::format("type={}", type_name));
    if (const int32_t item = model.items.Find(history.items[i]); item != kUnknownRow) {
      events.push_back(
          {.item = item,
           .value = value,
           .time = is_timed ? std::clamp(history.times[i], data::kMinTime, data::kMaxTime) : model.pairs.latest_time,
           .type = FindType(model, type_name),
           .is_timed = is_timed});
    } else {
      unknown.push_back(history.items[i]);
    }
  }
  return events;
}

void DropRepeats(std::vector<std::string>& unknown) {
  std::set<std::string> met;
  std::erase_if(unknown, [&](const std::string& name) { return !met.insert(name).second; });
}

std::vector<PastEvent> HistoryOf(const ModelData& model, int32_t user) {
  if (model.is_sequence()) return TimelineOf(model, user);
  const data::Interactions& pairs = model.pairs;
  std::vector<PastEvent> events;
  for (int64_t pair = pairs.offsets[user]; pair < pairs.offsets[user + 1]; ++pair) {
    events.push_back({pairs.items[pair], pairs.strength(pair), pairs.time(pair)});
  }
  return events;
}

Explanation ExplainEvents(const ModelData& model, std::span<const PastEvent> history, std::string_view item) {
  RequirePersonal(model, "explanations");
  const Shares shares = KindOf(model.settings()).Explain(model, history, RequireRow(item, model.items, "item"));
  const double score = std::accumulate(shares.amounts.begin(), shares.amounts.end(), double{shares.base});
  if (!std::isfinite(score)) throw InvalidArgument("the history's values are too large to fold in");

  Explanation explanation = {.score = static_cast<float>(score), .base = shares.base};
  for (size_t i = 0; i < shares.items.size(); ++i) {
    const int32_t row = shares.items[i];
    explanation.contributions.push_back({std::string(model.items.Key(row)), row, shares.amounts[i]});
  }
  std::ranges::sort(explanation.contributions, [](const Scored& a, const Scored& b) {
    return a.score != b.score ? a.score > b.score : a.id < b.id;
  });
  return explanation;
}

}  // namespace models

namespace {

using models::Filter;
using models::ModelData;
using models::RequireRow;
using models::Side;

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

Ranking NeighboursOf(const ModelData& model, Side side, std::string_view id, const ListOptions& options) {
  RequirePersonal(model, "neighbours");
  const int32_t row = RequireRow(id, model.ids(side), side == Side::kItems ? "item" : "user");
  const Filter filter(model, options, side);
  return filter.One(Neighbours(model, side, {&row, 1}, filter.rows()));
}

}  // namespace

Ranking Model::Recommend(std::string_view user, const ListOptions& options) const {
  const Filter filter(*data_, options);
  const int32_t row = data_->users.Find(user);
  return filter.One(TopItems(*data_, {&row, 1}, filter.rows()));
}

Ranking Model::RecommendForHistory(const History& history, const ListOptions& options) const {
  const Filter filter(*data_, options);
  std::vector<std::string> unknown;
  Ranking ranking = filter.One(TopItemsForHistory(*data_, EventsOf(*data_, history, unknown), filter.rows()));
  models::DropRepeats(unknown);
  ranking.unknown.insert(ranking.unknown.begin(), unknown.begin(), unknown.end());
  return ranking;
}

Rankings Model::RecommendBatch(std::span<const std::string> users, const ListOptions& options) const {
  const Filter filter(*data_, options);
  return filter.Many(TopItems(*data_, RowsOf(users, data_->users), filter.rows()));
}

Rankings Model::RecommendAll(const ListOptions& options, RowRange users) const {
  const Filter filter(*data_, options);
  return filter.Many(TopItems(*data_, RowsOf(users, data_->users), filter.rows()));
}

Ranking Model::Similar(std::string_view item, const ListOptions& options) const {
  return NeighboursOf(*data_, Side::kItems, item, options);
}

Ranking Model::SimilarUsers(std::string_view user, const ListOptions& options) const {
  return NeighboursOf(*data_, Side::kUsers, user, options);
}

Rankings Model::SimilarAll(const ListOptions& options, RowRange items) const {
  RequirePersonal(*data_, "neighbours");
  const Filter filter(*data_, options);
  return filter.Many(Neighbours(*data_, Side::kItems, RowsOf(items, data_->items), filter.rows()));
}

std::optional<float> Model::Predict(std::string_view user, std::string_view item) const {
  const std::optional<int32_t> user_row = FindUser(user);
  const std::optional<int32_t> item_row = FindItem(item);
  if (!user_row || !item_row) return std::nullopt;
  return ScorePairs(*data_, {&*user_row, 1}, {&*item_row, 1}).front();
}

std::vector<float> Model::PredictBatch(std::span<const std::string> users, std::span<const std::string> items) const {
  if (users.size() != items.size()) {
    throw InvalidArgument("pairs need as many users as items, got {} and {}", users.size(), items.size());
  }
  return ScorePairs(*data_, RowsOf(users, data_->users), RowsOf(items, data_->items));
}

Explanation Model::Explain(std::string_view user, std::string_view item) const {
  return ExplainEvents(*data_, HistoryOf(*data_, RequireRow(user, data_->users, "user")), item);
}

Explanation Model::ExplainForHistory(const History& history, std::string_view item) const {
  std::vector<std::string> unknown;
  Explanation explanation = ExplainEvents(*data_, EventsOf(*data_, history, unknown), item);
  models::DropRepeats(unknown);
  explanation.unknown = std::move(unknown);
  return explanation;
}

}  // namespace walnut
