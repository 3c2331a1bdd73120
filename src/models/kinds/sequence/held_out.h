// The last events of some histories, which are kept out of training and scored to decide when it should stop.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/kinds/sequence/train.h"

namespace walnut::models::sequence {

class HeldOut {
 public:
  static constexpr int64_t kMostEvents = 4096;

  // Returns how many events to hold out from each of the first few histories, in a log with `targets` events to
  // predict. `lengths` are the lengths of the log's histories of two events or more, in a random order. Only the first
  // kMostEvents of them are needed.
  static std::vector<int32_t> Shares(std::span<const int64_t> lengths, int64_t targets);

  // Holds out nothing until Add is called.
  explicit HeldOut(const Histories& histories) : histories_(histories) {}

  // Holds out a few thousand events, and at most a tenth of all. Holds out none if that would be too few to give a
  // reliable score. Borrows the histories' arrays.
  HeldOut(const Histories& histories, uint64_t seed);

  // Holds out the last `events` of a history. Each history may be added only once.
  void Add(int64_t history, int32_t events);

  int64_t size() const { return std::ssize(targets_); }

  // Returns how many events are held out from each history, or an empty span if none are.
  std::span<const int32_t> withheld() const { return withheld_; }

  // Returns the item of each held-out event.
  std::span<const int32_t> targets() const { return targets_; }

  // Predicts each held-out event from the events before it. There must be at least one.
  HeldOutScore Score(const Weights& weights) const;

 private:
  struct Case {
    int64_t history;
    int64_t first_target;
    std::vector<int32_t> seen;  // The history's items in ascending order, without those of its held-out events.
  };

  Matrix<float> Queries(const Weights& weights) const;

  Histories histories_;
  std::vector<int32_t> withheld_;
  std::vector<int32_t> targets_;
  std::vector<Case> cases_;
};

}  // namespace walnut::models::sequence
