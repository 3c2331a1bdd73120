// The traffic between trainers and parameter servers. Every rank is both. Its main thread makes all the MPI calls, and
// serves the other ranks whenever it waits, while a second thread computes. No trainer therefore waits for another's
// step.
#pragma once

#include <exception>
#include <vector>

#include "cluster/sequence/mailbox.h"
#include "cluster/sequence/replica.h"
#include "cluster/sequence/server.h"
#include "cluster/sequence/worker.h"
#include "cluster/world.h"

namespace walnut::cluster {

class Exchange {
 public:
  // Borrows the world and the server.
  Exchange(const World& world, ParameterServer& server);

  // Collective. Runs `train`, and then serves until `train` has ended on every rank and every gradient is applied. If
  // it throws on one rank, the other trainers stop at their next Pull, and the round ends as World::Run expects.
  void RunRound(FunctionRef<void()> train);

  // Only `train` may call these. Push does not wait, but a later Pull sees its effect. ServeDuring runs `work` on the
  // second thread, and serves other ranks until it ends.
  Parts Pull(const Parts& places);
  void Push(const Parts& gradient, float learning_rate);
  void ServeDuring(FunctionRef<void()> work);

 private:
  enum MessageType { kPull, kWeights, kRate, kGradient, kFailed, kDone };

  void SendToAll(MessageType type, const Tensor& contents = {});
  void ServeUntil(FunctionRef<bool()> is_done);
  void Take(const Message& message);
  void Attempt(FunctionRef<void()> work);
  void EndRound();

  const World& world_;
  ParameterServer& server_;
  Mailbox mailbox_;
  Worker worker_;

  Parts weights_;             // The weights that each server has sent.
  int awaited_ = 0;           // How many servers have yet to send them.
  std::vector<float> rates_;  // The learning rate for each trainer's next gradient.
  int done_ = 0;              // How many trainers have finished this round.
  bool has_any_failed_ = false;
  std::exception_ptr failure_;  // This rank's first failure.
};

}  // namespace walnut::cluster
