#include "models/kinds/alternating/trials.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "core/process_limits.h"
#include "models/kinds/alternating/memory_need.h"
#include "walnut/error.h"

namespace walnut::models {
namespace {

constexpr int kWarmEpochs = 3;
constexpr int64_t kProgressSteps = 1000;

// The default solver stands in for the exact one, as their factors score alike. Ratings are always solved exactly.
Settings ForTrial(Settings settings, int epochs) {
  if (settings.feedback == Feedback::kImplicit) settings.solver = Solver::kConjugateGradient;
  settings.epochs = epochs;
  return settings;
}

}  // namespace

Trials::Trials(const Validation& validation, const TrainOptions& fixed, const Candidate& start, int epochs,
               double budget)
    : validation_(validation),
      fixed_(fixed),
      budget_(budget),
      stage_("tuning", kProgressSteps),
      data_(Prepare(validation.events(), start.settings)),
      half_life_seconds_(start.settings.half_life_seconds) {
  best_ = Fit(start, nullptr, epochs);
}

double Trials::Work(const Settings& settings) const {
  const LogSize size = SizeOf(data_.pairs);
  const double scoring =
      settings.feedback == Feedback::kExplicit ? 0 : RankingCost(size, validation_.users(), settings.factors);
  return settings.epochs * EpochCost(size, settings.factors, settings.solver) + scoring;
}

Outcome Trials::Fit(const Candidate& candidate, const Outcome* from, int epochs) {
  if (candidate.settings.half_life_seconds != half_life_seconds_) {
    data_ = Prepare(validation_.events(), candidate.settings);
    half_life_seconds_ = candidate.settings.half_life_seconds;
  }
  const Settings settings = ForTrial(Resolve(candidate, data_.pairs, fixed_), epochs);
  const auto steps = [&] { return static_cast<int64_t>(std::min(spent_ / budget_, 1.0) * kProgressSteps); };
  const int64_t steps_before = steps();
  spent_ += Work(settings);

  Model model = models::Fit(data_, settings, {.warm_start = from == nullptr ? nullptr : &from->model});
  ValidationScore score = validation_.Measure(model);
  scores_.emplace_back(candidate, score.mean);
  record_.push_back({.settings = settings, .score = validation_.Shown(score)});
  if (from != nullptr && from->candidate == candidate) {
    record_.back().settings.epochs += record_[from->trial].settings.epochs;
  }
  stage_.Advance(steps() - steps_before);
  return {
      .candidate = candidate, .model = std::move(model), .score = std::move(score), .trial = std::ssize(record_) - 1};
}

std::optional<Outcome> Trials::Run(const Candidate& candidate, const Outcome* from, int epochs, double share) {
  if (spent_ + Work(ForTrial(candidate.settings, epochs)) > share * budget_) return std::nullopt;
  // SearchBytes allows for the trials at the first size. A larger one is checked beforehand, because under a control
  // group no allocation fails: the process is killed.
  const int factors = candidate.settings.factors;
  if (factors > best().candidate.settings.factors && TrainingBytes(SizeOf(data_.pairs), factors) > MemoryLeft()) {
    lacked_memory_ = true;
    return std::nullopt;
  }
  try {
    return Fit(candidate, from, epochs);
  } catch (const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (IsOutOfMemory(failure)) {
      lacked_memory_ = true;
    } else if (error == nullptr || error->code() != ErrorCode::kInvalidArgument) {
      throw;
    }
    return std::nullopt;  // The first trial went well, so the fault is this candidate's.
  }
}

bool Trials::Challenge(const Candidate& candidate, Margin margin, double share) {
  if (ScoreOf(candidate)) return false;
  std::optional<Outcome> outcome = Run(candidate, &best(), kWarmEpochs, share);
  if (!outcome || !outcome->score.Beats(best().score, margin)) return false;
  Adopt(*std::move(outcome));
  return true;
}

std::optional<double> Trials::ScoreOf(const Candidate& candidate) const {
  const auto tried = std::ranges::find(scores_, candidate, &std::pair<Candidate, double>::first);
  return tried == scores_.end() ? std::nullopt : std::optional(tried->second);
}

Tuning Trials::Record() const {
  Tuning tuning = validation_.Record(best().model, best().score);
  tuning.trials = record_;
  tuning.best_trial = best().trial;
  return tuning;
}

}  // namespace walnut::models
