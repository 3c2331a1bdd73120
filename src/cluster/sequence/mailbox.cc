#include "cluster/sequence/mailbox.h"

#include <mpi.h>

#include <algorithm>
#include <limits>
#include <list>
#include <vector>

#include "core/errors.h"

namespace walnut::cluster {

struct Transfer {
  bool Test() {
    int is_done = 0;
    MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    return is_done != 0;
  }

  Message message;
  MPI_Request request = MPI_REQUEST_NULL;
};

namespace {

// A tag is twice the type, and one more for integers.
MPI_Datatype TypeOf(int tag) { return tag % 2 == 1 ? MPI_INT64_T : MPI_FLOAT; }

// Returns whether a message was waiting.
bool StartReceiving(std::list<Transfer>& incoming) {
  int is_waiting = 0;
  MPI_Status status;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &is_waiting, &status);
  if (is_waiting == 0) return false;
  const int tag = status.MPI_TAG;
  int count = 0;
  MPI_Get_count(&status, TypeOf(tag), &count);
  Tensor contents = Tensor::Uninitialized(tag % 2 == 1 ? DType::kInt64 : DType::kFloat32, {count});
  Transfer& transfer = incoming.emplace_back(Transfer{{status.MPI_SOURCE, tag / 2, contents}});
  MPI_Irecv(contents.data(), count, TypeOf(tag), status.MPI_SOURCE, tag, MPI_COMM_WORLD, &transfer.request);
  return true;
}

}  // namespace

struct Mailbox::Transfers {
  std::list<Transfer> outgoing;
  std::list<Transfer> incoming;  // In the order of their starting.
};

Mailbox::Mailbox() : transfers_(std::make_unique<Transfers>()) {}

Mailbox::~Mailbox() = default;

void Mailbox::Send(int to, int type, Tensor contents) {
  if (contents.size() > std::numeric_limits<int>::max()) {
    throw ResourceExhausted("a step has too many weights for one message; use more ranks, or --softmax sampled");
  }
  const int tag = 2 * type + (contents.dtype() == DType::kInt64 ? 1 : 0);
  Transfer& transfer = transfers_->outgoing.emplace_back(Transfer{{.contents = std::move(contents)}});
  const Tensor& sent = transfer.message.contents;
  MPI_Isend(sent.data(), static_cast<int>(sent.size()), TypeOf(tag), to, tag, MPI_COMM_WORLD, &transfer.request);
}

bool Mailbox::Poll(FunctionRef<void(const Message&)> deliver) {
  auto& [outgoing, incoming] = *transfers_;
  bool has_happened = std::erase_if(outgoing, [](Transfer& transfer) { return transfer.Test(); }) > 0;
  while (StartReceiving(incoming)) has_happened = true;

  std::vector<int> held_up;  // A short message must not overtake a long one from the same rank.
  for (auto next = incoming.begin(); next != incoming.end();) {
    const auto transfer = next++;
    if (std::ranges::count(held_up, transfer->message.from) > 0) continue;
    if (!transfer->Test()) {
      held_up.push_back(transfer->message.from);
      continue;
    }
    const Message message = std::move(transfer->message);
    incoming.erase(transfer);
    deliver(message);
    has_happened = true;
  }
  return has_happened;
}

bool Mailbox::is_idle() const { return transfers_->outgoing.empty() && transfers_->incoming.empty(); }

void Mailbox::Abort() { MPI_Abort(MPI_COMM_WORLD, 1); }

}  // namespace walnut::cluster
