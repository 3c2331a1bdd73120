#include "models/kinds/sequence/effort.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "core/arithmetic.h"
#include "core/counted.h"
#include "models/fit.h"
#include "models/kinds/sequence/checkpoint.h"
#include "models/kinds/sequence/schedule.h"
#include "models/kinds/sequence/sequence.h"

namespace walnut::models {
namespace {

// A quick training runs a quarter of the epochs that a normal one may. Early stopping seldom needs them all, so it also
// runs no more than this many epochs, unless those have fewer than this many steps.
constexpr int64_t kQuickDivisor = 4;
constexpr int64_t kMostQuickEpochs = 10;
constexpr int64_t kFewestQuickSteps = 100;

// A thorough training tries this much less dropout and twice the factors, and adopts each if it gains this share. It
// then trains with this many times the negatives.
constexpr double kDropoutStep = 0.2;
constexpr double kLeastGain = 0.01;
constexpr int kThoroughNegatives = 4;

// The visits of the search's sample, which is the whole of all but a very large log.
class SampledVisits {
 public:
  explicit SampledVisits(const SearchContext& context)
      : data_(Prepare(context.sample, context.start)),
        offsets_(data_.timelines.VisitOffsets()),
        whole_(ShapeOf(histories(), static_cast<int64_t>(context.whole.items))) {
    const double scale = context.whole.pairs / std::max(static_cast<double>(context.sample.size()), 1.0);
    for (int64_t* count : {&whole_.targets, &whole_.histories})
      *count = std::llround(scale * static_cast<double>(*count));
  }

  // Returns the shape of the whole log, as the sample suggests it.
  const sequence::LogShape& whole() const { return whole_; }

  // Trains with early stopping, and returns the best held-out score, or zero if nothing could be held out.
  double Try(const Settings& settings) const {
    sequence::TrainSettings trial = TrainSettingsOf(settings);
    trial.stops_early = true;
    const sequence::Training training =
        sequence::Train(histories(), data_.items.size(), data_.event_types.size(), trial);
    double best = 0;
    for (const sequence::Epoch& epoch : training.epochs) {
      if (epoch.held_out) best = std::max(best, epoch.held_out->ndcg);
    }
    return best;
  }

 private:
  sequence::Histories histories() const { return HistoriesOf(data_.timelines, offsets_); }

  TrainingData data_;
  Buffer<int64_t> offsets_;
  sequence::LogShape whole_;
};

SearchResult WithoutSearch(const Settings& settings) {
  const std::string stopping = settings.epochs == 0 ? " It chooses its own number of epochs." : "";
  return {.record = {.note = "The sequence model needs no search." + stopping}};
}

SearchResult QuickChoice(Settings settings, const sequence::LogShape& shape) {
  if (settings.epochs > 0) return {.record = {.note = "The epochs were given, so --effort quick changes nothing."}};
  const sequence::TrainSettings chosen = Chosen(TrainSettingsOf(settings), shape);
  const int64_t most_normal = sequence::Schedule(chosen, shape.targets, chosen.stops_early == true).most_epochs();
  const int64_t most_quick = std::max(kMostQuickEpochs, kFewestQuickSteps / CeilDiv(shape.targets, chosen.batch_size));
  settings.epochs = static_cast<int>(std::min(CeilDiv(most_normal, kQuickDivisor), most_quick));
  return {.choice = settings,
          .record = {.note = fmt::format("A quick training runs {}, and holds nothing out.",
                                         Counted(settings.epochs, "epoch"))}};
}

// Changes `settings` to the best that it finds, and returns a sentence on the trials.
std::string RunTrials(const SampledVisits& visits, const TrainOptions& given, double usual_dropout,
                      Settings& settings) {
  if (settings.epochs > 0 || (given.dropout && given.factors)) return "The given settings leave nothing to try.";
  double best = visits.Try(settings);
  if (best == 0) return "Too few events could be held out to compare settings.";
  std::string note = fmt::format("On held-out events, the usual settings have an NDCG@100 of {:.4f}", best);
  const auto offer = [&](const Settings& trial, const std::string& change) {
    const double score = visits.Try(trial);
    note += fmt::format("; with {}, {:.4f}", change, score);
    if (score <= (1 + kLeastGain) * best) return;
    best = score;
    settings = trial;
  };
  if (!given.dropout) {
    const double dropout = std::round(10 * (usual_dropout - kDropoutStep)) / 10;  // So that the flag is short.
    Settings trial = settings;
    trial.sequence.dropout = dropout;
    offer(trial, fmt::format("a dropout of {}", dropout));
  }
  if (!given.factors) {
    Settings trial = settings;
    trial.factors *= 2;
    offer(trial, Counted(trial.factors, "factor"));
  }
  return note + ".";
}

SearchResult ThoroughChoice(Settings settings, const TrainOptions& given, const SampledVisits& visits) {
  const sequence::TrainSettings usual = Chosen(TrainSettingsOf(settings), visits.whole());
  std::string note = RunTrials(visits, given, usual.dropout.value_or(0), settings);
  if (usual.softmax == Softmax::kSampled && settings.sequence.negatives == 0) {
    settings.sequence.negatives = kThoroughNegatives * usual.negatives;
    note += " The final softmax compares more items than usual.";
  }
  return {.choice = settings, .record = {.note = note}};
}

class EffortTuner final : public Tuner {
 public:
  SearchResult Search(const SearchContext& context) const override {
    if (context.given.effort == Effort::kNormal) return WithoutSearch(context.start);
    // A checkpoint that is missing or unreadable is reported now, and not after all the trials.
    const CheckpointOptions& checkpoint = context.given.checkpoint;
    if (checkpoint.resume && !checkpoint.path.empty()) sequence::FingerprintIn(checkpoint.path);
    const SampledVisits visits(context);
    if (visits.whole().targets == 0) return WithoutSearch(context.start);
    return context.given.effort == Effort::kQuick ? QuickChoice(context.start, visits.whole())
                                                  : ThoroughChoice(context.start, context.given, visits);
  }
};

}  // namespace

const Tuner& SequenceTuner() {
  static const EffortTuner tuner;
  return tuner;
}

}  // namespace walnut::models
