// The weights of a next-item network. After an event on the item i, with the context c, the network computes:
//
//   e = layer_norm(embedding[i])
//   h = tanh(rnn/input_weights e + rnn/context_weights c + rnn/recurrent_weights h + rnn/bias)
//   q = layer_norm(fc(h) + e)
//
// The item j then comes next with a probability in proportion to exp(q · embedding[j] + prior[j]).
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "models/factors.h"

namespace walnut::models::sequence {

struct Architecture {
  // Returns the length of a query and of an item's row.
  int64_t width() const { return factors + 1; }

  int64_t factors = 64;
  int64_t event_types = 0;  // Zero if the log has none.
  bool has_times = false;
};

struct LayerShape {
  std::string name;  // Such as "rnn/bias". Model files depend on these.
  int64_t rows = 0;  // A vector has one row.
  int64_t cols = 0;
};

// Returns the shape of every array of the network except the items' rows. No array is empty.
std::vector<LayerShape> LayerShapes(const Architecture& architecture);

// Copies share the arrays.
struct Weights {
  Architecture architecture;

  // [items, width]. A row holds an item's embedding and then its prior, which is the logarithm of its share of the
  // events. A row may be added for a new item at any time.
  Factors items;

  std::map<std::string, Factors, std::less<>> layers;  // One for each of LayerShapes.
};

}  // namespace walnut::models::sequence
