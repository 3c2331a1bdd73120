// Tensors between ranks, over MPI. No call waits, and transfers advance only during calls to Poll.
#pragma once

#include <cstdint>
#include <memory>

#include "core/function_ref.h"
#include "walnut/tensor.h"

namespace walnut::cluster {

struct Message {
  int from = 0;
  int type = 0;
  Tensor contents;  // Flat.
};

// For the thread that made the World. It must be idle when it is destroyed.
class Mailbox {
 public:
  Mailbox();
  ~Mailbox();

  // The contents are float32 or int64, and must not change until they have gone. A rank may write to itself.
  void Send(int to, int type, Tensor contents);

  // Delivers what has arrived in full, each rank's in the order of its sending. Returns whether anything has happened.
  bool Poll(FunctionRef<void(const Message&)> deliver);

  bool is_idle() const;

  // Ends the whole job at once, for a rank that can no longer take part in ending it in order.
  static void Abort();

 private:
  struct Transfers;
  std::unique_ptr<Transfers> transfers_;
};

}  // namespace walnut::cluster
