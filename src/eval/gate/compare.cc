#include "eval/gate/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/counted.h"
#include "core/parallel.h"
#include "eval/bootstrap.h"
#include "eval/metrics.h"
#include "eval/wording.h"
#include "models/kind.h"
#include "models/retrieval/lists.h"

namespace walnut::eval::gate {
namespace {

using models::DataOf;
using models::kUnknownRow;
using models::Query;

constexpr int64_t kJudgedListLength = 20;

// Two fits of the same events differ a little, and enough judges would find that significant. So a loss must also be
// this large, as a share of the old model's score.
constexpr double kToleratedListLoss = 0.05;
constexpr double kToleratedFallbackLoss = 0.4;  // An honest change of its window can cost a quarter.
constexpr double kToleratedRatingLoss = 0.01;

// A model's error on honest ratings stays below their standard deviation, or near it.
constexpr double kMostErrorInDeviations = 1.1;

// A judge in the rows of the trial model, with the query that each model would answer.
struct Case {
  const Judge* judge = nullptr;
  int32_t user = 0;
  std::vector<int32_t> items;                      // Ascending.
  std::vector<std::pair<int32_t, float>> ratings;  // Those of the items that both models can predict.
  Query of_old;
  Query of_trial;
};

std::vector<int32_t> RowsIn(const data::Ids& target, const data::Ids& ids) {
  std::vector<int32_t> rows(ids.size());
  for (int32_t row = 0; row < ids.size(); ++row) rows[row] = target.Find(ids.Key(row));
  return rows;
}

double DeviationOfRatings(const data::Interactions& pairs) {
  const std::span<const float> ratings = pairs.strengths.span();
  const auto count = static_cast<double>(std::max<size_t>(ratings.size(), 1));
  const double mean = std::accumulate(ratings.begin(), ratings.end(), 0.0) / count;
  double squares = 0;
  for (const float rating : ratings) squares += std::pow(rating - mean, 2);
  return std::sqrt(squares / count);
}

class Comparison {
 public:
  Comparison(const Model& old, const Model& trial, const News& news, const Panel& panel, uint64_t seed)
      : old_(old),
        trial_(trial),
        seed_(seed),
        are_ratings_(models::KindOf(old.info().settings).predicts_ratings()),
        old_rows_(RowsIn(DataOf(old).items, DataOf(trial).items)),
        trial_rows_(RowsIn(DataOf(trial).items, DataOf(old).items)) {
    for (const Judge& judge : panel.judges) AddCase(judge, news);
    ParallelFor(size(), 64, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        cases_[i].of_old = ServedQuery(cases_[i]);
        cases_[i].of_trial = models::QueryOfUser(trial_, cases_[i].user);
      }
    });
  }

  int64_t size() const { return std::ssize(cases_); }
  bool are_ratings() const { return are_ratings_; }

  void CountJudged(Gate& gate) const {
    gate.judged_users = 0;
    for (const Case& one : cases_) {
      const int64_t pairs = are_ratings_ ? std::ssize(one.ratings) : std::ssize(one.items);
      gate.judged_users += pairs > 0 ? 1 : 0;
      gate.judged_pairs += pairs;
    }
  }

  // With `as_strangers`, each judge gets the fallback, less the items that the judge has seen.
  GateScores ScoreLists(bool as_strangers) const {
    const Mean of_old = Ndcg(/*of_old=*/true, as_strangers);
    const Mean of_trial = Ndcg(/*of_old=*/false, as_strangers);
    return {fmt::format("NDCG@{}", kJudgedListLength), of_old.value(), of_trial.value(), of_trial.Over(of_old)};
  }

  // Each judge counts once, however many ratings they have.
  Mean Rmse(bool of_old) const {
    Mean rmse(Blocks(size(), seed_), Mean::Form::kRoot);
    for (int64_t i = 0; i < size(); ++i) {
      const Case& one = cases_[i];
      double squares = 0;
      for (const auto& [item, rating] : one.ratings) {
        const float predicted = of_old ? models::ScoreItem(old_, one.of_old, old_rows_[item])
                                       : models::ScoreItem(trial_, one.of_trial, item);
        squares += std::pow(predicted - rating, 2);
      }
      if (!one.ratings.empty()) rmse.Add(i, squares / static_cast<double>(one.ratings.size()));
    }
    return rmse;
  }

 private:
  // Leaves out the items that neither model could list.
  void AddCase(const Judge& judge, const News& news) {
    Case one = {.judge = &judge, .user = DataOf(trial_).users.Find(news.users.Key(judge.user))};
    for (const models::NewEvent& event : judge.wanted) {
      const int32_t item = DataOf(trial_).items.Find(news.items.Key(event.item));
      if (item == kUnknownRow) continue;
      one.items.push_back(item);
      if (are_ratings_ && old_rows_[item] != kUnknownRow) one.ratings.emplace_back(item, event.value);
    }
    std::ranges::sort(one.items);
    if (one.user != kUnknownRow && !one.items.empty()) cases_.push_back(std::move(one));
  }

  // A server leaves its model as it is, and folds in the history of a user who has newer events of items that it knows.
  Query ServedQuery(const Case& one) const {
    const int32_t row = one.judge->user < old_.info().users ? one.judge->user : kUnknownRow;
    std::vector<models::PastEvent> history = models::HistoryOf(trial_, one.user);
    for (models::PastEvent& event : history) event.item = old_rows_[event.item];
    std::erase_if(history, [](const models::PastEvent& event) { return event.item == kUnknownRow; });
    Query query = one.judge->has_news ? models::QueryOfHistory(old_, history, models::FeaturesOf(old_, row))
                                      : models::QueryOfUser(old_, row);
    query.seen = trial_.AllSeenItems(one.user);
    for (int32_t& item : query.seen) item = old_rows_[item];
    std::erase(query.seen, kUnknownRow);
    std::ranges::sort(query.seen);
    return query;
  }

  // A server also applies the newer blocks to its model.
  std::vector<uint8_t> OldStock() const {
    std::vector<uint8_t> in_stock(trial_rows_.size());
    for (size_t item = 0; item < in_stock.size(); ++item) {
      in_stock[item] = trial_rows_[item] != kUnknownRow && !DataOf(trial_).blocks.Has(trial_rows_[item]);
    }
    return in_stock;
  }

  Mean Ndcg(bool of_old, bool as_strangers) const {
    std::vector<Query> queries;
    for (const Case& one : cases_) {
      const Query& own = of_old ? one.of_old : one.of_trial;
      queries.push_back(as_strangers ? Query{.seen = own.seen} : own);
    }
    const std::vector<uint8_t> in_stock = of_old ? OldStock() : std::vector<uint8_t>();
    models::RowOptions options = {.limits = {.n = kJudgedListLength}};
    options.limits.in_stock = in_stock;
    Rankings lists = models::ListsFor(of_old ? old_ : trial_, queries, options);
    if (of_old) std::ranges::transform(lists.rows, lists.rows.begin(), [&](int32_t row) { return trial_rows_[row]; });

    Mean ndcg(Blocks(size(), seed_));
    for (int64_t i = 0; i < size(); ++i) {
      const auto list = std::span(lists.rows).subspan(lists.offsets[i], lists.offsets[i + 1] - lists.offsets[i]);
      ndcg.Add(i, MeasureList(list, cases_[i].items, kJudgedListLength).ndcg);
    }
    return ndcg;
  }

  const Model& old_;
  const Model& trial_;
  uint64_t seed_;
  bool are_ratings_;
  std::vector<int32_t> old_rows_;    // The old model's row for each of the trial's items, or kUnknownRow.
  std::vector<int32_t> trial_rows_;  // The reverse.
  std::vector<Case> cases_;
};

void ObjectToLoss(const GateScores& scores, double tolerated, std::string_view check, std::string_view what,
                  Gate& gate) {
  const double loss = -scores.lead.difference.value / scores.old_model;
  if (scores.lead.verdict != Verdict::kWorse || loss <= tolerated) return;
  gate.objections.push_back(
      {.check = std::string(check),
       .text = fmt::format("The new model's {} are significantly worse, by {}: {} {:.4f} against {:.4f}, on {}.", what,
                           Percent(loss), scores.metric, scores.new_model, scores.old_model,
                           Counted(gate.judged_users, "user"))});
}

// If the held-out ratings are poisoned too, the new model wins on them. The old model's error gives them away.
void ObjectToStrangeRatings(const Estimate& old_error, double deviation, Gate& gate) {
  if (deviation == 0 || old_error.low <= kMostErrorInDeviations * deviation) return;
  gate.objections.push_back(
      {.check = "ratings",
       .text = fmt::format("The old model's RMSE on the new ratings is {:.4f}, though guessing the mean gave {:.4f} on "
                           "the earlier ones. The ratings may be random, reversed or on another scale.",
                           old_error.value, deviation)});
}

}  // namespace

void Compare(const Model& old, const Model& trial, const News& news, const Panel& panel, uint64_t seed, Gate& gate) {
  const Comparison comparison(old, trial, news, panel, seed);
  comparison.CountJudged(gate);
  gate.judged_newcomers = panel.has_newcomers;
  if (gate.judged_users < kFewestJudges) return;
  if (comparison.are_ratings()) {
    const Mean of_old = comparison.Rmse(/*of_old=*/true);
    const Mean of_trial = comparison.Rmse(/*of_old=*/false);
    gate.accuracy = {"RMSE", of_old.value(), of_trial.value(), of_old.Over(of_trial)};
    ObjectToLoss(*gate.accuracy, kToleratedRatingLoss, "accuracy", "predictions", gate);
    ObjectToStrangeRatings(of_old.Summary(), DeviationOfRatings(DataOf(old).pairs), gate);
  } else {
    gate.accuracy = comparison.ScoreLists(/*as_strangers=*/false);
    ObjectToLoss(*gate.accuracy, kToleratedListLoss, "accuracy", "lists", gate);
  }
  gate.fallback = comparison.ScoreLists(/*as_strangers=*/true);
  ObjectToLoss(*gate.fallback, kToleratedFallbackLoss, "fallback", "lists for unknown visitors", gate);
}

}  // namespace walnut::eval::gate
