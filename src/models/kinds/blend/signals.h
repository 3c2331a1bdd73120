// The signals from which the ranker scores an item. Each depends on the history and the item alone, so an item has the
// same score in every list.
//
// To add a signal, give it a value in Signal and a row in signals.cc, and write its values in Evidence::Measure. A
// model file names the signals that its ranker reads, so the files that exist keep working.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "models/kinds/blend/traits.h"

namespace walnut::models::blend {

// docs/blend.md defines each of them.
enum class Signal {
  kFactorScore,
  kRelativeScore,
  kCosine,
  kMeanCosine,

  kVotes,
  kStrongestVote,
  kVoters,
  kBackLinks,
  kTwoHops,

  kPeers,
  kPeerHops,

  kRecentCosine,
  kRecentVotes,
  kFadedVotes,
  kRecentHops,
  kTransitions,

  kSeen,
  kTimesSeen,
  kShareOfVisits,
  kRecentTimesSeen,
  kFadedTimesSeen,
  kDatedTimesSeen,
  kVisitsSince,
  kTimeSince,
  kOverdue,

  kUsers,
  kSlowTrend,
  kTrend,
  kFastTrend,
  kRepeatRate,

  kHistoryLength,
  kMainstream,
  kVisits,
  kIdleTime,
  kRepeatShare,
  kContent,
  kRecentContent,
  kSequence,
};

inline constexpr int kSignalCount = static_cast<int>(Signal::kSequence) + 1;

// The summary and the explanations speak of signals by the group. Model files store the groups' names.
enum class Group {
  kFactors,
  kItemNeighbours,
  kUserNeighbours,
  kLatestVisits,
  kRepeats,
  kContent,
  kSequence,
  kPopularity,
  kUser
};

inline constexpr auto kGroupNames =
    std::to_array<std::string_view>({"factors", "item neighbours", "user neighbours", "latest visits", "repeats",
                                     "item features", "sequence", "popularity", "user's habits"});

// The first groups link an item to the history. All their signals are zero where there is no such link.
inline constexpr int kLinkingGroups = static_cast<int>(Group::kSequence) + 1;

struct SignalDef {
  Signal signal;
  std::string_view name;  // Its name in a model file.
  Group group;
  float log_shift = 0;           // If this is above zero, the ranker reads log(value + log_shift).
  Timing needs = Timing::kNone;  // The least that the log's times must tell.
  bool needs_repeats = false;
};

const SignalDef& DefOf(Signal signal);

// Returns the signals that apply to a log, in ascending order.
std::vector<Signal> SignalsFor(const Traits& traits);

// The values of the signals for some items. Those of a signal start uninitialised.
class SignalValues {
 public:
  explicit SignalValues(int64_t items) : values_(kSignalCount, items) {}

  int64_t items() const { return values_.cols(); }
  std::span<float> operator[](Signal signal) { return values_.Row(static_cast<int>(signal)); }
  std::span<const float> operator[](Signal signal) const { return values_.Row(static_cast<int>(signal)); }

  // Turns the measured values of these signals into those that a ranker reads.
  void TakeLogarithms(std::span<const Signal> signals);

 private:
  Matrix<float> values_;
};

}  // namespace walnut::models::blend
