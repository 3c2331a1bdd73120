// A trainer's copy of the network, seen as the servers see it: one table whose rows are `factors` wide. The embeddings
// come first, and then the elements of each layer in turn. Checkpoints depend on this order.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cluster/sequence/striping.h"
#include "models/kinds/sequence/course.h"

namespace walnut::cluster {

// A tensor for each server.
using Parts = std::vector<Tensor>;

class Replica {
 public:
  struct Step {
    double loss = 0;
    Parts gradient;
  };

  // Borrows the course, and writes to its network.
  Replica(models::sequence::Course& course, int servers);

  const Striping& striping() const { return striping_; }
  std::span<float> Row(int64_t row);

  // A copy of all of a server's rows.
  Tensor Stripe(int server);

  // The places of the rows that a batch reads, ascending.
  Parts PlacesFor(const models::sequence::Batch& batch) const;

  // Takes the weights that were pulled from those places, and gives their gradient.
  Step Differentiate(const models::sequence::Batch& batch, const Parts& places, const Parts& weights);

 private:
  models::sequence::Network& network_;
  Striping striping_;
  std::vector<Tensor> variables_;      // The network's own.
  std::vector<int64_t> starts_ = {0};  // Each one's first row.
  std::vector<Value> fetches_;         // Each one's gradient, the loss, and the rows of the embeddings' gradient.
};

}  // namespace walnut::cluster
