#include "walnut/evaluate.h"

#include <algorithm>
#include <optional>

#include "core/counted.h"
#include "core/errors.h"
#include "core/parallel.h"
#include "core/progress.h"
#include "eval/baselines.h"
#include "eval/catalogue_parts.h"
#include "eval/metric_accumulator.h"
#include "eval/ratings.h"
#include "eval/warnings.h"
#include "models/kind.h"

namespace walnut {
namespace eval {
namespace {

// Lists are made and scored a batch at a time, so that memory does not grow with users times k.
constexpr int64_t kBatchUsers = 8192;
constexpr int64_t kBatchEntries = 1 << 22;

bool PredictsRatings(const Model& model) { return models::KindOf(model.info().settings).predicts_ratings(); }

std::span<const int32_t> ListOf(const Rankings& lists, int64_t index) {
  return std::span(lists.rows).subspan(lists.offsets[index], lists.offsets[index + 1] - lists.offsets[index]);
}

// The share of the longer list that the other has too.
double Overlap(std::span<const int32_t> a, std::span<const int32_t> b) {
  if (a.empty() && b.empty()) return 1;
  std::vector<int32_t> sorted(a.begin(), a.end());
  std::ranges::sort(sorted);
  const auto shared = std::ranges::count_if(b, [&](int32_t item) { return std::ranges::binary_search(sorted, item); });
  return static_cast<double>(shared) / static_cast<double>(std::max(a.size(), b.size()));
}

Evaluation DescribeTest(const TestSet& test, const EvaluateOptions& options) {
  Evaluation evaluation = {.k = options.k,
                           .include_seen = options.include_seen,
                           .users = test.size(),
                           .pairs = std::ssize(test.all_wanted())};
  for (int64_t user = 0; user < test.size(); ++user) {
    evaluation.unknown_users += test.ModelRow(user) < 0;
    for (const int32_t item : test.Wanted(user)) {
      evaluation.unknown_item_pairs += !test.IsKnown(item);
      evaluation.repeated_pairs += std::ranges::binary_search(test.Seen(user), item);
    }
  }
  return evaluation;
}

// The model, its baselines and any earlier model, each making a list for every test user.
class Contest {
 public:
  Contest(const TestSet& test, bool has_repeats, const ContentNeighbours* content, const EvaluateOptions& options)
      : test_(test),
        options_(options),
        groups_(test),
        rankers_(MakeBaselines(test, has_repeats, content)),
        model_(test, groups_, test.model().info().items, options),
        baselines_(rankers_.size(), model_) {
    if (options.rules) without_rules_.emplace(model_);
    if (options.against == nullptr) return;
    earlier_.emplace(test, groups_, options.against->info().items, options);
    earlier_rows_ = test.RowsOfItems(*options.against);
  }

  void Run() {
    Stage stage("evaluating", test_.size());
    const int64_t longest = std::clamp<int64_t>(test_.model().info().items, 1, options_.k);
    const int64_t batch = std::clamp<int64_t>(kBatchEntries / longest, 1, kBatchUsers);
    for (int64_t begin = 0; begin < test_.size(); begin += batch) {
      const int64_t end = std::min(begin + batch, test_.size());
      ScoreModels(begin, end);
      ScoreBaselines(begin, end);
      stage.Advance(end - begin);
    }
  }

  void Report(Evaluation& evaluation) const {
    evaluation.user_groups = groups_.users();
    evaluation.item_groups = groups_.items();
    evaluation.scores = model_.Summary();
    for (size_t i = 0; i < rankers_.size(); ++i) {
      evaluation.baselines.push_back({.name = rankers_[i].name,
                                      .description = rankers_[i].description,
                                      .scores = baselines_[i].Summary(),
                                      .lead = (without_rules_ ? *without_rules_ : model_).Over(baselines_[i])});
    }
    if (without_rules_) {
      evaluation.without_rules = Comparison{.scores = without_rules_->Summary(),
                                            .metric = "ndcg",
                                            .lead = model_.Over(*without_rules_),
                                            .overlap = rules_overlap_sum_ / static_cast<double>(test_.size())};
    }
    if (!earlier_) return;
    evaluation.against = Comparison{.scores = earlier_->Summary(),
                                    .metric = "ndcg",
                                    .lead = model_.Over(*earlier_),
                                    .overlap = overlap_sum_ / static_cast<double>(test_.size())};
  }

  // What the rules name and the model lacks.
  const std::vector<std::string>& unknown() const { return unknown_; }

 private:
  // Through the public call, so that what is scored is what a user would get.
  void ScoreModels(int64_t begin, int64_t end) {
    std::vector<std::string> users;
    for (int64_t user = begin; user < end; ++user) users.emplace_back(test_.Id(user));
    ListOptions wish = options_.rules.value_or(ListOptions());
    wish.n = options_.k;
    wish.include_seen = options_.include_seen;
    const Rankings lists = test_.model().RecommendBatch(users, wish);
    for (int64_t user = begin; user < end; ++user) model_.Add(user, ListOf(lists, user - begin));
    unknown_ = lists.unknown;
    if (without_rules_) {
      const Rankings plain = test_.model().RecommendBatch(users, {.n = wish.n, .include_seen = wish.include_seen});
      for (int64_t user = begin; user < end; ++user) {
        without_rules_->Add(user, ListOf(plain, user - begin));
        rules_overlap_sum_ += Overlap(ListOf(lists, user - begin), ListOf(plain, user - begin));
      }
    }
    if (!earlier_) return;

    Rankings earlier_lists = options_.against->RecommendBatch(users, wish);
    for (int32_t& item : earlier_lists.rows) item = earlier_rows_[item];
    for (int64_t user = begin; user < end; ++user) {
      earlier_->Add(user, ListOf(earlier_lists, user - begin));
      overlap_sum_ += Overlap(ListOf(lists, user - begin), ListOf(earlier_lists, user - begin));
    }
  }

  void ScoreBaselines(int64_t begin, int64_t end) {
    ParallelFor(std::ssize(rankers_), 1, [&](int64_t i, int64_t) {
      const std::vector<std::vector<int32_t>> lists = rankers_[i].Lists(test_, begin, end, options_);
      for (int64_t user = begin; user < end; ++user) baselines_[i].Add(user, lists[user - begin]);
    });
  }

  const TestSet& test_;
  EvaluateOptions options_;
  Groups groups_;
  std::vector<BaselineRanker> rankers_;
  MetricAccumulator model_;
  std::vector<MetricAccumulator> baselines_;
  std::optional<MetricAccumulator> earlier_;
  std::vector<int32_t> earlier_rows_;  // The test set's row for each of the earlier model's.
  double overlap_sum_ = 0;
  std::optional<MetricAccumulator> without_rules_;
  double rules_overlap_sum_ = 0;
  std::vector<std::string> unknown_;
};

void AddRatings(const Model& model, const data::EventLog& log, const data::Interactions& ratings,
                const EvaluateOptions& options, Evaluation& evaluation) {
  const RatingTrial trial = TryRatings(model, log, ratings, options.seed);
  evaluation.ratings = RatingScores{trial.model.Summary(), trial.biases.Summary(), trial.model.Over(trial.biases)};
  if (options.against == nullptr || !PredictsRatings(*options.against)) return;
  const ErrorMeans earlier = TryRatings(*options.against, log, ratings, options.seed).model;
  evaluation.against->ratings = earlier.Summary();
  evaluation.against->metric = "rmse";
  evaluation.against->lead = trial.model.Over(earlier);
}

}  // namespace
}  // namespace eval

Evaluation Evaluate(const Model& model, const Log& test, const EvaluateOptions& options) {
  if (options.rules && options.rules->only_seen && !options.include_seen) {
    EvaluateOptions with_seen = options;
    with_seen.include_seen = true;
    return Evaluate(model, test, with_seen);
  }
  if (options.k < 1) throw InvalidArgument("-k must be at least 1, got {}", options.k);
  const data::EventLog& log = data::EventsOf(test);
  const bool rates = eval::PredictsRatings(model) && !log.value.empty();
  const data::Interactions pairs =
      data::BuildInteractions(log, {.feedback = (rates ? model.info().settings : Settings()).feedback});
  if (pairs.size() == 0) {
    throw InvalidArgument("the test log has nothing to score: {}", log.size() > 0 ? "returns cancel every pair in it"
                                                                   : log.hidden
                                                                       ? "--min-value or --hide-events skips every row"
                                                                       : "it is empty");
  }

  const eval::TestSet test_set(model, log, pairs);
  Evaluation evaluation = eval::DescribeTest(test_set, options);
  std::optional<eval::ContentNeighbours> content;
  if (!model.info().item_features.empty()) content.emplace(test_set);
  eval::Contest contest(test_set, evaluation.repeated_pairs > 0, content ? &*content : nullptr, options);
  contest.Run();
  contest.Report(evaluation);
  if (content) eval::ScoreCatalogueParts(test_set, *content, options, evaluation);
  if (rates) eval::AddRatings(model, log, pairs, options, evaluation);
  evaluation.warnings = eval::Warnings(evaluation, model.info().settings);
  if (!contest.unknown().empty()) {
    evaluation.warnings.push_back(fmt::format("The rules name {} that the model lacks, such as {}.",
                                              Counted(std::ssize(contest.unknown()), "thing"),
                                              Quoted(contest.unknown().front())));
  }
  return evaluation;
}

}  // namespace walnut
