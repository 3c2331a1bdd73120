#include "models/kinds/blend/explain.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "core/counted.h"
#include "kernels/dot.h"
#include "models/kinds/blend/sequence_part.h"

namespace walnut::models::blend {
namespace {

constexpr unsigned kCoalitions = 1U << kLinkingGroups;

// An item is called popular if it is in this share of the chart.
constexpr double kPopularShare = 0.05;

// A group is given as a reason if it has this share of the largest group's amount.
constexpr float kTellingShare = 0.1F;

// An item's part in what the sequence model says is taken to halve with this many later visits.
constexpr double kSequenceMemory = 3;

using GroupAmounts = std::array<float, kLinkingGroups>;

// Returns the item's score for each set of the linking groups, with the signals of the others at zero.
std::array<float, kCoalitions> CoalitionScores(const Evidence& evidence, const Ranker& ranker, int32_t item) {
  SignalValues values = evidence.Measure(std::vector<int32_t>(kCoalitions, item));
  for (const Signal signal : ranker.inputs()) {
    const int group = static_cast<int>(DefOf(signal).group);
    for (unsigned coalition = 0; coalition < kCoalitions && group < kLinkingGroups; ++coalition) {
      if ((coalition >> group & 1) == 0) values[signal][coalition] = 0;
    }
  }
  values.TakeLogarithms(ranker.inputs());
  std::array<float, kCoalitions> scores;
  ranker.Score(values, scores);
  return scores;
}

// A group's Shapley value is what it adds to the groups before it, averaged over all their orders.
GroupAmounts ShapleyValues(const std::array<float, kCoalitions>& scores) {
  const auto factorial = [](int count) { return static_cast<float>(std::tgamma(count + 1)); };
  GroupAmounts amounts = {};
  for (int group = 0; group < kLinkingGroups; ++group) {
    for (unsigned before = 0; before < kCoalitions; ++before) {
      if ((before >> group & 1) != 0) continue;
      const int size = std::popcount(before);
      const float share_of_orders = factorial(size) * factorial(kLinkingGroups - 1 - size) / factorial(kLinkingGroups);
      amounts[group] += share_of_orders * (scores[before | 1U << group] - scores[before]);
    }
  }
  return amounts;
}

// Returns a positive number for how much one voter has to do with what a group of signals says about the item.
double PartOf(const Evidence& evidence, size_t voter, Group group, int32_t item) {
  constexpr double kTrace = 1e-9;
  const Parts& parts = evidence.parts();
  const int32_t own = evidence.voters().items[voter];
  const double likeness = std::max<double>(parts.Cosine(own, item), kTrace);
  if (group == Group::kFactors) return likeness * likeness;
  if (group == Group::kContent) return parts.content.Likeness(own, item) + kTrace;
  if (group == Group::kSequence) {
    const MatrixView<const float> embeddings = EmbeddingsOf(*parts.sequence);
    const double affinity = kernels::Dot(embeddings.Row(own), embeddings.Row(item));
    return Faded(evidence.voters().last_visits[voter], kSequenceMemory) * std::max(affinity, 0.0) + kTrace;
  }

  // The likeness decides where no voter has a direct link.
  const neighbours::LinkTable& links = parts.item_neighbours.links;
  const double link = links.Of(own).WeightTo(item) + links.Of(item).WeightTo(own) + 0.01 * likeness;
  if (group != Group::kLatestVisits || !parts.traits.has_order()) return evidence.voters().plain[voter] * link;
  return (evidence.voters().recent[voter] + kTrace) * (link + parts.transitions.Of(own).WeightTo(item));
}

void Distribute(const Evidence& evidence, Group group, float amount, int32_t item, ScoreParts& out) {
  const auto amount_of = [&](int32_t own) -> float& {
    return out.amounts[std::ranges::lower_bound(out.items, own) - out.items.begin()];
  };
  if (amount == 0) return;
  if (group == Group::kRepeats && evidence.past().Find(item) != nullptr) {
    amount_of(item) += amount;
    return;
  }
  std::vector<double> shares(evidence.voters().items.size());
  for (size_t voter = 0; voter < shares.size(); ++voter) shares[voter] = PartOf(evidence, voter, group, item);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (size_t voter = 0; voter < shares.size(); ++voter) {
    amount_of(evidence.voters().items[voter]) += static_cast<float>(amount * shares[voter] / total);
  }
}

std::string TimeAgo(int64_t micros) {
  constexpr std::array<std::pair<std::string_view, int64_t>, 3> kUnits = {
      {{"day", 86'400}, {"hour", 3600}, {"minute", 60}}};
  for (const auto& [unit, seconds] : kUnits) {
    if (const int64_t count = micros / data::kMicrosPerSecond / seconds; count > 0)
      return Counted(count, unit) + " ago";
  }
  return "just now";
}

std::string HabitReason(const Habit& habit, const Evidence& evidence) {
  const Traits& traits = evidence.parts().traits;
  std::string count = "in the history " + (habit.visits == 1 ? "once" : Counted(habit.visits, "time"));
  if (!traits.has_order() || !habit.is_timed) return count;
  const std::string visits_ago =
      habit.last_visit == 0 ? "in the latest visit" : Counted(habit.last_visit, "visit") + " ago";
  return fmt::format("{}, {}{}", count, habit.visits == 1 ? "" : "last ",
                     traits.has_dates() ? TimeAgo(evidence.past().now - habit.last_time) : visits_ago);
}

// Returns nothing where the group has no direct link to show.
std::string GroupReason(Group group, const Support& support) {
  if (group == Group::kFactors) return "fits the taste that the history shows";
  if (group == Group::kContent) return "described like items of the history";
  if (group == Group::kSequence) return "likely to come next, by the order of the history";
  if (group == Group::kItemNeighbours && support.voters > 0) {
    return fmt::format("often goes with {} of the history", Counted(static_cast<int64_t>(support.voters), "item"));
  }
  if (group == Group::kUserNeighbours && support.peers > 0) return "chosen by users with similar histories";
  if (group == Group::kLatestVisits && support.transitions > 0) return "often follows the history's latest items";
  return "";
}

std::vector<std::string> ReasonsFor(const Evidence& evidence, const GroupAmounts& amounts, int32_t item) {
  std::vector<std::string> reasons;
  if (const Habit* habit = evidence.past().Find(item)) reasons.push_back(HabitReason(*habit, evidence));

  std::array<int, kLinkingGroups> groups;
  std::iota(groups.begin(), groups.end(), 0);
  std::ranges::stable_sort(groups, std::greater(), [&](int group) { return amounts[group]; });
  for (const int group : groups) {
    if (amounts[group] <= 0 || amounts[group] < kTellingShare * amounts[groups.front()]) break;
    reasons.push_back(GroupReason(static_cast<Group>(group), evidence.support().Get(item)));
  }
  std::erase(reasons, "");

  const SharedArray<int32_t>& chart = evidence.parts().facts.chart;
  const int64_t place = std::ranges::find(chart, item) - chart.begin() + 1;
  if (static_cast<double>(place) <= kPopularShare * static_cast<double>(chart.size())) {
    reasons.push_back(
        fmt::format("number {} in {}popularity", Count(place), evidence.parts().traits.has_order() ? "recent " : ""));
  }
  return reasons;
}

}  // namespace

ScoreParts ExplainScore(const Evidence& evidence, const Ranker& ranker, int32_t item) {
  const std::array<float, kCoalitions> scores = CoalitionScores(evidence, ranker, item);
  const GroupAmounts amounts = ShapleyValues(scores);
  ScoreParts parts = {.base = scores.front(), .reasons = ReasonsFor(evidence, amounts, item)};
  for (const Habit& habit : evidence.past().habits) parts.items.push_back(habit.item);
  parts.amounts.resize(parts.items.size());
  for (int group = 0; group < kLinkingGroups; ++group) {
    Distribute(evidence, static_cast<Group>(group), amounts[group], item, parts);
  }
  return parts;
}

}  // namespace walnut::models::blend
