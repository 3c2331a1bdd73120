// Deals histories into batches. A batch depends on the seed and its own place alone, so any step can be made afresh.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/random.h"
#include "models/kinds/sequence/histories.h"
#include "models/kinds/sequence/network.h"

namespace walnut::models::sequence {

// The events that training has to predict: all but each history's first.
int64_t CountTargets(const Histories& histories);

// Picks the items that a step's targets are told from: in proportion to their events, since popular ones are
// the likelier rivals.
class CandidateSampler {
 public:
  // `counts` has each item's events. If `size` is as large, every item is always drawn.
  CandidateSampler(std::span<const int64_t> counts, int64_t size);

  // That a draw holds the item.
  double Chance(int64_t item) const { return static_cast<double>(ends_[item + 1] - ends_[item]) / kSpacing; }

  // Ascending and distinct, and `size` of them, give or take one.
  Tensor Draw(Random& random) const;

 private:
  // The items lie along a line, each as long as its chance. A draw is a comb with its teeth this far apart.
  static constexpr int64_t kSpacing = int64_t{1} << 32;

  std::vector<int64_t> ends_;
};

// A run of one history's events, each of which has another after it.
struct Window {
  int64_t begin = 0;
  int32_t length = 0;
  bool opens_history = false;
};

// Cuts each history, less its last withheld[h] events if `withheld` is not empty, into windows from its end backwards.
std::vector<Window> CutWindows(const Histories& histories, std::span<const int32_t> withheld, int64_t most_events);

// One epoch: the windows in a random order, in batches of about `batch_size` events.
class Batches {
 public:
  // Borrows the histories' arrays and the sampler.
  Batches(const Histories& histories, const Architecture& architecture, const CandidateSampler& sampler,
          std::vector<Window> windows, int64_t batch_size, uint64_t seed);

  int64_t size() const { return std::ssize(starts_) - 1; }
  int64_t events() const { return events_; }
  Batch operator[](int64_t index) const;

 private:
  void WriteContexts(const Window& window, Random& random, MatrixView<float> contexts) const;

  Histories histories_;
  Architecture architecture_;
  const CandidateSampler& sampler_;
  std::vector<Window> windows_;
  uint64_t seed_;
  int64_t events_ = 0;
  std::vector<int64_t> starts_ = {0};  // Each batch's first window.
};

template <typename T>
void Shuffle(std::vector<T>& elements, Random random) {
  for (int64_t i = std::ssize(elements) - 1; i > 0; --i) std::swap(elements[i], elements[random.Below(i + 1)]);
}

}  // namespace walnut::models::sequence
