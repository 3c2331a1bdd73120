// Divides the users between the main model and a candidate, and keeps the counts that compare the two.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string_view>
#include <vector>

#include "serve/measure/answer_id.h"
#include "serve/measure/comparison.h"
#include "serve/measure/tally.h"
#include "serve/options.h"

namespace walnut::serve {

// A hash of their ids deals the users into a fixed number of groups, and the first groups get the candidate. Only the
// groups have counts, which bounds the memory. They stand in for users in the comparison: they are independent as users
// are, and they fill at the same pace in both arms, whatever the share. Any thread may call any method.
class Trial {
 public:
  static constexpr int64_t kGroups = 1 << 16;

  struct Arm {
    Tally total;
    Rates clicks;
    Rates conversions;
  };

  struct Report {
    int64_t since = 0;  // In microseconds since 1970.
    Arm main;
    Arm candidate;

    ArmComparison CompareClicks() const { return Compare(main.clicks, candidate.clicks); }
    ArmComparison CompareConversions() const { return Compare(main.conversions, candidate.conversions); }
  };

  // Takes up the counts that an earlier process has left in `file`, if they are for this share. `file` may be empty.
  Trial(double share, std::filesystem::path file, Logger log);

  // This is the same on every server and in every release.
  static uint16_t GroupOf(std::string_view user);

  bool GetsCandidate(uint16_t group) const { return group < candidate_groups_; }

  // Names the candidate by its fingerprint. If the counts are those of another model, the trial starts again at `now`,
  // without the answers up to `last_serial`.
  void SetCandidate(uint64_t candidate, uint64_t last_serial, int64_t now);

  // Adds to the counts of the answer's group. It takes no lock.
  void Add(const AnswerId& id, const Tally& more) {
    if (id.group && id.serial > former_serial_) groups_[*id.group].Add(more);
  }

  Report report() const;

  // Writes the counts to the file if they have changed, or logs why it cannot.
  void Save();

 private:
  void Restore();

  const int64_t candidate_groups_;
  const std::filesystem::path file_;
  const Logger log_;
  std::vector<SharedTally> groups_;
  std::atomic<uint64_t> former_serial_ = 0;  // The last answer before the trial started again.
  std::atomic<int64_t> since_ = 0;

  std::mutex mutex_;  // Guards the rest, and keeps a save apart from a new start.
  uint64_t candidate_ = 0;
  Tally saved_total_;
  bool is_failing_ = false;  // So that a full disk is logged once.
};

}  // namespace walnut::serve
