// Sends tensors between ranks over MPI. No call blocks, and transfers advance only during calls to Poll.
#pragma once

#include <cstdint>
#include <memory>

#include "core/function_ref.h"
#include "walnut/tensor.h"

namespace walnut::cluster {

struct Message {
  int from = 0;
  int type = 0;
  Tensor contents;  // One-dimensional, whatever shape was sent.
};

// Only the thread that made the World may use a mailbox. It must be idle when it is destroyed.
class Mailbox {
 public:
  Mailbox();
  ~Mailbox();

  // The contents must be float32 or int64, and must not change until they have been sent. A rank may send to itself.
  void Send(int to, int type, Tensor contents);

  // Delivers the messages that have fully arrived, each rank's in the order that it sent them. Returns whether there
  // was any progress.
  bool Poll(FunctionRef<void(const Message&)> deliver);

  bool is_idle() const;

  // Aborts the whole MPI job. This is for a rank that can no longer take part in an orderly shutdown.
  static void Abort();

 private:
  struct Transfers;
  std::unique_ptr<Transfers> transfers_;
};

}  // namespace walnut::cluster
