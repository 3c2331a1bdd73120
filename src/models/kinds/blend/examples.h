// The lists that the ranker learns from: candidates with their signals, and which of them the user went on to choose.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/kinds/blend/hold_out.h"
#include "models/kinds/blend/signals.h"

namespace walnut::models::blend {

// One signal's values in a list, at a byte each. They would otherwise take more memory than all the rest of a training.
struct PackedSignal {
  float lowest = 0;
  float step = 0;
  std::vector<uint8_t> steps;  // A value is lowest + step · steps[i]. Empty if all are the same.

  // Sets out[i] to the value at first + i.
  void Unpack(int64_t first, std::span<float> out) const;
};

// The candidates of one user in one window.
struct Example {
  int32_t user = 0;
  int64_t size = 0;
  int64_t own = 0;                    // The first this many candidates are items of the history.
  std::vector<PackedSignal> signals;  // One for each signal that applies to the log, after any logarithm.

  std::vector<int32_t> hits;  // The positions of the held-out items among the candidates, in ascending order.
  int64_t held_out = 0;       // How many items were held out, whether or not they are candidates.
  int64_t held_out_new = 0;   // How many of them the history lacks.
};

// An example with or without the history's own items, as a list is with or without --include-seen. It borrows it.
struct ExampleView {
  const Example* example = nullptr;
  bool has_own = false;

  int64_t first() const { return has_own ? 0 : example->own; }
  int64_t size() const { return example->size - first(); }
  int64_t held_out() const { return has_own ? example->held_out : example->held_out_new; }

  // Returns the positions of the held-out items, counted from first().
  std::vector<int32_t> Hits() const;
};

// Each has an example for every target, in the same order.
struct ExampleSets {
  std::vector<Example> plain;
  std::vector<Example> with_sequence;  // Empty unless the sequence part is tried.
};

// Fits the parts once for each window. `settings` are the blend's.
ExampleSets CollectExamples(const HoldOut& hold_out, const Settings& settings, bool tries_sequence);

}  // namespace walnut::models::blend
