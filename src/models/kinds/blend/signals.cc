#include "models/kinds/blend/signals.h"

#include "kernels/scaling.h"

namespace walnut::models::blend {
namespace {

constexpr std::array<SignalDef, kSignalCount> SignalTable() {
  using enum Signal;
  using enum Timing;
  constexpr bool kWithRepeats = true;
  return {{
      {kFactorScore, "factor_score", Group::kFactors},
      {kRelativeScore, "relative_score", Group::kFactors, 0.1F},
      {kCosine, "cosine", Group::kFactors},
      {kMeanCosine, "mean_cosine", Group::kFactors},

      {kVotes, "votes", Group::kItemNeighbours, 0.001F},
      {kStrongestVote, "strongest_vote", Group::kItemNeighbours, 0.003F},
      {kVoters, "voters", Group::kItemNeighbours, 1},
      {kBackLinks, "back_links", Group::kItemNeighbours, 0.01F},
      {kTwoHops, "two_hops", Group::kItemNeighbours, 0.001F},

      {kPeers, "peers", Group::kUserNeighbours, 0.003F},
      {kPeerHops, "peer_hops", Group::kUserNeighbours, 0.003F},

      {kRecentCosine, "recent_cosine", Group::kLatestVisits, 0, kPositions},
      {kRecentVotes, "recent_votes", Group::kLatestVisits, 0.001F, kPositions},
      {kFadedVotes, "faded_votes", Group::kLatestVisits, 0.001F, kPositions},
      {kRecentHops, "recent_hops", Group::kLatestVisits, 0.001F, kPositions},
      {kTransitions, "transitions", Group::kLatestVisits, 0.003F, kPositions},

      {kSeen, "seen", Group::kRepeats, 0, kNone, kWithRepeats},
      {kTimesSeen, "times_seen", Group::kRepeats, 1, kNone, kWithRepeats},
      {kShareOfVisits, "share_of_visits", Group::kRepeats, 0, kPositions, kWithRepeats},
      {kRecentTimesSeen, "recent_times_seen", Group::kRepeats, 0.25F, kPositions, kWithRepeats},
      {kFadedTimesSeen, "faded_times_seen", Group::kRepeats, 0.25F, kPositions, kWithRepeats},
      {kDatedTimesSeen, "dated_times_seen", Group::kRepeats, 0.25F, kDates, kWithRepeats},
      {kVisitsSince, "visits_since", Group::kRepeats, 1, kPositions, kWithRepeats},
      {kTimeSince, "time_since", Group::kRepeats, 0.004F, kDates, kWithRepeats},
      {kOverdue, "overdue", Group::kRepeats, 0.25F, kDates, kWithRepeats},

      {kUsers, "users", Group::kPopularity, 1},
      {kSlowTrend, "slow_trend", Group::kPopularity, 0.03F, kPositions},
      {kTrend, "trend", Group::kPopularity, 0.03F, kPositions},
      {kFastTrend, "fast_trend", Group::kPopularity, 0.03F, kPositions},
      {kRepeatRate, "repeat_rate", Group::kPopularity, 0.001F, kNone, kWithRepeats},

      {kHistoryLength, "history_length", Group::kUser, 1},
      {kMainstream, "mainstream", Group::kUser},
      {kVisits, "visits", Group::kUser, 1, kPositions},
      {kIdleTime, "idle_time", Group::kUser, 0.004F, kDates},
      {kRepeatShare, "repeat_share", Group::kUser, 0, kNone, kWithRepeats},
      {kContent, "content", Group::kContent, 0.02F},
      {kRecentContent, "recent_content", Group::kContent, 0.02F, kPositions},
      {kSequence, "sequence", Group::kSequence, 0, kPositions},
  }};
}

constexpr std::array<SignalDef, kSignalCount> kSignalTable = SignalTable();

static_assert(
    [] {
      for (int row = 0; row < kSignalCount; ++row) {
        if (kSignalTable[row].signal != static_cast<Signal>(row)) return false;
      }
      return true;
    }(),
    "The table must have a row for each Signal, in their order.");

}  // namespace

const SignalDef& DefOf(Signal signal) { return kSignalTable[static_cast<int>(signal)]; }

std::vector<Signal> SignalsFor(const Traits& traits) {
  std::vector<Signal> signals;
  for (const SignalDef& def : kSignalTable) {
    if (def.group == Group::kContent && !traits.has_features) continue;
    if (def.group == Group::kSequence && !traits.has_sequence) continue;
    if (def.needs <= traits.timing && (traits.has_repeats || !def.needs_repeats)) signals.push_back(def.signal);
  }
  return signals;
}

void SignalValues::TakeLogarithms(std::span<const Signal> signals) {
  for (const Signal signal : signals) {
    if (const float shift = DefOf(signal).log_shift; shift > 0) kernels::ShiftedLog(shift, (*this)[signal]);
  }
}

}  // namespace walnut::models::blend
