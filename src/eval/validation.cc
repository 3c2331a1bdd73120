#include "eval/validation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/hash.h"
#include "core/random.h"
#include "data/clock.h"
#include "data/split.h"
#include "eval/fallback.h"
#include "eval/metrics.h"
#include "eval/ratings.h"
#include "eval/wording.h"
#include "models/kind.h"
#include "models/model_data.h"
#include "models/popularity.h"
#include "models/retrieval/lists.h"

namespace walnut::eval {
namespace {

using models::ValidationScore;

enum class Holdout { kLatest, kLast, kRandomBaskets, kRandomPairs };

// Lists are longer than those that people show, because a user has few held-out items, and more hits mean less noise.
constexpr int64_t kValidationListLength = 50;

constexpr int64_t kFewestUsers = 20;
constexpr int64_t kEnoughUsers = 120;  // With this many, a split is taken even if it leaves most users unscored.
constexpr int64_t kAmpleUsers = 2000;  // With fewer, more events are held out.

struct Limits {
  double events;
  int64_t users_scored;
};

Limits LimitsOf(Effort effort) {
  if (effort == Effort::kQuick) return {.events = 5e5, .users_scored = 2000};
  if (effort == Effort::kThorough) return {.events = 1e7, .users_scored = 20000};
  return {.events = 2e6, .users_scored = 4000};
}

data::HeldOut HoldOut(const data::EventLog& log, Holdout way, double fraction, uint64_t seed) {
  const SplitKind kind = way == Holdout::kLatest ? SplitKind::kTime
                         : way == Holdout::kLast ? SplitKind::kLast
                                                 : SplitKind::kRandom;
  const SplitOptions options = {.kind = kind, .test_fraction = fraction, .seed = seed};
  if (way != Holdout::kRandomPairs) return data::HoldOut(log, options);
  return data::HoldOut(
      {.users = log.users, .items = log.items, .user = log.user, .item = log.item, .hidden = log.hidden}, options);
}

// Returns the ways to try, best first. A model is used on what comes after its log, so time is the honest split.
// Baskets are broken up only where too few users have two of them.
std::vector<Holdout> WaysToHoldOut(const data::EventLog& log, std::optional<SplitKind> wanted) {
  std::vector<Holdout> ways;
  if (wanted == SplitKind::kLast) ways.push_back(Holdout::kLast);
  const bool has_clock = !log.time.empty() && data::AreOnOneClock(log.time);
  if (wanted.value_or(SplitKind::kTime) == SplitKind::kTime && has_clock) ways.push_back(Holdout::kLatest);
  if (!log.time.empty()) ways.push_back(Holdout::kRandomBaskets);
  ways.push_back(Holdout::kRandomPairs);
  return ways;
}

ValidationScore ScoreOf(std::vector<double> by_user) {
  const double mean = std::accumulate(by_user.begin(), by_user.end(), 0.0) / static_cast<double>(by_user.size());
  return {.by_user = std::move(by_user), .mean = mean};
}

class HeldOutEvents final : public models::Validation {
 public:
  HeldOutEvents(const data::EventLog& log, const Settings& settings, Holdout way, double fraction, double user_share);

  const data::EventLog& events() const override { return events_; }
  bool is_by_time() const override { return way_ == Holdout::kLatest; }
  int64_t users() const override { return std::ssize(users_); }
  int32_t UserAt(int64_t position) const override { return users_[position]; }
  std::span<const int32_t> HeldOutItemsAt(int64_t position) const override { return items_[position]; }
  ValidationScore Measure(const Model& model) const override;
  double Shown(const ValidationScore& score) const override;
  Tuning Record(const Model& best, const ValidationScore& score) const override;

  // Scores a random choice of at most this many users from here on.
  void KeepUsers(int64_t most, uint64_t seed);

 private:
  std::string Describe() const;
  ValidationScore MeasureLists(const Rankings& lists) const;
  template <typename Predict>
  ValidationScore MeasureRatings(const Predict& predict) const;

  // Scores the better kind of popularity or, for ratings, the biases.
  ValidationScore MeasureBaseline(const Model& model) const;

  Holdout way_;
  double held_share_ = 0;
  double user_share_;
  bool is_ratings_;
  data::EventLog events_;

  // The users who have events on both sides of the split, and each one's held-out pairs that are new to them.
  std::vector<int32_t> users_;
  std::vector<std::vector<int32_t>> items_;
  std::vector<std::vector<float>> ratings_;
};

HeldOutEvents::HeldOutEvents(const data::EventLog& log, const Settings& settings, Holdout way, double fraction,
                             double user_share)
    : way_(way), user_share_(user_share), is_ratings_(models::KindOf(settings).predicts_ratings()) {
  data::HeldOut held = HoldOut(log, way, fraction, settings.seed + 1);
  if (held.count == 0 || held.count == log.size()) return;
  held_share_ = std::round(100 * static_cast<double>(held.count) / static_cast<double>(log.size())) / 100;
  const Settings plain = {.feedback = settings.feedback};
  const data::Interactions later = data::BuildInteractions(data::Subset(log, held.is_test), plain);
  for (uint8_t& mark : held.is_test) mark ^= 1;
  events_ = data::Subset(log, held.is_test);
  events_.hidden = held.train_hidden;
  const data::Interactions known = data::BuildInteractions(events_, plain);

  for (int32_t user = 0; user < later.user_count(); ++user) {
    const std::span<const int32_t> seen = known.ItemsOf(user);
    std::vector<int32_t> items;
    std::vector<float> ratings;
    for (int64_t pair = later.offsets[user]; pair < later.offsets[user + 1] && !seen.empty(); ++pair) {
      if (std::ranges::binary_search(seen, later.items[pair])) continue;
      items.push_back(later.items[pair]);
      if (is_ratings_) ratings.push_back(later.strength(pair));
    }
    if (items.empty()) continue;
    users_.push_back(user);
    items_.push_back(std::move(items));
    ratings_.push_back(std::move(ratings));
  }
}

void HeldOutEvents::KeepUsers(int64_t most, uint64_t seed) {
  if (users() <= most) return;
  Random random(seed);
  for (int64_t i = 0; i < most; ++i) {
    const int64_t drawn = i + random.Below(users() - i);
    std::swap(users_[i], users_[drawn]);
    items_[i].swap(items_[drawn]);
    ratings_[i].swap(ratings_[drawn]);
  }
  users_.resize(most);
  items_.resize(most);
  ratings_.resize(most);
}

std::string HeldOutEvents::Describe() const {
  std::string held = "each user's last event";
  if (way_ == Holdout::kLatest) held = fmt::format("the latest {} of the events", Percent(held_share_));
  if (way_ == Holdout::kRandomBaskets) held = fmt::format("a random {} of the events", Percent(held_share_));
  if (way_ == Holdout::kRandomPairs) held = fmt::format("a random {} of the pairs", Percent(held_share_));
  const std::string sample =
      user_share_ < 1 ? fmt::format(", in a sample of {} of the users", Percent(user_share_)) : "";
  return fmt::format("The search held out {}{}.", held, sample);
}

ValidationScore HeldOutEvents::MeasureLists(const Rankings& lists) const {
  std::vector<double> by_user(users_.size());
  for (size_t i = 0; i < users_.size(); ++i) {
    const auto list = std::span(lists.rows).subspan(lists.offsets[i], lists.offsets[i + 1] - lists.offsets[i]);
    by_user[i] = MeasureList(list, items_[i], kValidationListLength).ndcg;
  }
  return ScoreOf(std::move(by_user));
}

// Each user's squared errors are scaled so that the mean over users is minus the mean over ratings.
template <typename Predict>
ValidationScore HeldOutEvents::MeasureRatings(const Predict& predict) const {
  double count = 0;
  for (const std::vector<float>& ratings : ratings_) count += static_cast<double>(ratings.size());
  std::vector<double> by_user(users_.size());
  for (size_t i = 0; i < users_.size(); ++i) {
    for (size_t j = 0; j < items_[i].size(); ++j) {
      by_user[i] -= std::pow(predict(users_[i], items_[i][j]) - ratings_[i][j], 2) * users() / count;
    }
  }
  return ScoreOf(std::move(by_user));
}

ValidationScore HeldOutEvents::Measure(const Model& model) const {
  if (!is_ratings_) return MeasureLists(models::ListsForUsers(model, users_, {.limits = {.n = kValidationListLength}}));
  return MeasureRatings([&](int32_t user, int32_t item) {
    return models::ScorePairs(model, std::span(&user, 1), std::span(&item, 1)).front();
  });
}

ValidationScore HeldOutEvents::MeasureBaseline(const Model& model) const {
  const data::Interactions& pairs = models::DataOf(model).pairs;
  if (is_ratings_) {
    return MeasureRatings([biases = Biases(pairs)](int32_t user, int32_t item) { return biases.Predict(user, item); });
  }
  const models::Factors popularity = models::FallbackScores(pairs, is_by_time() ? ChooseFallbackWindow(pairs) : 0);
  return MeasureLists(
      models::ListsByScore(model, popularity.elements(), users_, {.limits = {.n = kValidationListLength}}));
}

double HeldOutEvents::Shown(const ValidationScore& score) const {
  return is_ratings_ ? std::sqrt(std::abs(score.mean)) : score.mean;
}

Tuning HeldOutEvents::Record(const Model& best, const ValidationScore& score) const {
  const ValidationScore baseline = MeasureBaseline(best);
  return {.metric = is_ratings_ ? "RMSE" : fmt::format("NDCG@{}", kValidationListLength),
          .note = Describe(),
          .users_scored = users(),
          .baseline_score = Shown(baseline),
          .beats_baseline = score.Beats(baseline, {.errors = 3})};
}

}  // namespace

double SampleShare(double events, Effort effort) { return std::min(1.0, LimitsOf(effort).events / events); }

data::EventLog SampleOfUsers(const data::EventLog& log, double share, uint64_t seed) {
  std::vector<uint8_t> is_drawn(log.users.size());
  for (int32_t user = 0; user < log.users.size(); ++user) {
    is_drawn[user] = Random(seed, Hash(log.users.Key(user))).Uniform() < share;
  }
  Buffer<uint8_t> keep(log.size());
  for (int64_t event = 0; event < log.size(); ++event) keep[event] = is_drawn[log.user[event]];
  data::EventLog sample = data::Subset(log, keep);
  sample.hidden = data::HiddenWhere(
      log, [&](const data::EventLog& hidden, int64_t event) { return is_drawn[hidden.user[event]] != 0; });
  return data::WithoutUnusedIds(std::move(sample));
}

std::unique_ptr<models::Validation> MakeValidation(const data::EventLog& events, double share, const Settings& settings,
                                                   const TrainOptions& options) {
  for (const Holdout way : WaysToHoldOut(events, options.tuning_split)) {
    auto validation = std::make_unique<HeldOutEvents>(events, settings, way, 0.1, share);
    if (validation->users() < kAmpleUsers)
      validation = std::make_unique<HeldOutEvents>(events, settings, way, 0.2, share);
    const int64_t wanted = way == Holdout::kRandomPairs ? 0 : std::min<int64_t>(kEnoughUsers, events.users.size() / 2);
    if (validation->users() >= std::max(wanted, kFewestUsers)) {
      validation->KeepUsers(LimitsOf(options.effort).users_scored, settings.seed);
      return validation;
    }
  }
  return nullptr;
}

}  // namespace walnut::eval
