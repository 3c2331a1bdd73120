// What the parts say about one user. It is gathered once, and then gives the signals of any item.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/sparse_map.h"
#include "models/kinds/blend/parts.h"
#include "models/kinds/blend/signals.h"

namespace walnut::models::blend {

// What the sparse parts say for one item. The votes come from the history's items, through their neighbours.
struct Support {
  float votes = 0;
  float recent_votes = 0;  // A voter's weight halves with each later visit.
  float faded_votes = 0;   // A voter's weight fades more slowly, and by date where there are dates.
  float strongest_vote = 0;
  float voters = 0;
  float transitions = 0;
  float peers = 0;  // The weight of the nearest users who have the item.
};

// The history's latest items in ascending order, each with its weight in each kind of vote. A kind's weights sum to 1.
struct Voters {
  std::vector<int32_t> items;
  std::vector<int32_t> last_visits;
  std::vector<float> plain;
  std::vector<float> recent;
  std::vector<float> faded;
};

// One token's value in the mean of the voters' rows of features, and in their mean with the recent weights.
struct Liking {
  float plain = 0;
  float recent = 0;
};

// It borrows all that it is made from. The work does not grow with the catalogue.
class Evidence {
 public:
  Evidence(const ModelData& model, const Parts& parts, const Profile& profile);

  const Parts& parts() const { return parts_; }
  const Past& past() const { return profile_.past; }
  const Voters& voters() const { return voters_; }

  // Has every item that a sparse part links to the history.
  const SparseMap<Support>& support() const { return support_; }

  // Has every token of the voters.
  const SparseMap<Liking>& likings() const { return likings_; }
  const Profile& profile() const { return profile_; }

  // Returns the signals that apply to the log, before any logarithm is taken.
  SignalValues Measure(std::span<const int32_t> items) const;

 private:
  // What an item passes on to the items that link to it. Being four floats, it is summed in one instruction.
  struct alignas(16) Hop {
    float is_own = 0;  // 1 for an item of the history, whose other members are zero.
    float votes = 0;
    float recent_votes = 0;
    float peers = 0;
  };

  // These gather, in evidence.cc.
  void GatherVotes();
  void GatherTransitions();
  void GatherLikings();
  void GatherPeers(const data::Interactions& pairs);
  void PrepareHops();
  void PrepareTastes();

  // These write some of the signals each, in measure.cc.
  void MeasureFactors(std::span<const int32_t> items, SignalValues& values) const;
  void MeasureSupport(std::span<const int32_t> items, SignalValues& values) const;
  void MeasureHops(std::span<const int32_t> items, SignalValues& values) const;
  void MeasureContent(std::span<const int32_t> items, SignalValues& values) const;
  void MeasureSequence(std::span<const int32_t> items, SignalValues& values) const;
  void MeasureRepeats(std::span<const int32_t> items, SignalValues& values) const;
  void MeasurePopularity(std::span<const int32_t> items, SignalValues& values) const;
  void MeasureUser(SignalValues& values) const;

  const Parts& parts_;
  const Profile& profile_;
  Voters voters_;
  SparseMap<Support> support_;
  SparseMap<Liking> likings_;
  std::vector<Hop> hops_;  // By the slots of `support_`.

  std::vector<float> mean_taste_;    // The mean direction of the voters' factors.
  std::vector<float> recent_taste_;  // The same, with the voters' recent weights.
  float inverse_norm_ = 0;           // Of the user's factors.
  float inverse_spread_ = 0;         // Of the size of the user's best WALS scores.
  float mainstream_ = 0;             // The mean logarithm of the voters' numbers of users.
};

}  // namespace walnut::models::blend
