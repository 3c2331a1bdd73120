// Divides histories into batches. A batch depends only on the seed and its index, so a resumed training can rebuild any
// step.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/random.h"
#include "models/kinds/sequence/histories.h"
#include "models/kinds/sequence/network.h"

namespace walnut::models::sequence {

// Returns how many events training has to predict: all but the first of each history.
int64_t CountTargets(const Histories& histories);

// Samples the candidates of a step's softmax. Items are drawn in proportion to their events, since popular items are
// the likeliest to outscore a target.
class CandidateSampler {
 public:
  // `counts` has each item's number of events. If `size` is at least the number of items, every draw holds them all.
  CandidateSampler(std::span<const int64_t> counts, int64_t size);

  // Returns the probability that a draw holds the item.
  double Chance(int64_t item) const { return static_cast<double>(ends_[item + 1] - ends_[item]) / kSpacing; }

  // Returns `size` distinct items, give or take one, in ascending order.
  Tensor Draw(Random& random) const;

 private:
  // This is systematic sampling. The items lie along a line, each as long as its probability times kSpacing. A draw
  // takes the items at points this far apart, from a random start.
  static constexpr int64_t kSpacing = int64_t{1} << 32;

  std::vector<int64_t> ends_;
};

// Consecutive events of one history, each of which has a next event to predict.
struct Window {
  int64_t begin = 0;
  int32_t length = 0;
  bool opens_history = false;
  int64_t last_target = 0;  // The history's last event that is not withheld.
};

// Cuts each history into windows of at most `most_events`, from its end backwards. If `withheld` is not empty, the last
// withheld[h] events of history h are left out.
std::vector<Window> CutWindows(const Histories& histories, std::span<const int32_t> withheld, int64_t most_events);

// The batches of one epoch. They hold the windows in a random order, about `batch_size` events to a batch.
class Batches {
 public:
  // Borrows the histories' arrays and the sampler. An event's target is the next event, but moves on to the one after
  // that with the chance `look_ahead`, again and again. Each epoch then shows other pairs, which are harder to
  // memorise.
  Batches(const Histories& histories, const Architecture& architecture, const CandidateSampler& sampler,
          std::vector<Window> windows, int64_t batch_size, uint64_t seed, double look_ahead = 0);

  int64_t size() const { return std::ssize(starts_) - 1; }
  int64_t events() const { return events_; }
  Batch operator[](int64_t index) const;

 private:
  void WriteTargets(const Window& window, Random& random, std::span<int64_t> targets) const;
  void WriteContexts(const Window& window, Random& random, MatrixView<float> contexts) const;

  Histories histories_;
  Architecture architecture_;
  const CandidateSampler& sampler_;
  std::vector<Window> windows_;
  uint64_t seed_;
  double look_ahead_;
  int64_t events_ = 0;
  std::vector<int64_t> starts_ = {0};  // The index of each batch's first window.
};

template <typename T>
void Shuffle(std::vector<T>& elements, Random random) {
  for (int64_t i = std::ssize(elements) - 1; i > 0; --i) std::swap(elements[i], elements[random.Below(i + 1)]);
}

}  // namespace walnut::models::sequence
