// What a pair's strength and time do not tell of its events, and what is needed to add later events to it exactly.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/buffer.h"

namespace walnut::data {

struct Tally {
  int64_t latest = 0;  // The time of the pair's latest event.
  int64_t logged = 0;  // The time of its latest event that did not come from a journal, or kNeverLogged.
  float gained = 0;    // The sum of its positive values, without decay.
  float returned = 0;  // The size of the sum of its negative values, without decay.
  float faded = 0;     // Its strength, except that this may be negative.
};

struct PairTally {
  int32_t user = 0;
  int32_t item = 0;
  Tally tally;
};

// The tallies of the pairs that need one, in compressed sparse rows. Every pair that returns cancel is among them.
// Copies share the arrays, which may lie in a mapped file.
struct Tallies {
  static constexpr int64_t kTimes = 2;
  static constexpr int64_t kSums = 3;

  SharedArray<int64_t> offsets;  // Empty if there is no tally.
  SharedArray<int32_t> items;    // Ascending within a user.
  SharedArray<int64_t> times;    // [size, kTimes]: latest and logged.
  SharedArray<float> sums;       // [size, kSums]: gained, returned and faded.

  int64_t size() const { return std::ssize(items); }
  Tally at(int64_t index) const;

  // User u has the tallies [Begin(u), Begin(u + 1)). A user past the last has none.
  int64_t Begin(int32_t user) const { return user < std::ssize(offsets) ? offsets[user] : size(); }
  std::span<const int32_t> ItemsOf(int32_t user) const {
    return items.span().subspan(Begin(user), Begin(user + 1) - Begin(user));
  }

  std::optional<Tally> Find(int32_t user, int32_t item) const;
};

// The parts, end to end, must be in order of user and then of item.
Tallies JoinTallies(std::span<const std::vector<PairTally>> parts, int32_t user_count);

}  // namespace walnut::data
