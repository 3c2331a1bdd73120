// Evidence::Measure: the value of each signal for some items.

#include <algorithm>

#include "kernels/dot.h"
#include "models/kinds/blend/evidence.h"
#include "models/kinds/blend/sequence_part.h"
#include "models/kinds/dot_product_scorer.h"

namespace walnut::models::blend {
namespace {

float ShareOfSpan(int64_t duration, const Traits& traits) {
  return static_cast<float>(static_cast<double>(duration) / traits.span);
}

// Returns the time since the last visit with the item, as a multiple of the usual time between two such visits.
float Overdue(const Habit& habit, int64_t now) {
  const auto stretch = static_cast<float>(habit.last_time - habit.first_time);
  return stretch > 0 ? static_cast<float>(now - habit.last_time) * static_cast<float>(habit.visits - 1) / stretch : 0;
}

}  // namespace

SignalValues Evidence::Measure(std::span<const int32_t> items) const {
  SignalValues values(std::ssize(items));
  MeasurePopularity(items, values);
  MeasureFactors(items, values);
  MeasureSupport(items, values);
  MeasureHops(items, values);
  if (parts_.traits.has_repeats) MeasureRepeats(items, values);
  if (parts_.traits.has_features) MeasureContent(items, values);
  if (parts_.traits.has_sequence) MeasureSequence(items, values);
  MeasureUser(values);
  return values;
}

void Evidence::MeasureFactors(std::span<const int32_t> items, SignalValues& values) const {
  using enum Signal;
  const bool has_order = parts_.traits.has_order();
  kernels::DotRows(VectorOf(profile_.factors), parts_.item_factors(), items, values[kFactorScore]);
  kernels::DotRows(mean_taste_, parts_.item_factors(), items, values[kMeanCosine]);
  if (has_order) kernels::DotRows(recent_taste_, parts_.item_factors(), items, values[kRecentCosine]);
  for (size_t i = 0; i < items.size(); ++i) {
    const float score = values[kFactorScore][i];
    const float scale = parts_.facts.Get(items[i], Fact::kInverseNorm);
    values[kRelativeScore][i] = std::max(score, 0.0F) * inverse_spread_;
    values[kCosine][i] = score * inverse_norm_ * scale;
    values[kMeanCosine][i] *= scale;
    if (has_order) values[kRecentCosine][i] *= scale;
  }
}

void Evidence::MeasureSupport(std::span<const int32_t> items, SignalValues& values) const {
  using enum Signal;
  for (size_t i = 0; i < items.size(); ++i) {
    const Support& support = support_.Get(items[i]);
    const float boost = parts_.item_neighbours.boost(items[i]);
    values[kVotes][i] = boost * support.votes;
    values[kRecentVotes][i] = boost * support.recent_votes;
    values[kFadedVotes][i] = boost * support.faded_votes;
    values[kStrongestVote][i] = support.strongest_vote;
    values[kVoters][i] = support.voters;
    values[kTransitions][i] = support.transitions;
    values[kPeers][i] = support.peers;
  }
}

// These signals follow the links from the item itself, where MeasureSupport has those that lead to it.
void Evidence::MeasureHops(std::span<const int32_t> items, SignalValues& values) const {
  using enum Signal;
  parts_.item_neighbours.links.ForEach(items, [&](size_t i, const neighbours::Links& links) {
    Hop sum;
    for (int64_t link = 0; link < links.size(); ++link) {
      const Hop& hop = hops_[support_.SlotOf(links.targets[link])];
      const float weight = links.weight(link);
      sum = {sum.is_own + weight * hop.is_own, sum.votes + weight * hop.votes,
             sum.recent_votes + weight * hop.recent_votes, sum.peers + weight * hop.peers};
    }
    values[kBackLinks][i] = sum.is_own;
    values[kTwoHops][i] = sum.votes;
    values[kRecentHops][i] = sum.recent_votes;
    values[kPeerHops][i] = sum.peers;
  });
}

void Evidence::MeasureContent(std::span<const int32_t> items, SignalValues& values) const {
  parts_.content.tokens_of_items.ForEach(items, [&](size_t i, const neighbours::Links& tokens) {
    Liking sum;
    for (int64_t link = 0; link < tokens.size(); ++link) {
      const Liking& liking = likings_.Get(tokens.targets[link]);
      sum = {sum.plain + tokens.weight(link) * liking.plain, sum.recent + tokens.weight(link) * liking.recent};
    }
    values[Signal::kContent][i] = sum.plain;
    values[Signal::kRecentContent][i] = sum.recent;
  });
}

void Evidence::MeasureSequence(std::span<const int32_t> items, SignalValues& values) const {
  const MatrixView<const float> embeddings = EmbeddingsOf(*parts_.sequence);
  kernels::DotRows(VectorOf(profile_.sequence).first(embeddings.cols()), embeddings, items, values[Signal::kSequence]);
}

void Evidence::MeasureRepeats(std::span<const int32_t> items, SignalValues& values) const {
  using enum Signal;
  const Habit never = {.first_time = past().now, .last_time = past().now};
  for (size_t i = 0; i < items.size(); ++i) {
    const Habit* found = past().Find(items[i]);
    const Habit& habit = found != nullptr ? *found : never;
    values[kSeen][i] = found != nullptr ? 1 : 0;
    values[kTimesSeen][i] = static_cast<float>(habit.visits);
    values[kShareOfVisits][i] = static_cast<float>(habit.visits) / static_cast<float>(habit.first_visit + 2);
    values[kRecentTimesSeen][i] = habit.recent_visits;
    values[kFadedTimesSeen][i] = habit.faded_visits;
    values[kDatedTimesSeen][i] = habit.dated_visits;
    values[kVisitsSince][i] = static_cast<float>(habit.last_visit);
    values[kTimeSince][i] = ShareOfSpan(past().now - habit.last_time, parts_.traits);
    values[kOverdue][i] = Overdue(habit, past().now);
  }
}

void Evidence::MeasurePopularity(std::span<const int32_t> items, SignalValues& values) const {
  using enum Signal;
  for (size_t i = 0; i < items.size(); ++i) {
    values[kUsers][i] = parts_.facts.Get(items[i], Fact::kUsers);
    values[kSlowTrend][i] = parts_.facts.Get(items[i], Fact::kSlowTrend);
    values[kTrend][i] = parts_.facts.Get(items[i], Fact::kTrend);
    values[kFastTrend][i] = parts_.facts.Get(items[i], Fact::kFastTrend);
    values[kRepeatRate][i] = parts_.facts.Get(items[i], Fact::kRepeatRate);
  }
}

void Evidence::MeasureUser(SignalValues& values) const {
  using enum Signal;
  std::ranges::fill(values[kHistoryLength], static_cast<float>(past().habits.size()));
  std::ranges::fill(values[kMainstream], mainstream_);
  std::ranges::fill(values[kVisits], static_cast<float>(past().visits));
  std::ranges::fill(values[kIdleTime], ShareOfSpan(past().now - past().last_time, parts_.traits));
  std::ranges::fill(values[kRepeatShare], past().repeat_share);
}

}  // namespace walnut::models::blend
