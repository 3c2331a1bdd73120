#include "eval/gate/coherence.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "als/sparse_matrix.h"
#include "core/arithmetic.h"
#include "core/parallel.h"
#include "core/random.h"
#include "eval/bootstrap.h"
#include "eval/wording.h"

namespace walnut::eval::gate {
namespace {

constexpr int64_t kFewestProbes = 200;
constexpr int64_t kMostProbes = 4000;
constexpr int64_t kMostCompanions = 10;
constexpr int64_t kMostWitnesses = 64;
constexpr int64_t kFewestUsersOfItem = 5;  // The model knows too little of a rarer item's company.

// The new events must keep a share of the usual coherence, and a larger share if they also ignore popularity.
constexpr double kLeastKeptShare = 0.5;
constexpr double kLeastKeptShareOfUnpopular = 0.75;
constexpr double kLeastUsualCoherence = 0.03;

// One item of a user, with some of the user's other items.
struct Probe {
  UserItem pair;
  std::vector<int32_t> companions;
};

// Which items have been taken together, by the model's pairs.
class Company {
 public:
  explicit Company(const data::Interactions& pairs)
      : pairs_(pairs),
        by_item_(als::Transpose({.offsets = pairs.offsets.span(), .columns = pairs.items.span()}, pairs.item_count)) {}

  // Returns the mean over a sample of the pairs, which must be sorted: 1 if the item fits its user's other items better
  // than another user's item does, -1 if it fits worse, and 0 for a tie. Returns nothing if there are too few.
  std::optional<Estimate> Coherence(std::vector<UserItem> taken, uint64_t seed) const {
    std::erase_if(taken, [&](const UserItem& pair) { return std::ssize(UsersOf(pair.item)) < kFewestUsersOfItem; });
    const std::vector<Probe> probes = DrawProbes(taken, seed);
    if (std::ssize(probes) < kFewestProbes) return std::nullopt;
    std::vector<int> wins(probes.size());
    ParallelFor(std::ssize(probes), 128, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const UserItem& other = probes[Random(~seed, i).Below(std::ssize(probes))].pair;
        const double lead = Fit(probes[i].pair.item, probes[i], other.user) - Fit(other.item, probes[i], other.user);
        wins[i] = lead > 0 ? 1 : lead < 0 ? -1 : 0;
      }
    });
    Mean mean(Blocks(int64_t{taken.back().user} + 1, seed));
    for (size_t i = 0; i < probes.size(); ++i) mean.Add(probes[i].pair.user, wins[i]);
    return mean.Summary();
  }

 private:
  std::span<const int32_t> UsersOf(int32_t item) const {
    if (item >= pairs_.item_count) return {};
    const int64_t begin = by_item_.offsets[item];
    return std::span(by_item_.columns).subspan(begin, by_item_.offsets[item + 1] - begin);
  }

  // The companions come from the same pairs, or from the user's stored ones if the user has only one here.
  std::vector<Probe> DrawProbes(const std::vector<UserItem>& taken, uint64_t seed) const {
    const double share = static_cast<double>(kMostProbes) / static_cast<double>(std::max<size_t>(taken.size(), 1));
    Random random(seed);
    std::vector<Probe> probes;
    std::vector<int32_t> items;
    for (const std::span<const UserItem> run : RunsByUser(taken)) {
      items.clear();
      for (const UserItem& pair : run) items.push_back(pair.item);
      const int32_t user = run.front().user;
      const bool takes_stored = run.size() == 1 && user < pairs_.user_count();
      const std::span<const int32_t> pool = takes_stored ? pairs_.ItemsOf(user) : std::span<const int32_t>(items);
      for (const UserItem& pair : run) {
        if (pool.empty() || random.Uniform() >= share) continue;
        Probe probe = {.pair = pair};
        const int64_t step = CeilDiv(std::ssize(pool), kMostCompanions);
        for (int64_t i = random.Below(step); i < std::ssize(pool); i += step) {
          if (pool[i] != pair.item) probe.companions.push_back(pool[i]);
        }
        if (!probe.companions.empty()) probes.push_back(std::move(probe));
      }
    }
    return probes;
  }

  // Estimates the sum of the item's cosines with the probe's companions, from a sample of the item's users. The two
  // users under comparison are no witnesses, since the model's own pairs would vouch for themselves.
  double Fit(int32_t item, const Probe& probe, int32_t other_user) const {
    const std::span<const int32_t> users = UsersOf(item);
    const int64_t step = CeilDiv(std::ssize(users), kMostWitnesses);
    double sum = 0;
    for (int64_t i = 0; i < std::ssize(users); i += step) {
      if (users[i] == probe.pair.user || users[i] == other_user) continue;
      for (const int32_t companion : probe.companions) {
        if (companion == item || !std::ranges::binary_search(pairs_.ItemsOf(users[i]), companion)) continue;
        sum += 1 / std::sqrt(static_cast<double>(UsersOf(companion).size()));
      }
    }
    return sum * static_cast<double>(step) / std::sqrt(static_cast<double>(users.size()));
  }

  const data::Interactions& pairs_;
  als::SparseMatrix by_item_;
};

std::vector<UserItem> DistinctPairs(const News& news) {
  std::vector<UserItem> pairs;
  pairs.reserve(news.events.size());
  for (const models::NewEvent& event : news.events) pairs.push_back({event.user, event.item});
  std::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

// Returns how much more popular the items taken were than items drawn evenly, in the logarithm of their users. Items
// without users count on neither side.
double PopularityLead(const std::vector<int64_t>& users, const std::vector<UserItem>& taken) {
  const auto mean_log = [](const std::vector<int64_t>& counts) {
    double sum = 0;
    for (const int64_t count : counts) sum += count > 0 ? std::log(static_cast<double>(count)) : 0;
    return sum / static_cast<double>(std::max<int64_t>(std::ssize(counts) - std::ranges::count(counts, 0), 1));
  };
  std::vector<int64_t> of_taken;
  for (const UserItem& pair : taken) {
    if (pair.item < std::ssize(users)) of_taken.push_back(users[pair.item]);
  }
  return mean_log(of_taken) - mean_log(users);
}

}  // namespace

std::optional<GateFinding> FindIncoherence(const data::Interactions& pairs, const News& news,
                                           const std::vector<UserItem>& latest, uint64_t seed) {
  const Company company(pairs);
  const std::optional<Estimate> usual = company.Coherence(latest, seed);
  const std::vector<UserItem> taken = DistinctPairs(news);
  const std::optional<Estimate> now = company.Coherence(taken, seed);
  if (!usual || !now || usual->low < kLeastUsualCoherence) return std::nullopt;

  // Neighbouring ids often belong to related items, so a shift keeps some coherence. It does not keep popularity.
  const double usual_lead = PopularityLead(UsersOfEachItem(pairs, latest), latest);
  const bool ignores_popularity = usual_lead > 0 && PopularityLead(UsersOfEachItem(pairs), taken) < usual_lead / 2;
  const double least = (ignores_popularity ? kLeastKeptShareOfUnpopular : kLeastKeptShare) * usual->value;
  if (now->high >= least) return std::nullopt;
  return GateFinding{
      .check = "coherence",
      .text = fmt::format("The items that users now take together did not go together before. A user's item fits "
                          "their others better than another user's does {} of the time, where {} is usual and 50% is "
                          "chance. The ids may be shuffled or shifted, or the events may come from bots.",
                          Percent((1 + now->value) / 2), Percent((1 + usual->value) / 2))};
}

}  // namespace walnut::eval::gate
