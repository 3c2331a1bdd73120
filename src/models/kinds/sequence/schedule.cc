#include "models/kinds/sequence/schedule.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/arithmetic.h"
#include "core/errors.h"
#include "models/kinds/sequence/batches.h"

namespace walnut::models::sequence {
namespace {

// This limit only catches a mistyped setting.
constexpr int kMostEpochs = 100'000;

// A log is small and dense if it has at most this many targets, and its histories have at least this many on average.
constexpr int64_t kMostSmallTargets = 250'000;
constexpr int64_t kFewestDenseTargets = 16;

// How a recipe spends its work.
struct Pace {
  // A sampled softmax is as large as this many scores in an epoch allow, within the two bounds.
  int64_t scores_per_epoch;
  int64_t fewest_negatives;
  int64_t most_negatives;

  // The batch size is the largest power of two that gives an epoch this many steps.
  int64_t steps_per_epoch;
};

// On a large, sparse log, four times as many negatives raised the hit rate on held-out last events by 8%. The sample is
// therefore as large as a few seconds' work in an epoch allow.
constexpr Pace kGeneralPace = {
    .scores_per_epoch = 1'000'000'000, .fewest_negatives = 1024, .most_negatives = 8192, .steps_per_epoch = 32};

// A small, dense log needs more steps than 32 an epoch to learn from. An epoch gets less than a second of work.
constexpr Pace kSmallDensePace = {
    .scores_per_epoch = 120'000'000, .fewest_negatives = 1024, .most_negatives = 4096, .steps_per_epoch = 96};

// The remaining constants are rules of thumb.

// A sample whose size Walnut chose is used only if the catalogue is more than this many times as large. Below that,
// sampling would save too little to make up for its noise.
constexpr int64_t kItemsPerNegative = 2;

constexpr uint64_t kSmallestBatch = 64;
constexpr uint64_t kLargestBatch = 2048;

// The search trains on at most this many events in all, unless one epoch has more, and for at most this many epochs.
constexpr int64_t kEventsPerSearch = 30'000'000;
constexpr int64_t kMostSearchingEpochs = 100;

// A small, dense log is trained on this many events in all, within these bounds on the epochs. It does not stop early:
// the held-out score climbs by less than its noise, and the held-out events are the very ones that tell most about what
// comes next. On one such log, leaving them to the closing epochs cost a quarter of the NDCG@10.
constexpr int64_t kSmallDenseEvents = 2'000'000;
constexpr int64_t kFewestSmallDenseEpochs = 20;
constexpr int64_t kMostSmallDenseEpochs = 36;

// The search ends once the held-out score has not improved for this many steps and for this many epochs.
constexpr int64_t kPatientSteps = 200;
constexpr int64_t kPatientEpochs = 2;

// A log too small to hold events out is trained for about this many steps, and for at least this many epochs.
constexpr int64_t kStepsWithoutSearch = 400;
constexpr int64_t kFewestEpochsWithoutSearch = 10;

// The learning rate falls over the last quarter of a training: one closing epoch follows every three at the full rate.
constexpr int64_t kFullRateEpochsPerClosing = 3;

// The fewer events an item has, the more it takes to keep the network from memorising them. The measures are heavy
// below the first of these means of events per item, and light from the second on.
struct Noise {
  double dropout;
  double look_ahead;  // Only for a small, dense log.
};
constexpr double kSparseEventsPerItem = 40;
constexpr double kDenseEventsPerItem = 160;
constexpr Noise kHeavyNoise = {.dropout = 0.5, .look_ahead = 0.4};
constexpr Noise kMediumNoise = {.dropout = 0.3, .look_ahead = 0.2};
constexpr Noise kLightNoise = {.dropout = 0.2, .look_ahead = 0};

void RequireWithin(std::string_view name, int value, int least, int most) {
  if (value < least || value > most) {
    throw InvalidArgument("expected the {} to be from {} to {}, got {}", name, least, most, value);
  }
}

Noise NoiseFor(int64_t targets, int64_t items) {
  const double events_per_item = static_cast<double>(targets) / static_cast<double>(items);
  if (events_per_item < kSparseEventsPerItem) return kHeavyNoise;
  return events_per_item < kDenseEventsPerItem ? kMediumNoise : kLightNoise;
}

Recipe RecipeFor(const LogShape& shape) {
  const bool is_dense = shape.histories > 0 && shape.targets >= kFewestDenseTargets * shape.histories;
  return is_dense && shape.targets <= kMostSmallTargets ? Recipe::kSmallDense : Recipe::kGeneral;
}

}  // namespace

void Validate(const TrainSettings& settings) {
  constexpr int kAny = std::numeric_limits<int>::max();
  RequireWithin("factors", settings.factors, 1, kMostFactors);
  RequireWithin("epochs", settings.epochs, 0, kMostEpochs);
  RequireWithin("history length", settings.history_length, 1, kAny);
  RequireWithin("batch size", settings.batch_size, 0, kAny);
  RequireWithin("negatives", settings.negatives, 0, kAny);
  if (!(settings.learning_rate > 0 && std::isfinite(settings.learning_rate))) {
    throw InvalidArgument("expected a learning rate above 0, got {}", settings.learning_rate);
  }
  if (settings.dropout && !(*settings.dropout >= 0 && *settings.dropout < 1)) {
    throw InvalidArgument("expected a dropout from 0 to below 1, got {}", *settings.dropout);
  }
}

LogShape ShapeOf(const Histories& histories, int64_t items) {
  LogShape shape = {.targets = CountTargets(histories), .items = items};
  for (int64_t h = 0; h < histories.size(); ++h) shape.histories += histories.Length(h) > 1 ? 1 : 0;
  return shape;
}

TrainSettings Chosen(TrainSettings settings, const LogShape& shape) {
  const int64_t targets = std::max<int64_t>(shape.targets, 1);
  const int64_t items = std::max<int64_t>(shape.items, 1);
  if (!settings.recipe) settings.recipe = RecipeFor(shape);
  const bool is_small_dense = settings.recipe == Recipe::kSmallDense;
  const Pace& pace = is_small_dense ? kSmallDensePace : kGeneralPace;
  if (!settings.stops_early) settings.stops_early = settings.epochs == 0 && !is_small_dense;
  if (settings.batch_size == 0) {
    settings.batch_size = static_cast<int>(
        std::bit_floor(std::clamp<uint64_t>(targets / pace.steps_per_epoch, kSmallestBatch, kLargestBatch)));
  }
  const Noise noise = NoiseFor(targets, items);
  if (!settings.dropout) settings.dropout = noise.dropout;
  if (!settings.look_ahead) settings.look_ahead = is_small_dense ? noise.look_ahead : 0;
  const bool is_size_given = settings.negatives > 0;
  if (!is_size_given) {
    const int64_t affordable = std::clamp(pace.scores_per_epoch / targets, pace.fewest_negatives, pace.most_negatives);
    settings.negatives = static_cast<int>(std::bit_floor<uint64_t>(affordable));
  }
  if (settings.softmax == Softmax::kAuto) {
    const bool is_worth_sampling = items > (is_size_given ? 1 : kItemsPerNegative) * settings.negatives;
    settings.softmax = is_worth_sampling ? Softmax::kSampled : Softmax::kFull;
  }
  if (settings.softmax == Softmax::kFull) settings.negatives = 0;
  return settings;
}

TrainSettings ChosenToResume(const TrainSettings& settings, const LogShape& shape, uint64_t stored,
                             FunctionRef<uint64_t(const TrainSettings&)> fingerprint_of) {
  TrainSettings general = settings;
  general.recipe = Recipe::kGeneral;
  return Chosen(fingerprint_of(Chosen(general, shape)) == stored ? general : settings, shape);
}

Schedule::Schedule(const TrainSettings& settings, int64_t targets, bool has_held_out) {
  if (targets == 0) return;
  const int64_t steps = CeilDiv(targets, settings.batch_size);
  const bool is_small_dense = settings.recipe == Recipe::kSmallDense;
  const int64_t usual_epochs =
      is_small_dense ? std::clamp(kSmallDenseEvents / targets, kFewestSmallDenseEpochs, kMostSmallDenseEpochs)
                     : kFewestEpochsWithoutSearch;
  if (!has_held_out) {
    fixed_epochs_ = settings.epochs > 0 ? settings.epochs : std::max(kStepsWithoutSearch / steps, usual_epochs);
  } else if (is_small_dense) {
    // Only a trial of settings gets here. It scores every epoch that its final training will run at the full rate.
    patience_ = most_searching_ = usual_epochs * kFullRateEpochsPerClosing / (kFullRateEpochsPerClosing + 1);
  } else {
    most_searching_ = std::clamp<int64_t>(kEventsPerSearch / targets, 1, kMostSearchingEpochs);
    patience_ = std::max<int64_t>(CeilDiv(kPatientSteps, steps), kPatientEpochs);
  }
}

int64_t Schedule::WithClosing(int64_t searching) { return searching + CeilDiv(searching, kFullRateEpochsPerClosing); }

int64_t Schedule::Searched(std::span<const Epoch> done) {
  return std::ranges::count_if(done, [](const Epoch& epoch) { return epoch.held_out.has_value(); });
}

int64_t Schedule::Total(std::span<const Epoch> done) const {
  return most_searching_ > 0 ? WithClosing(Searched(done)) : fixed_epochs_;
}

bool Schedule::IsSearching(std::span<const Epoch> done) const {
  if (std::ssize(done) >= most_searching_ || Searched(done) < std::ssize(done)) return false;
  const auto ndcg = [](const Epoch& epoch) { return epoch.held_out.value_or(HeldOutScore()).ndcg; };
  return done.end() - std::ranges::max_element(done, {}, ndcg) <= patience_;
}

bool Schedule::IsOver(std::span<const Epoch> done) const {
  return !IsSearching(done) && std::ssize(done) >= Total(done);
}

double Schedule::RateAt(std::span<const Epoch> done, double fraction) const {
  if (IsSearching(done)) return 1;
  const auto total = static_cast<double>(Total(done));
  const double closing =
      most_searching_ > 0 ? total - static_cast<double>(Searched(done)) : total / (kFullRateEpochsPerClosing + 1);
  return std::min(1.0, (total - static_cast<double>(done.size()) - fraction) / closing);
}

}  // namespace walnut::models::sequence
