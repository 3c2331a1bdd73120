#include "models/kinds/blend/hold_out.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/progress.h"
#include "core/random.h"
#include "core/sparse_map.h"
#include "data/clock.h"
#include "models/pairs_builder.h"

namespace walnut::models::blend {
namespace {

constexpr int kMostWindows = 3;
constexpr int64_t kTenths = 10;
constexpr int64_t kMostTargets = 20'000;

// A way of holding out is taken if it gives this many targets, or one for every few users who have two items.
constexpr int64_t kAmpleTargets = 3000;
constexpr int64_t kUsersForEachTarget = 5;

// With fewer events for each pair than this, repeats are taken for accidents.
constexpr double kEventsWithRepeats = 1.02;
constexpr double kEventsInBasket = 1.5;

std::vector<int64_t> LastTenths(std::span<const int64_t> times) {
  Buffer<int64_t> ordered(times.begin(), times.end());
  std::vector<int64_t> cuts = {std::numeric_limits<int64_t>::max()};
  auto end = ordered.end();
  for (int tenths = 1; tenths <= kMostWindows; ++tenths) {
    const auto cut = ordered.begin() + std::ssize(ordered) * (kTenths - tenths) / kTenths;
    std::nth_element(ordered.begin(), cut, end);
    cuts.push_back(*cut);
    end = cut;
  }
  return cuts;
}

// Keeps a random `count` of the targets, in their order.
void Thin(std::vector<Target>& targets, int64_t count, Random& random) {
  std::vector<Target> kept;
  for (int64_t i = 0; i < std::ssize(targets); ++i) {
    if (random.Below(std::ssize(targets) - i) < count - std::ssize(kept)) kept.push_back(std::move(targets[i]));
  }
  targets = std::move(kept);
}

// What a user's timeline has of one pair.
struct PairEvents {
  int32_t all = 0;
  int32_t known = 0;
  int64_t latest_known = 0;
};

}  // namespace

HoldOut::HoldOut(const ModelData& model, uint64_t seed) : model_(model), seed_(seed) {
  ChooseTiming();
  Random random(seed);
  for (std::vector<Target>& targets : targets_) Thin(targets, kMostTargets / windows(), random);
}

int64_t HoldOut::target_count() const {
  int64_t count = 0;
  for (const std::vector<Target>& targets : targets_) count += std::ssize(targets);
  return count;
}

// Takes the timing that tells most, of those that leave enough to learn from. Dates do not if users seldom come back.
void HoldOut::ChooseTiming() {
  const std::span<const int64_t> times = model_.timelines.times.span();
  int64_t users = 0;
  for (int32_t user = 0; user < model_.users.size(); ++user) users += model_.pairs.ItemsOf(user).size() > 1;

  for (const Timing timing : {Timing::kDates, Timing::kPositions, Timing::kNone}) {
    if ((timing != Timing::kNone && times.empty()) || (timing == Timing::kDates && !data::AreOnOneClock(times)))
      continue;
    traits_ = {.timing = timing, .has_features = !model_.item_features.empty()};
    if (traits_.has_dates()) {
      traits_.span = std::max(data::SpanSeconds(times) * data::kMicrosPerSecond, 1.0);
      cuts_ = LastTenths(times);
    }
    FindRepeats();
    targets_.clear();
    while (windows() < kMostWindows && (traits_.has_dates() || 3 * target_count() < 2 * kMostTargets)) {
      targets_.insert(targets_.begin(), TargetsAt(windows()));
    }
    if (target_count() > std::min(kAmpleTargets, users / kUsersForEachTarget)) return;
  }
}

void HoldOut::FindRepeats() {
  const Timelines& timelines = model_.timelines;
  double visits = 0;
  double occurrences = 0;  // An item counts once in a visit.
  for (int32_t user = 0; user < model_.users.size(); ++user) {
    SparseMap<double> latest_visits(model_.items.size());
    for (int64_t event = timelines.offsets[user]; event < timelines.offsets[user + 1]; ++event) {
      visits += event == timelines.offsets[user] || !traits_.has_order() ||
                timelines.time(event) != timelines.time(event - 1);
      occurrences += std::exchange(latest_visits[timelines.items[event]], visits) != visits;
    }
  }
  traits_.has_repeats = occurrences >= kEventsWithRepeats * static_cast<double>(model_.pairs.size());
  traits_.has_baskets = occurrences >= kEventsInBasket * visits;
}

std::vector<HoldOut::Role> HoldOut::RolesOf(int32_t user, int depth) const {
  if (!traits_.has_order()) return RandomRolesOf(user, depth);
  const int64_t first = model_.timelines.offsets[user];
  const auto times = model_.timelines.times.span().subspan(first, model_.timelines.offsets[user + 1] - first);
  std::vector<Role> roles(times.size(), Role::kKnown);
  int visit = -1;
  for (int64_t i = std::ssize(times) - 1; i >= 0; --i) {
    visit += visit < 0 || times[i] != times[i + 1];
    if (traits_.has_dates()) {
      if (times[i] < cuts_[depth + 1]) break;
      roles[i] = times[i] < cuts_[depth] ? Role::kHeldOut : Role::kLater;
    } else {
      if (visit > depth || times[i] == times.front()) break;
      roles[i] = visit == depth ? Role::kHeldOut : Role::kLater;
    }
  }
  return roles;
}

std::vector<HoldOut::Role> HoldOut::RandomRolesOf(int32_t user, int depth) const {
  const Timelines& timelines = model_.timelines;
  SparseMap<int64_t> counts(model_.items.size());
  std::vector<Role> roles;
  for (int64_t event = timelines.offsets[user]; event < timelines.offsets[user + 1]; ++event) {
    const int32_t item = timelines.items[event];
    const auto is_drawn = [&](int64_t repeat) {
      return Random(Mix(seed_ + repeat) + user, item).Below(kTenths) == depth;
    };
    const int64_t repeat = counts[item]++;
    roles.push_back(is_drawn(0) || is_drawn(repeat) ? Role::kHeldOut : Role::kKnown);
  }
  return roles;
}

std::vector<Target> HoldOut::TargetsAt(int depth) const {
  std::vector<Target> targets;
  for (int32_t user = 0; user < model_.users.size(); ++user) {
    const std::vector<Role> roles = RolesOf(user, depth);
    const auto items = model_.timelines.items.span().subspan(model_.timelines.offsets[user], roles.size());
    SparseMap<int32_t> known(model_.items.size());
    for (size_t i = 0; i < roles.size(); ++i) {
      if (roles[i] == Role::kKnown) ++known[items[i]];
    }
    std::vector<int32_t> wanted;
    for (size_t i = 0; i < roles.size(); ++i) {
      if (roles[i] == Role::kHeldOut && (traits_.has_repeats || !known.Has(items[i]))) wanted.push_back(items[i]);
    }
    if (known.size() == 0 || wanted.empty()) continue;
    std::ranges::sort(wanted);
    wanted.erase(std::ranges::unique(wanted).begin(), wanted.end());
    targets.push_back({user, std::move(wanted)});
  }
  return targets;
}

// Timelines have no values, so a pair keeps the share of its strength that its known events have of all its events.
ModelData HoldOut::Known(int window) const {
  const Timelines& timelines = model_.timelines;
  const bool has_times = !timelines.times.empty();
  PairsBuilder pairs(model_.pairs.size(), has_times);
  Buffer<int64_t> offsets = {0};
  Buffer<int32_t> items;
  Buffer<int64_t> times;
  items.reserve(timelines.items.size());
  times.reserve(timelines.times.size());
  for (int32_t user = 0; user < model_.users.size(); ++user) {
    if (user % 4096 == 0) CheckCancelled();
    SparseMap<PairEvents> by_item(model_.items.size());
    int64_t event = timelines.offsets[user];
    for (const Role role : RolesOf(user, windows() - 1 - window)) {
      PairEvents& events = by_item[timelines.items[event]];
      ++events.all;
      if (role == Role::kKnown) {
        ++events.known;
        events.latest_known = timelines.time(event);
        items.push_back(timelines.items[event]);
        if (has_times) times.push_back(events.latest_known);
      }
      ++event;
    }
    for (int64_t pair = model_.pairs.offsets[user]; pair < model_.pairs.offsets[user + 1]; ++pair) {
      const PairEvents& events = by_item.Get(model_.pairs.items[pair]);
      if (events.known == 0) continue;
      const float strength = model_.pairs.strength(pair) / static_cast<float>(events.all);
      pairs.Add(model_.pairs.items[pair], strength * static_cast<float>(events.known), events.latest_known);
    }
    pairs.EndUser();
    offsets.push_back(std::ssize(items));
  }

  ModelData known = model_;
  known.pairs = std::move(pairs).Finish(model_.items.size(), times.empty() ? 0 : std::ranges::max(times));
  known.timelines = {.offsets = SharedArray(std::move(offsets)),
                     .items = SharedArray(std::move(items)),
                     .times = SharedArray(std::move(times))};
  return known;
}

}  // namespace walnut::models::blend
