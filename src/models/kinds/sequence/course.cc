#include "models/kinds/sequence/course.h"

#include <cmath>
#include <numeric>

#include "core/errors.h"
#include "core/memory.h"
#include "kernels/finite.h"
#include "walnut/training.h"

namespace walnut::models::sequence {
namespace {

constexpr double kMostGradientNorm = 5;
constexpr int64_t kTicksPerEpoch = 1000;

// A cross-entropy above this stands for a probability below the smallest double.
constexpr double kMostLoss = 745;

// Returns each item's log frequency. These are added to the scores, so the network need not learn which items are rare.
std::vector<float> Priors(std::span<const int64_t> counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), static_cast<double>(counts.size()));
  std::vector<float> priors(counts.size());
  for (size_t item = 0; item < counts.size(); ++item) {
    priors[item] = static_cast<float>(std::log(static_cast<double>(counts[item] + 1) / total));
  }
  return priors;
}

// Applies the sampled softmax's log-Q correction: an item that is seldom drawn also stands for the many similar items
// that were not drawn.
std::vector<float> Corrected(std::vector<float> priors, const CandidateSampler& sampler) {
  for (int64_t item = 0; item < std::ssize(priors); ++item) {
    priors[item] -= static_cast<float>(std::log(sampler.Chance(item)));
  }
  return priors;
}

int64_t Candidates(const TrainSettings& chosen, int64_t items) {
  return chosen.softmax == Softmax::kFull ? items : std::min<int64_t>(chosen.negatives, items);
}

}  // namespace

Census::Census(const Histories& histories, int64_t items, const HeldOut& held_out)
    : targets(CountTargets(histories)), held_out_events(held_out.size()), counts(items) {
  for (int64_t h = 0; h < histories.size(); ++h) {
    for (const int32_t item : histories.items.subspan(histories.offsets[h], histories.Length(h))) ++counts[item];
  }
  for (const int32_t item : held_out.targets()) --counts[item];
}

void RequireMemoryFor(const TrainSettings& chosen, int64_t items, double copies) {
  const double rows = copies * static_cast<double>(items) + 8 * static_cast<double>(Candidates(chosen, items));
  RequireMemory(rows * sizeof(float) * chosen.factors,
                fmt::format("training {} factors for {} items", chosen.factors, items));
}

Course::Course(const Histories& histories, const Architecture& architecture, const TrainSettings& settings,
               const HeldOut& held_out, const Census& census)
    : histories_(histories),
      architecture_(architecture),
      settings_(settings),
      held_out_(held_out),
      held_out_events_(census.held_out_events),
      schedule_(settings, census.targets, held_out_events_ > 0),
      priors_(Priors(census.counts)),
      sampler_(census.counts, Candidates(settings, std::ssize(priors_))),
      network_(architecture, Corrected(priors_, sampler_), settings.dropout.value_or(0), settings.seed,
               settings.recipe == Recipe::kSmallDense ? RnnStart::kMovingAverage : RnnStart::kRandom),
      gradients_(ClipByGlobalNorm(network_.gradients(), kMostGradientNorm)) {}

Batches Course::Deal(const Position& position, int64_t trainer) const {
  const std::span withheld = schedule_.IsSearching(position.epochs) ? held_out_.withheld() : std::span<const int32_t>();
  // The look-ahead fades with the learning rate, so that the network ends by predicting the very next event.
  const double look_ahead = settings_.look_ahead.value_or(0) * schedule_.RateAt(position.epochs, 1);
  return {histories_,
          architecture_,
          sampler_,
          CutWindows(histories_, withheld, settings_.history_length),
          settings_.batch_size,
          Random(settings_.seed, position.epochs.size()).Next() + trainer,
          look_ahead};
}

float Course::RateAt(const Position& position, const Batches& batches, int64_t batch) const {
  const double fraction = static_cast<double>(batch) / static_cast<double>(batches.size());
  return static_cast<float>(settings_.learning_rate * schedule_.RateAt(position.epochs, fraction));
}

int64_t Course::total_ticks() const { return held_out_events_ > 0 ? 0 : kTicksPerEpoch * schedule_.most_epochs(); }

int64_t Course::TicksAt(const Position& position, const Batches& batches, int64_t batch) {
  return kTicksPerEpoch * std::ssize(position.epochs) + kTicksPerEpoch * batch / batches.size();
}

void Course::CheckLoss(double loss, int64_t step) const {
  if (!(loss < kMostLoss)) throw Overflow("loss", step);
}

Weights Course::Export(const Position& position) const {
  Weights weights = network_.Export(priors_);
  const auto is_finite = [](const auto& layer) { return kernels::AllFinite(layer.second.elements()); };
  if (!kernels::AllFinite(weights.items.elements()) || !std::ranges::all_of(weights.layers, is_finite)) {
    throw Overflow("weights", position.steps);
  }
  return weights;
}

Training Course::Finish(const Position& position) const {
  // A uniform guess has a loss of log(items). A model far above that would give confidently wrong lists.
  if (!position.epochs.empty() && position.epochs.back().loss > 10 + 2 * std::log(priors_.size())) {
    throw InvalidArgument("the training diverged, to a loss of {:.1f} at step {}; use a learning rate below {}",
                          position.epochs.back().loss, position.steps, settings_.learning_rate);
  }
  Training training = {Export(position), settings_, position.epochs, held_out_events_};
  // Without any training step the embeddings are noise. A gain of zero makes the priors alone rank the items.
  if (position.steps == 0)
    training.weights.layers["output_norm/gain"] = Factors(Matrix<float>(1, settings_.factors, 0));
  training.settings.epochs = static_cast<int>(position.epochs.size());
  return training;
}

Error Course::Overflow(std::string_view what, int64_t step) const {
  return InvalidArgument("the {} overflowed at step {} of the training; use a learning rate below {}", what, step,
                         settings_.learning_rate);
}

}  // namespace walnut::models::sequence
