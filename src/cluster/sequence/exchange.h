// The traffic between trainers and servers. Every rank is one of each. Its first thread makes all the MPI calls, and
// serves the other ranks whenever it waits; a second one computes. So no trainer waits for another's step.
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
  // Borrows both.
  Exchange(const World& world, ParameterServer& server);

  // Collective. Runs `train`, and then serves until every rank's has ended and every gradient is applied. If one
  // throws, the others are cut short at their next Pull, and the round ends as World::Run expects.
  void RunRound(FunctionRef<void()> train);

  // These are for `train`. Push does not wait, but a later Pull sees its effect.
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

  Parts weights_;             // From each server.
  int awaited_ = 0;           // Servers that have yet to send them.
  std::vector<float> rates_;  // For each trainer's next gradient.
  int done_ = 0;              // Trainers that will send no more in this round.
  bool has_any_failed_ = false;
  std::exception_ptr failure_;  // This rank's own.
};

}  // namespace walnut::cluster
