// The last events of some histories, kept from training to tell when it should stop.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/kinds/sequence/train.h"

namespace walnut::models::sequence {

class HeldOut {
 public:
  static constexpr int64_t kMostEvents = 4096;

  // How many events to hold out from each of the first few histories, in a log with so many targets. `lengths` are
  // those of its histories of two events or more, in a random order. Any past the first kMostEvents may be left out.
  static std::vector<int32_t> Shares(std::span<const int64_t> lengths, int64_t targets);

  // Holds out nothing, until events are added.
  explicit HeldOut(const Histories& histories) : histories_(histories) {}

  // A few thousand events, and at most a tenth of all; or none, if those would be too few to judge by. Borrows the
  // histories' arrays.
  HeldOut(const Histories& histories, uint64_t seed);

  // The last events of a history that has none held out yet.
  void Add(int64_t history, int32_t events);

  int64_t size() const { return std::ssize(targets_); }

  // How many events are held out from each history, or empty.
  std::span<const int32_t> withheld() const { return withheld_; }

  // The items of the events.
  std::span<const int32_t> targets() const { return targets_; }

  // Each event is predicted from those before it. Requires one at least.
  HeldOutScore Score(const Weights& weights) const;

 private:
  struct Case {
    int64_t history;
    int64_t first_target;
    std::vector<int32_t> seen;  // Ascending, and without the targets.
  };

  Matrix<float> Queries(const Weights& weights) const;

  Histories histories_;
  std::vector<int32_t> withheld_;
  std::vector<int32_t> targets_;
  std::vector<Case> cases_;
};

}  // namespace walnut::models::sequence
