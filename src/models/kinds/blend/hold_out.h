// Hides some of a model's events, so that the ranker can learn from what parts fitted on the rest say about them.
#pragma once

#include <cstdint>
#include <vector>

#include "models/kinds/blend/traits.h"
#include "models/model_data.h"

namespace walnut::models::blend {

// The items that one user has in a window.
struct Target {
  int32_t user = 0;
  std::vector<int32_t> items;  // Distinct, and in ascending order.
};

// A window is one set of held-out events. What it is depends on what the log's times can tell:
//
//   kDates      One of the last three tenths of the events. A single window would teach the ranker the accidents of one
//               period.
//   kPositions  Each user's last visit, or the one before it, and so on.
//   kNone       A random tenth of the pairs, and of the repeats of the others.
//
// It borrows the model, which must have timelines.
class HoldOut {
 public:
  HoldOut(const ModelData& model, uint64_t seed);

  const Traits& traits() const { return traits_; }

  // If the log has an order, each window's known events include those of the window before it.
  int windows() const { return static_cast<int>(targets_.size()); }

  // Returns a sample of the users who have both known and held-out events. Their targets include their known items
  // only if the log has repeats.
  const std::vector<Target>& targets(int window) const { return targets_[window]; }
  int64_t target_count() const;

  // Returns the model without the window's events or any later ones. It has the same ids, and no scorer.
  ModelData Known(int window) const;

 private:
  enum class Role : uint8_t { kKnown, kHeldOut, kLater };

  // `depth` counts the windows back from the last. Both return a role for each event of the user's timeline.
  std::vector<Role> RolesOf(int32_t user, int depth) const;
  std::vector<Role> RandomRolesOf(int32_t user, int depth) const;

  std::vector<Target> TargetsAt(int depth) const;
  void ChooseTiming();
  void FindRepeats();

  const ModelData& model_;
  uint64_t seed_;
  Traits traits_;
  std::vector<int64_t> cuts_;  // Under kDates, the window at depth d has the times [cuts_[d + 1], cuts_[d]).
  std::vector<std::vector<Target>> targets_;
};

}  // namespace walnut::models::blend
