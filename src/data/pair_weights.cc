// The maths of interactions.h: from events to a strength, and from a strength to a weight.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/parallel.h"
#include "data/interactions.h"

namespace walnut::data {
namespace {

// Keeps the squares that a solver takes finite.
constexpr double kMaxStrength = 1e18;

// What is left of 1 after `age` microseconds.
double Fade(int64_t age, double half_life_seconds) {
  if (half_life_seconds <= 0 || age <= 0) return 1;
  return std::exp2(-static_cast<double>(age) / (half_life_seconds * kMicrosPerSecond));
}

}  // namespace

PairSum::PairSum(const Settings& settings, const Interactions& pairs, int32_t user, int32_t item) : PairSum(settings) {
  if (const std::optional<Tally> tally = pairs.tallies.Find(user, item)) {
    has_event_ = true;
    gained_ = tally->gained;
    returned_ = tally->returned;
    faded_sum_ = tally->faded;
    latest_ = tally->latest;
    logged_ = tally->logged;
  } else if (const std::optional<int64_t> pair = pairs.Find(user, item)) {
    Add(pairs.strength(*pair), pairs.time(*pair));
  }
}

void PairSum::Add(float value, int64_t time, bool is_from_journal) {
  if (!is_from_journal) logged_ = std::max(logged_, time);
  const int64_t before = has_event_ ? latest_ : time;
  has_event_ = true;
  latest_ = std::max(before, time);
  if (is_rating_) {
    if (time == latest_) faded_sum_ = value;
    return;
  }
  (value < 0 ? returned_ : gained_) += std::abs(value);
  faded_sum_ =
      faded_sum_ * Fade(latest_ - before, half_life_seconds_) + value * Fade(latest_ - time, half_life_seconds_);
}

float PairSum::strength() const {
  return static_cast<float>(is_rating_ ? faded_sum_ : std::clamp(faded_sum_, 0.0, kMaxStrength));
}

bool PairSum::cancelled() const {
  // As floats, 0.1 + 0.6 is a little more than 0.7, and a model rounds both sums again when it stores them.
  constexpr double kRounding = 3e-7;
  return has_return() && gained_ <= returned_ * (1 + kRounding);
}

bool PairSum::needs_tally() const {
  return logged_ != latest_ || has_return() || (!is_rating_ && gained_ != faded_sum_);
}

Tally PairSum::tally() const {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const auto narrow = [](double sum) { return static_cast<float>(std::clamp(sum, -kLargest, +kLargest)); };
  return {.latest = latest_,
          .logged = logged_,
          .gained = narrow(gained_),
          .returned = narrow(returned_),
          .faded = narrow(faded_sum_)};
}

float PairWeight(float strength, int64_t age, const Settings& settings) {
  const double fade = Fade(age, settings.half_life_seconds);
  if (settings.feedback == Feedback::kExplicit || settings.weighting == Weighting::kBinary) {
    return static_cast<float>(fade);
  }
  const double faded = strength * fade;
  return static_cast<float>(settings.weighting == Weighting::kLog ? std::log2(1 + faded) : faded);
}

Buffer<float> PairWeights(const Interactions& interactions, const Settings& settings) {
  const bool fades = settings.half_life_seconds > 0 && !interactions.times.empty();
  const bool uses_strengths = settings.feedback == Feedback::kImplicit && settings.weighting != Weighting::kBinary &&
                              !interactions.strengths.empty();
  if (!fades && !uses_strengths) return {};
  Buffer<float> weights(interactions.size());
  ParallelFor(interactions.size(), int64_t{1} << 15, [&](int64_t begin, int64_t end) {
    for (int64_t pair = begin; pair < end; ++pair) {
      const int64_t age = fades ? interactions.latest_time - interactions.times[pair] : 0;
      weights[pair] = PairWeight(interactions.strength(pair), age, settings);
    }
  });
  return weights;
}

}  // namespace walnut::data
