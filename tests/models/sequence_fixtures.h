// Small histories and networks for the next-item model's tests. All in the header, so that tests/parity can use it too.
#pragma once

#include <vector>

#include "core/random.h"
#include "models/kinds/sequence/batches.h"
#include "models/kinds/sequence/network.h"
#include "walnut/training.h"

namespace walnut::test {

namespace sequence = models::sequence;

inline constexpr int32_t kEventTypes = 3;

struct OwnedHistories {
  void Add(const std::vector<sequence::Event>& history) {
    for (const sequence::Event& event : history) {
      items.push_back(event.item);
      if (event.type != sequence::kNoType) types.push_back(event.type);
      if (event.time != sequence::kNoTime) times.push_back(event.time);
    }
    offsets.push_back(std::ssize(items));
  }

  sequence::Histories view() const { return {offsets, items, types, times}; }

  std::vector<int64_t> offsets = {0};
  std::vector<int32_t> items;
  std::vector<int32_t> types;
  std::vector<int64_t> times;
};

// Of 0 to 11 events, with types and times. Three times in four, an item is followed by the next in number.
inline OwnedHistories Walks(int64_t count, int64_t items) {
  OwnedHistories walks;
  Random random(7);
  for (int64_t h = 0; h < count; ++h) {
    std::vector<sequence::Event> history(h % 12);
    int64_t item = random.Below(items);
    int64_t time = 0;
    for (sequence::Event& event : history) {
      item = random.Below(4) == 0 ? random.Below(items) : (item + 1) % items;
      time += int64_t{1} << random.Below(50);
      event = {static_cast<int32_t>(item), static_cast<int32_t>(random.Below(kEventTypes)), time};
    }
    walks.Add(history);
  }
  return walks;
}

// A network whose weights are all random, so that no gain of one or bias of zero hides a term, and a batch for it.
struct OneBatch {
  struct Sizes {
    int64_t factors;
    int64_t items;
    int64_t histories;
    int64_t negatives;
    double dropout = 0;
  };

  explicit OneBatch(const Sizes& sizes)
      : architecture{sizes.factors, kEventTypes, true},
        walks(Walks(sizes.histories, sizes.items)),
        biases(Noise({sizes.items})),
        network(architecture, biases, sizes.dropout, 1) {
    Graph& graph = network.graph();
    for (const Value variable : graph.variables()) {
      graph.Run({}, {},
                {Assign(variable, graph.Constant(Tensor::Of<float>(variable.shape(), Noise(variable.shape()))))});
    }
    const sequence::CandidateSampler sampler(std::vector<int64_t>(sizes.items, 1), sizes.negatives);
    batch = sequence::Batches(walks.view(), architecture, sampler, CutWindows(walks.view(), {}, 8), 1 << 20, 1)[0];
  }

  std::vector<float> Noise(const Shape& shape) {
    std::vector<float> noise(shape.ElementCount());
    for (float& element : noise) element = 0.3F * random.Normal();
    return noise;
  }

  Random random{3};
  sequence::Architecture architecture;
  OwnedHistories walks;
  std::vector<float> biases;
  sequence::Network network;
  sequence::Batch batch;
};

}  // namespace walnut::test
