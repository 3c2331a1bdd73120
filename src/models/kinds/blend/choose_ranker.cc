#include "models/kinds/blend/choose_ranker.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "core/ndcg.h"
#include "core/parallel.h"
#include "core/random.h"
#include "models/kinds/blend/sequence_part.h"
#include "models/kinds/blend/train_ranker.h"
#include "models/tuning.h"

namespace walnut::models::blend {
namespace {

constexpr std::array<int64_t, 2> kHiddenWidths = {32, 16};

// With fewer held-out lists than these, a ranker of that kind is not tried.
constexpr int64_t kFewestForLinear = 100;
constexpr int64_t kFewestForNetwork = 300;

// A third of the lists are scored, up to this many.
constexpr double kMostScoredLists = 2500;

// If a larger share was scored, the chosen ranker is trained again on all the lists.
constexpr double kShareWorthRetraining = 0.15;

// The sequence part makes the file larger and every answer slower, so it must lead by more than luck.
constexpr Margin kSequenceMargin = {.errors = 1.5, .share = 0.01};

using Examples = std::vector<const Example*>;

Ranker PartAlone(Entrant part, const Traits& traits) {
  using enum Signal;
  std::vector<WeightedSignal> terms = {{kFactorScore}};
  if (part == Entrant::kNeighbours) terms = {{kVotes}};
  if (part == Entrant::kPopularity) terms = {{traits.has_order() ? kTrend : kUsers}};
  if (part == Entrant::kOwnItems) terms = {{traits.has_order() ? kFadedTimesSeen : kTimesSeen}, {kFactorScore, 0.1F}};
  return SumOfSignals(terms);
}

// Returns the ranker with a group of its signals held at their means.
Ranker Without(const Ranker& ranker, Group group) {
  RankerWeights weights = ranker.weights();
  Matrix<float> scaling = Extended(weights.scaling.view(), std::ssize(weights.inputs));
  for (int64_t input = 0; input < scaling.rows(); ++input) {
    if (DefOf(weights.inputs[input]).group == group) std::ranges::fill(scaling.Row(input), 0);
  }
  weights.scaling = Factors(std::move(scaling));
  return Ranker(std::move(weights));
}

double NdcgOf(const ExampleView& list, std::span<const float> scores) {
  std::vector<int32_t> ranked(list.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::partial_sort(ranked, ranked.begin() + std::min(list.size(), kContestListLength), {},
                            [&](int32_t at) { return std::pair(-scores[list.first() + at], at); });
  // The held-out items that were no candidates count as missed, at positions past the list's end.
  std::vector<int32_t> relevant = list.Hits();
  for (auto missed = static_cast<int32_t>(list.size()); std::ssize(relevant) < list.held_out(); ++missed) {
    relevant.push_back(missed);
  }
  return Ndcg(ranked, relevant, kContestListLength);
}

// Trains and scores rankers on the examples of one log.
class Judge {
 public:
  Judge(std::span<const Example> examples, const Traits& traits, uint64_t seed)
      : traits_(traits), signals_(SignalsFor(traits)), seed_(seed) {
    const double share = std::min(1.0 / 3, kMostScoredLists / static_cast<double>(examples.size()));
    for (const Example& example : examples) {
      const bool is_scored = Random(~seed, example.user).Uniform() < share;
      if (is_scored) scored_.push_back(&example);
      AddViews(example, all_lists_);
      if (!is_scored) AddViews(example, unscored_lists_);
    }
  }

  bool can_compare() const { return !scored_.empty() && !unscored_lists_.empty(); }
  const Traits& traits() const { return traits_; }
  int64_t scored_lists() const { return std::ssize(scored_); }

  Ranker Train(Entrant entrant, bool on_all_lists) const {
    const auto widths = std::span(kHiddenWidths).first(entrant == Entrant::kNetwork ? kHiddenWidths.size() : 0);
    return TrainRanker(on_all_lists ? all_lists_ : unscored_lists_, signals_, widths, seed_);
  }

  ContestScore Score(const Ranker& ranker) const {
    const auto with_new_items =
        std::ranges::count_if(scored_, [](const Example* one) { return one->held_out_new > 0; });
    ContestScore mean;
    for (const ContestScore& score : ScoreEach(ranker)) {
      mean.new_items += score.new_items / static_cast<double>(std::max<int64_t>(with_new_items, 1));
      mean.with_repeats += score.with_repeats / static_cast<double>(scored_lists());
    }
    return mean;
  }

  // Returns each scored list's total, for a paired comparison with a judge of the same targets.
  ValidationScore Totals(const Ranker& ranker) const {
    ValidationScore totals;
    for (const ContestScore& score : ScoreEach(ranker)) {
      totals.mean += totals.by_user.emplace_back(score.total()) / static_cast<double>(scored_lists());
    }
    return totals;
  }

 private:
  std::vector<ContestScore> ScoreEach(const Ranker& ranker) const {
    std::vector<ContestScore> by_list(scored_.size());
    ParallelFor(scored_lists(), 16, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) by_list[i] = ScoreOne(ranker, *scored_[i]);
    });
    return by_list;
  }

  // One ranker serves lists with and without the user's own items, so it learns from both.
  void AddViews(const Example& example, std::vector<ExampleView>& lists) const {
    if (example.hits.empty()) return;
    if (traits_.has_repeats) lists.push_back({&example, true});
    if (example.hits.back() >= example.own) lists.push_back({&example, false});
  }

  ContestScore ScoreOne(const Ranker& ranker, const Example& example) const {
    if (example.hits.empty()) return {};
    SignalValues values(example.size);
    for (size_t i = 0; i < signals_.size(); ++i) example.signals[i].Unpack(0, values[signals_[i]]);
    std::vector<float> scores(example.size);
    ranker.Score(values, scores);
    return {NdcgOf({&example, false}, scores), traits_.has_repeats ? NdcgOf({&example, true}, scores) : 0};
  }

  Traits traits_;
  std::vector<Signal> signals_;
  uint64_t seed_;
  Examples scored_;
  std::vector<ExampleView> unscored_lists_;
  std::vector<ExampleView> all_lists_;
};

std::vector<Entrant> EntrantsFor(int64_t lists, const Traits& traits, RankerKind asked) {
  std::vector<Entrant> entrants = {Entrant::kWals, Entrant::kNeighbours, Entrant::kPopularity};
  if (traits.has_repeats) entrants.push_back(Entrant::kOwnItems);
  if (asked != RankerKind::kNetwork) entrants.push_back(Entrant::kLinear);
  if (asked == RankerKind::kNetwork || (asked == RankerKind::kAuto && lists >= kFewestForNetwork)) {
    entrants.push_back(Entrant::kNetwork);
  }
  return entrants;
}

void WeighSignals(const Judge& judge, const Ranker& ranker, double total, Contest& contest) {
  for (const Signal signal : ranker.inputs()) {
    const Group group = DefOf(signal).group;
    std::optional<double>& loss = contest.losses[static_cast<size_t>(group)];
    if (!loss && total > 0) loss = std::max(0.0, 1 - judge.Score(Without(ranker, group)).total() / total);
  }
}

// Returns the entrant that does best on the scored lists, which it has not learnt from.
ChosenRanker HoldContest(const Judge& judge, RankerKind asked, Contest contest) {
  const Traits& traits = judge.traits();
  Ranker best = PartAlone(Entrant::kWals, traits);
  contest.scored_lists = judge.scored_lists();
  double best_total = -1;
  for (const Entrant entrant : EntrantsFor(contest.lists, traits, asked)) {
    const bool is_part = entrant < Entrant::kLinear;
    Ranker ranker = is_part ? PartAlone(entrant, traits) : judge.Train(entrant, /*on_all_lists=*/false);
    const double total = contest.scores[static_cast<size_t>(entrant)].emplace(judge.Score(ranker)).total();
    if (total <= best_total && (is_part || asked == RankerKind::kAuto)) continue;
    best_total = total;
    best = std::move(ranker);
    contest.chosen = entrant;
  }
  return {std::move(best), contest};
}

double WinningTotal(const Contest& contest) {
  return contest.scores[static_cast<size_t>(contest.chosen)].value_or(ContestScore()).total();
}

// Records what a winning ranker's signals are worth, and lets it learn from the scored lists too.
ChosenRanker Finished(const Judge& judge, ChosenRanker winner) {
  Contest& contest = winner.contest;
  if (contest.chosen < Entrant::kLinear) return winner;
  WeighSignals(judge, winner.ranker, WinningTotal(contest), contest);
  if (static_cast<double>(contest.scored_lists) > kShareWorthRetraining * static_cast<double>(contest.lists)) {
    winner.ranker = judge.Train(contest.chosen, /*on_all_lists=*/true);
  }
  return winner;
}

}  // namespace

ChosenRanker ChooseRanker(const HoldOut& hold_out, const Settings& settings) {
  Traits traits = hold_out.traits();
  const Contest unscored = {.lists = hold_out.target_count(), .wants_sequence = WantsSequencePart(settings)};
  ChosenRanker wals_alone = {PartAlone(Entrant::kWals, traits), unscored};
  if (unscored.lists < (settings.ranker == RankerKind::kAuto ? kFewestForLinear : 1)) return wals_alone;
  const bool tries_sequence = unscored.wants_sequence && traits.has_order();
  const ExampleSets examples = CollectExamples(hold_out, settings, tries_sequence);
  const Judge judge(examples.plain, traits, settings.seed);
  if (!judge.can_compare()) return wals_alone;
  ChosenRanker plain = HoldContest(judge, settings.ranker, unscored);
  if (!tries_sequence) return Finished(judge, std::move(plain));

  traits.has_sequence = true;
  const Judge sequence_judge(examples.with_sequence, traits, settings.seed);
  ChosenRanker richer = HoldContest(sequence_judge, settings.ranker, unscored);
  plain.contest.with_sequence = richer.contest.with_sequence = WinningTotal(richer.contest);
  plain.contest.without_sequence = richer.contest.without_sequence = WinningTotal(plain.contest);
  const bool helps = richer.reads_sequence() &&
                     sequence_judge.Totals(richer.ranker).Beats(judge.Totals(plain.ranker), kSequenceMargin);
  return helps ? Finished(sequence_judge, std::move(richer)) : Finished(judge, std::move(plain));
}

}  // namespace walnut::models::blend
