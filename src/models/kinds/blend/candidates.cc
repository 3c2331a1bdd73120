#include "models/kinds/blend/candidates.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "models/kinds/neighbours/best_rows.h"

namespace walnut::models::blend {
namespace {

constexpr int64_t kUsualCandidates = 200;
constexpr int64_t kLeadingTokens = 16;

// The most elements that the items' factors may have for every answer to scan them.
constexpr int64_t kLargestScan = 1 << 22;

// Returns how many candidates to draw from outside the history.
int64_t CandidateCount(const Parts& parts, const ListLimits& limits) {
  return std::max(kUsualCandidates, 2 * std::min(limits.n, parts.item_factors().rows()));
}

// Collects candidates from one source after another. Each source adds its best items that are not there yet.
class Draw {
 public:
  Draw(const Evidence& evidence, std::span<const int32_t> hidden, const ListLimits& limits)
      : evidence_(evidence), limits_(limits), closed_(evidence.parts().item_factors().rows()) {
    for (const int32_t item : hidden) closed_[item];
  }

  int64_t size() const { return std::ssize(items_); }
  std::vector<int32_t> Take() && { return std::move(items_); }

  // Closes the history's other items to the later sources.
  void FromHistory(int64_t count) {
    neighbours::BestRows best(count);
    for (const Habit& habit : evidence_.past().habits) {
      const float score = static_cast<float>(habit.visits) / static_cast<float>(habit.last_visit + 4);
      if (IsOpen(habit.item)) best.Offer(habit.item, score);
      closed_[habit.item];
    }
    FromList(std::move(best).Take(), count);
  }

  // Requires items that qualify and are not there yet.
  void FromList(const ItemList& list, int64_t count) {
    for (int64_t i = 0; i < std::min(count, std::ssize(list)); ++i) Add(list[i].item);
  }

  void AddMissing(const ItemList& list) {
    for (const kernels::ScoredItem& one : list) {
      if (IsOpen(one.item)) Add(one.item);
    }
  }

  // `score` takes an item and its Support.
  template <typename Score>
  void FromSupport(int64_t count, const Score& score) {
    neighbours::BestRows best(count);
    const std::span<const int32_t> items = evidence_.support().rows();
    const std::span<const Support> support = evidence_.support().values();
    for (size_t i = 0; i < items.size(); ++i) {
      const float value = score(items[i], support[i]);
      if (best.MayTake(value) && IsOpen(items[i])) best.Offer(items[i], value);
    }
    FromList(std::move(best).Take(), count);
  }

  // Takes the items that share most with the history's strongest tokens.
  void FromContent(int64_t count) {
    const SparseMap<Liking>& likings = evidence_.likings();
    neighbours::BestRows tokens(kLeadingTokens);
    for (int64_t i = 0; i < likings.size(); ++i)
      tokens.Offer(likings.rows()[i], likings.values()[i].plain + likings.values()[i].recent);
    SparseMap<float> likeness(evidence_.parts().item_factors().rows());
    for (const auto [token, liking] : std::move(tokens).Take()) {
      const neighbours::Links items = evidence_.parts().content.items_of_tokens.Of(token);
      for (int64_t link = 0; link < items.size(); ++link) likeness[items.targets[link]] += liking * items.weight(link);
    }
    neighbours::BestRows best(count);
    for (int64_t i = 0; i < likeness.size(); ++i) {
      if (best.MayTake(likeness.values()[i]) && IsOpen(likeness.rows()[i]))
        best.Offer(likeness.rows()[i], likeness.values()[i]);
    }
    FromList(std::move(best).Take(), count);
  }

  void FromChart(int64_t count) {
    const int64_t goal = size() + count;
    for (const int32_t item : evidence_.parts().facts.chart) {
      if (size() == goal) return;
      if (IsOpen(item)) Add(item);
    }
  }

 private:
  struct Closed {};

  bool IsOpen(int32_t item) const { return !closed_.Has(item) && limits_.Allows(item); }

  void Add(int32_t item) {
    closed_[item];
    items_.push_back(item);
  }

  const Evidence& evidence_;
  const ListLimits& limits_;
  SparseMap<Closed> closed_;
  std::vector<int32_t> items_;
};

// Divides the places among the sources in proportion to their shares. What one leaves unfilled goes to the later ones.
class Places {
 public:
  Places(const Draw& draw, int64_t count, int shares) : draw_(draw), goal_(draw.size() + count), shares_(shares) {}

  int64_t For(int share) { return (goal_ - draw_.size()) * share / std::exchange(shares_, shares_ - share); }

 private:
  const Draw& draw_;
  int64_t goal_;
  int shares_;  // Those of the sources that are still to come.
};

// The shares of the places that WALS leaves, in the order in which their sources are drawn from.
constexpr int kVoteShare = 4;
constexpr int kPeerShare = 4;
constexpr int kLatestShare = 3;
constexpr int kContentShare = 2;
constexpr int kChartShare = 1;
constexpr int kTrendingChartShare = 4;

// The sequence part offers one item for this many places. Those that no other source has drawn come on top.
constexpr int64_t kPlacesPerSequenceItem = 4;

bool IsWorthScanning(const Scorer& part, const ListLimits& limits) {
  return std::ssize(part.factors(Side::kItems)->elements()) <= kLargestScan || !limits.allowed.empty();
}

// Returns the items of the history and the hidden ones, in ascending order.
std::vector<int32_t> SkippedItems(const Request& request) {
  std::vector<int32_t> own(request.profile->past.habits.size());
  std::ranges::transform(request.profile->past.habits, own.begin(), &Habit::item);
  std::vector<int32_t> skipped;
  std::ranges::set_union(own, request.hidden, std::back_inserter(skipped));
  return skipped;
}

}  // namespace

std::vector<Scanned> ScanCatalogue(const ModelData& model, const Parts& parts, std::span<const Request> requests,
                                   const ListLimits& limits, bool needs_factors) {
  std::vector<Scanned> scanned(requests.size());
  const bool scans_factors = needs_factors || IsWorthScanning(*parts.wals, limits);
  const bool scans_sequence = parts.traits.has_sequence && IsWorthScanning(*parts.sequence, limits);
  if (!scans_factors && !scans_sequence) return scanned;

  std::vector<std::vector<int32_t>> skipped(requests.size());
  std::ranges::transform(requests, skipped.begin(), SkippedItems);
  const auto scan = [&](const Scorer& part, Encoding Profile::* encoding, ItemList Scanned::* list, int64_t count) {
    std::vector<ListQuery> queries(requests.size());
    for (size_t i = 0; i < requests.size(); ++i) queries[i] = {&(requests[i].profile->*encoding), skipped[i]};
    ListLimits own_limits = limits;
    own_limits.n = count;
    std::vector<ItemList> lists = part.TopItems(model, queries, own_limits);
    for (size_t i = 0; i < requests.size(); ++i) scanned[i].*list = std::move(lists[i]);
  };
  const int64_t count = CandidateCount(parts, limits);
  // A filter may leave only cold items, which no other source ranks well.
  const bool may_fill_list = needs_factors || (parts.traits.has_features && !limits.allowed.empty());
  if (scans_factors) scan(*parts.wals, &Profile::factors, &Scanned::by_factors, count / (may_fill_list ? 2 : 3));
  if (scans_sequence) scan(*parts.sequence, &Profile::sequence, &Scanned::by_sequence, count / kPlacesPerSequenceItem);
  return scanned;
}

Candidates DrawCandidates(const Evidence& evidence, const Scanned& scanned, std::span<const int32_t> hidden,
                          const ListLimits& limits) {
  const Parts& parts = evidence.parts();
  const int64_t count = CandidateCount(parts, limits);
  Draw draw(evidence, hidden, limits);
  draw.FromHistory(count);
  const int64_t own = draw.size();
  draw.FromList(scanned.by_factors, count);

  const bool has_order = parts.traits.has_order();
  const int chart_share = has_order ? kTrendingChartShare : kChartShare;
  Places places(draw, count - std::ssize(scanned.by_factors),
                kVoteShare + kPeerShare + (has_order ? kLatestShare : 0) +
                    (parts.traits.has_features ? kContentShare : 0) + chart_share);
  const auto boost = [&](int32_t item) { return parts.item_neighbours.boost(item); };
  draw.FromSupport(places.For(kVoteShare), [&](int32_t item, const Support& its) { return boost(item) * its.votes; });
  draw.FromSupport(places.For(kPeerShare), [](int32_t, const Support& its) { return its.peers; });
  if (has_order) {
    draw.FromSupport(places.For(kLatestShare), [&](int32_t item, const Support& its) {
      return boost(item) * (its.recent_votes + its.transitions);
    });
  }
  if (parts.traits.has_features) draw.FromContent(places.For(kContentShare));
  draw.FromChart(places.For(chart_share));
  draw.AddMissing(scanned.by_sequence);
  return {std::move(draw).Take(), own};
}

}  // namespace walnut::models::blend
