// A trainer's copy of the network, laid out as the servers hold it: one table whose rows are `factors` wide. The
// embeddings come first, and then the elements of each layer in turn. Checkpoints depend on this order.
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

  // Returns a copy of all the rows that belong to one server.
  Tensor Stripe(int server);

  // Returns, for each server, the ascending places in its stripe of the rows that a batch reads.
  Parts PlacesFor(const models::sequence::Batch& batch) const;

  // Loads the weights that were pulled from those places, and returns the batch's loss and their gradient.
  Step Differentiate(const models::sequence::Batch& batch, const Parts& places, const Parts& weights);

 private:
  models::sequence::Network& network_;
  Striping striping_;
  std::vector<Tensor> variables_;      // These share the network's storage.
  std::vector<int64_t> starts_ = {0};  // The first row of each variable in the table.
  std::vector<Value> fetches_;         // Each variable's gradient, the loss, and the embedding gradient's rows.
};

}  // namespace walnut::cluster
