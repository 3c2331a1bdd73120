#include "models/kinds/alternating/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "data/clock.h"
#include "models/kinds/alternating/memory_need.h"
#include "models/kinds/alternating/trials.h"
#include "models/model_data.h"
#include "models/tuning.h"

namespace walnut::models {
namespace {

constexpr int kSearchFactors = 64;
constexpr int kFirstEpochs = 6;
constexpr int kColdEpochs = 8;
constexpr int kMostEpochs = 24;
constexpr auto kFactors = std::to_array({8, 16, 32, 64, 128, 192, 256, 384, 512, 768, 1024});
constexpr double kMostFactorBytes = 2e9;

// A half-life or a weighting changes what a model means, and needs better evidence than a step along a smooth curve.
constexpr Margin kSlightLead = {.errors = 0.3, .share = 0.002};
constexpr Margin kWorthDoubling = {.errors = 0.3, .share = 0.005};
constexpr Margin kFairLead = {.errors = 1, .share = 0.005};
constexpr Margin kClearLead = {.errors = 1.5, .share = 0.01};

// With fewer users to score, chance alone could lead the search far from its start, which suits most logs.
constexpr int64_t kFewUsers = 1000;

// The shares of the budget by which the stages must be over, so that the later ones get their turn.
constexpr double kCoarseShare = 0.35;
constexpr double kSignalsShare = 0.55;
constexpr double kEpochsShare = 0.7;

constexpr double kCoarseStep = 3;
constexpr double kFineStep = std::numbers::sqrt3;

constexpr double kHour = 3600;
constexpr double kDay = 24 * kHour;

// Rounds to whole days, hours, minutes or seconds, to two digits.
double RoundDuration(double seconds) {
  const double unit = seconds >= 2 * kDay ? kDay : seconds >= 2 * kHour ? kHour : seconds >= 120 ? 60 : 1;
  const double step = unit * std::pow(10, std::max(0.0, std::floor(std::log10(seconds / unit)) - 1));
  return std::max(1.0, std::round(seconds / step)) * step;
}

// Rounds to eighths of the fine step, so that a step back meets the candidate that was tried already.
double OnGrid(double value) { return std::pow(kFineStep, std::round(8 * std::log(value) / std::log(kFineStep)) / 8); }

class CoordinateSearch {
 public:
  CoordinateSearch(const SearchContext& context, const Validation& validation)
      : validation_(validation),
        options_(context.given),
        is_ratings_(context.start.feedback == Feedback::kExplicit),
        whole_(context.whole),
        fit_memory_(context.fit_memory),
        most_factors_(context.most_factors),
        fit_budget_(SearchBudget(whole_, options_.effort)),
        trials_(validation, options_, Start(context.start),
                std::min(kFirstEpochs, options_.epochs.value_or(kFirstEpochs)), TrialsBudget(SizeOf(context.sample))) {}

  SearchResult Run() {
    Climb(kCoarseStep, kCoarseShare);
    const bool fades = ChooseHalfLife();
    if (ChooseWeighting() || fades) Climb(kCoarseStep, kSignalsShare);
    Climb(kFineStep, kSignalsShare);
    TryPeak(kSignalsShare);
    const std::optional<Outcome> cold = trials_.Run(best(), nullptr, ColdEpochs(), kEpochsShare);
    const int epochs = ChooseEpochs(cold);
    const int factors = ChooseFactors(epochs, cold ? cold->score : trials_.best().score);

    Settings choice = best().settings;
    if (!options_.regularization) choice.regularization = PeakShrinkage();
    if (!options_.unobserved_weight && !is_ratings_) choice.unobserved_weight = best().balance;
    choice.epochs = epochs;
    choice.factors = factors;
    return {.choice = choice,
            .record = trials_.Record(),
            .is_limited_by_memory = is_limited_by_memory_ || trials_.lacked_memory()};
  }

 private:
  const Candidate& best() const { return trials_.best().candidate; }

  int ColdEpochs() const { return std::min(kColdEpochs, options_.epochs.value_or(kColdEpochs)); }

  // Trials on a sample of the users cost less than on the whole log, and tell less, so they get less of the budget.
  double TrialsBudget(const LogSize& sample) const {
    return std::sqrt(fit_budget_ * SearchBudget(sample, options_.effort));
  }

  Candidate Start(const Settings& settings) {
    Candidate start = {.settings = settings};
    if (is_ratings_) start.shrinkage = settings.regularization;
    start.balance = OnGrid(start.balance);
    start.shrinkage = OnGrid(start.shrinkage);
    start.settings.factors = std::min(settings.factors, kSearchFactors);
    start.settings.factors = WithinMemory(start.settings.factors);
    return start;
  }

  // Returns `wanted`, or the largest usual number of factors below it with which the final fit has room.
  int WithinMemory(int wanted) {
    if (options_.factors || TrainingBytes(whole_, wanted) <= fit_memory_) return wanted;
    is_limited_by_memory_ = true;
    int most = std::min(wanted, kFactors.front());
    for (const int factors : kFactors) {
      if (factors < wanted && TrainingBytes(whole_, factors) <= fit_memory_) most = factors;
    }
    return most;
  }

  // Multiplies one number by `step`, or divides it, for as long as that helps.
  bool Walk(double Candidate::* number, double step, double share) {
    const auto take = [&](double factor) {
      Candidate next = best();
      next.*number = OnGrid(next.*number * factor);
      return trials_.Challenge(next, validation_.users() < kFewUsers ? kFairLead : kSlightLead, share);
    };
    for (const double factor : {step, 1 / step}) {
      if (!take(factor)) continue;
      for (int steps = 1; steps < 4 && take(factor); ++steps) {
      }
      return true;
    }
    return false;
  }

  // Walks the shrinkage and the balance in turn, until neither moves.
  void Climb(double step, double share) {
    for (int round = 0; round < 3; ++round) {
      if (!options_.regularization) Walk(&Candidate::shrinkage, step, share);
      if (is_ratings_ || options_.unobserved_weight || !Walk(&Candidate::balance, step, share)) return;
    }
  }

  // The score can peak sharply between two steps. A parabola through the best and its neighbours says where.
  double PeakShrinkage() const {
    const auto drop = [&](double factor) {
      Candidate neighbour = best();
      neighbour.shrinkage = OnGrid(neighbour.shrinkage * factor);
      return trials_.best().score.mean - trials_.ScoreOf(neighbour).value_or(NAN);
    };
    const double below = drop(1 / kFineStep);
    const double above = drop(kFineStep);
    if (!(below + above > 0)) return best().shrinkage;
    const double offset = std::clamp((below - above) / (below + above), -1.0, 1.0) / 2;
    return OnGrid(best().shrinkage * std::pow(kFineStep, offset));
  }

  void TryPeak(double share) {
    Candidate peak = best();
    peak.shrinkage = PeakShrinkage();
    trials_.Challenge(peak, {}, share);
  }

  bool ChooseWeighting() {
    const SharedArray<float>& strengths = DataOf(trials_.best().model).pairs.strengths;
    if (options_.weighting || is_ratings_) return false;
    if (strengths.empty()) return false;
    // With nearly all strengths alike, so are the weightings.
    if (std::ranges::count(strengths, strengths[0]) > 0.99 * static_cast<double>(strengths.size())) return false;
    const auto take = [&](Weighting weighting) {
      Candidate next = best();
      next.settings.weighting = weighting;
      return trials_.Challenge(next, kClearLead, kSignalsShare);
    };
    const bool took_log = take(Weighting::kLog);
    return take(Weighting::kLinear) || took_log;
  }

  // Only events that come after the others can show whether old ones should fade.
  bool ChooseHalfLife() {
    if (options_.half_life_seconds || !validation_.is_by_time()) return false;
    const double span = data::SpanSeconds(validation_.events().time);
    const auto take = [&](double seconds, Margin margin) {
      Candidate next = best();
      next.settings.half_life_seconds = RoundDuration(seconds);
      return trials_.Challenge(next, margin, kSignalsShare);
    };
    if (span == 0 || (!take(span / 4, kClearLead) && !take(span / 16, kClearLead))) return false;
    for (int steps = 0; steps < 6 && take(best().settings.half_life_seconds / 2, kSlightLead); ++steps) {
    }
    take(best().settings.half_life_seconds * 2, kSlightLead);
    return true;
  }

  // The final fit starts from random factors, so that its flags repeat it. It needs the epochs that take such a start
  // as far as the best trial has come, but none that gain nothing: the best of many trials is partly luck.
  int ChooseEpochs(std::optional<Outcome> reached) {
    int epochs = ColdEpochs();
    while (!options_.epochs && reached && epochs < kMostEpochs &&
           trials_.best().score.Beats(reached->score, kClearLead)) {
      std::optional<Outcome> longer = trials_.Run(best(), &*reached, kColdEpochs, kEpochsShare);
      if (longer && !longer->score.Beats(reached->score, kSlightLead)) break;
      reached = std::move(longer);
      epochs += kColdEpochs;
    }
    return options_.epochs.value_or(epochs);
  }

  int MostFactors(int epochs) const {
    int most = best().settings.factors;
    for (const int factors : kFactors) {
      if (factors > most && factors <= most_factors_ && factors <= std::min(whole_.users, whole_.items) &&
          epochs * EpochCost(whole_, factors, best().settings.solver) <= fit_budget_ &&
          (whole_.users + whole_.items) * factors * sizeof(float) <= kMostFactorBytes) {
        most = factors;
      }
    }
    return most;
  }

  // Doubles the factors while that helps. Each size starts cold, like `reference`, because factors that are added to a
  // fitted model hardly grow. More of them want more shrinkage, so each size is asked for its own.
  int ChooseFactors(int epochs, ValidationScore reference) {
    const int most = options_.factors.value_or(MostFactors(epochs));
    const int first = best().settings.factors;
    double gain = 0;
    while (best().settings.factors < most) {
      Candidate larger = best();
      larger.settings.factors = WithinMemory(std::min(2 * larger.settings.factors, most));
      if (larger.settings.factors <= best().settings.factors) break;
      std::optional<Outcome> outcome = trials_.Run(larger, nullptr, ColdEpochs());
      if (!outcome) return options_.factors.value_or(WithinMemory(Extrapolate(gain, most)));
      if (!options_.factors && !outcome->score.Beats(reference, kWorthDoubling)) break;

      gain = (outcome->score.mean - reference.mean) / std::abs(reference.mean);
      reference = outcome->score;
      trials_.Adopt(*std::move(outcome));
      if (!options_.regularization) Walk(&Candidate::shrinkage, kFineStep, 1);
    }
    if (!options_.factors && best().settings.factors == first) ShedFactors();
    return best().settings.factors;
  }

  // Guesses for sizes that the budget cannot try, taking each doubling to gain half as much as the one before.
  int Extrapolate(double last_gain, int most) const {
    int factors = best().settings.factors;
    for (double gain = last_gain / 2; factors < most && gain > kClearLead.share; gain /= 2) {
      factors = std::min(2 * factors, most);
    }
    return factors;
  }

  void ShedFactors() {
    while (best().settings.factors > kFactors.front()) {
      Candidate smaller = best();
      smaller.settings.factors /= 2;
      if (!trials_.Challenge(smaller, kSlightLead)) return;
    }
  }

  const Validation& validation_;
  const TrainOptions& options_;
  bool is_ratings_;
  LogSize whole_;
  double fit_memory_;
  int most_factors_;
  bool is_limited_by_memory_ = false;
  double fit_budget_;
  Trials trials_;
};

bool LeavesAnythingOpen(const data::EventLog& log, const Settings& settings, const TrainOptions& options) {
  if (!options.factors || !options.epochs || !options.regularization) return true;
  if (!options.half_life_seconds && !log.time.empty()) return true;
  if (settings.feedback == Feedback::kExplicit) return false;
  return !options.unobserved_weight ||
         (!options.weighting && (!log.value.empty() || data::CountPairs(log) < log.size()));
}

// A choice holds a Candidate's shrinkage as its regularization, and its balance as its unobserved weight.
class CandidateTuner final : public Tuner {
 public:
  SearchResult Search(const SearchContext& context) const override {
    if (!LeavesAnythingOpen(context.sample, context.start, context.given)) {
      return {.record = {.note = "Every setting was given."}};
    }
    const std::unique_ptr<Validation> validation = context.hold_out();
    if (validation == nullptr) {
      return {.record = {.note = "The log is too small to hold events out, so the settings are fixed defaults."}};
    }
    return CoordinateSearch(context, *validation).Run();
  }

  double SearchBytes(const LogSize& sample, const Settings& start) const override {
    return models::SearchBytes(sample, std::min(start.factors, kSearchFactors));
  }

  Settings Resolve(const Settings& choice, const data::Interactions& pairs, const TrainOptions& given,
                   const Peers& peers) const override {
    const Candidate candidate = {choice, choice.unobserved_weight, choice.regularization};
    return models::Resolve(candidate, pairs, given, peers);
  }
};

}  // namespace

const Tuner& AlternatingTuner() {
  static const CandidateTuner tuner;
  return tuner;
}

}  // namespace walnut::models
