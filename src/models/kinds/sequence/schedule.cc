#include "models/kinds/sequence/schedule.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/arithmetic.h"
#include "core/errors.h"

namespace walnut::models::sequence {
namespace {

// These limits only catch mistyped settings.
constexpr int kMostFactors = 4096;
constexpr int kMostEpochs = 100'000;

// The remaining constants are rules of thumb. Only the one that cites a measurement has one on record.

// More negatives learn better: four times as many raised the hit rate on held-out last events by 8%. The sample is
// therefore as large as this many scores in an epoch allow, which is a few seconds' work, within the two bounds.
constexpr int64_t kScoresPerEpoch = 1'000'000'000;
constexpr int64_t kFewestNegatives = 1024;
constexpr int64_t kMostNegatives = 8192;

// A sample whose size Walnut chose is used only if the catalogue is more than this many times as large. Below that,
// sampling would save too little to make up for its noise.
constexpr int64_t kItemsPerNegative = 2;

// The batch size is the largest power of two, within these bounds, that gives an epoch this many steps.
constexpr int64_t kStepsPerEpoch = 32;
constexpr uint64_t kSmallestBatch = 64;
constexpr uint64_t kLargestBatch = 2048;

// The search trains on at most this many events in all, unless one epoch has more, and for at most this many epochs.
constexpr int64_t kEventsPerSearch = 30'000'000;
constexpr int64_t kMostSearchingEpochs = 100;

// The search ends once the held-out score has not improved for this many steps and for this many epochs.
constexpr int64_t kPatientSteps = 200;
constexpr int64_t kPatientEpochs = 2;

// A log too small to hold events out is trained for about this many steps, and for at least this many epochs.
constexpr int64_t kStepsWithoutSearch = 400;
constexpr int64_t kFewestEpochsWithoutSearch = 10;

// The learning rate falls over the last quarter of a training: one closing epoch follows every three at the full rate.
constexpr int64_t kFullRateEpochsPerClosing = 3;

// The fewer events an item has, the more dropout it takes to keep the network from memorising them. The dropout is
// heavy below the first of these means of events per item, and light from the second on.
constexpr double kSparseEventsPerItem = 40;
constexpr double kDenseEventsPerItem = 160;
constexpr double kHeavyDropout = 0.5;
constexpr double kMediumDropout = 0.3;
constexpr double kLightDropout = 0.2;

void RequireWithin(std::string_view name, int value, int least, int most) {
  if (value < least || value > most) {
    throw InvalidArgument("expected the {} to be from {} to {}, got {}", name, least, most, value);
  }
}

double DropoutFor(int64_t targets, int64_t items) {
  const double events_per_item = static_cast<double>(targets) / static_cast<double>(items);
  if (events_per_item < kSparseEventsPerItem) return kHeavyDropout;
  return events_per_item < kDenseEventsPerItem ? kMediumDropout : kLightDropout;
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

TrainSettings Chosen(TrainSettings settings, int64_t targets, int64_t items) {
  targets = std::max<int64_t>(targets, 1);
  items = std::max<int64_t>(items, 1);
  if (settings.batch_size == 0) {
    settings.batch_size =
        static_cast<int>(std::bit_floor(std::clamp<uint64_t>(targets / kStepsPerEpoch, kSmallestBatch, kLargestBatch)));
  }
  if (!settings.dropout) settings.dropout = DropoutFor(targets, items);
  const bool is_size_given = settings.negatives > 0;
  if (!is_size_given) {
    const int64_t affordable = std::clamp(kScoresPerEpoch / targets, kFewestNegatives, kMostNegatives);
    settings.negatives = static_cast<int>(std::bit_floor<uint64_t>(affordable));
  }
  if (settings.softmax == Softmax::kAuto) {
    const bool is_worth_sampling = items > (is_size_given ? 1 : kItemsPerNegative) * settings.negatives;
    settings.softmax = is_worth_sampling ? Softmax::kSampled : Softmax::kFull;
  }
  if (settings.softmax == Softmax::kFull) settings.negatives = 0;
  return settings;
}

Schedule::Schedule(const TrainSettings& settings, int64_t targets, bool has_held_out) {
  if (targets == 0) return;
  const int64_t steps = CeilDiv(targets, settings.batch_size);
  if (has_held_out) {
    most_searching_ = std::clamp<int64_t>(kEventsPerSearch / targets, 1, kMostSearchingEpochs);
    patience_ = std::max<int64_t>(CeilDiv(kPatientSteps, steps), kPatientEpochs);
  } else {
    fixed_epochs_ = settings.epochs > 0 ? settings.epochs
                                        : std::max<int64_t>(kStepsWithoutSearch / steps, kFewestEpochsWithoutSearch);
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
