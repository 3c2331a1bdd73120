#include "cluster/sequence/exchange.h"

#include <chrono>

namespace walnut::cluster {
namespace {

// Unwinds a trainer after a failure that is reported elsewhere.
class CutShort : public std::exception {};

}  // namespace

Exchange::Exchange(const World& world, ParameterServer& server)
    : world_(world), server_(server), weights_(world.size()), rates_(world.size()) {}

void Exchange::RunRound(FunctionRef<void()> train) {
  world_.RollCall();  // A rank that failed before would never answer a pull.
  Attempt(train);
  try {
    EndRound();
  } catch (const std::exception&) {
    Mailbox::Abort();  // There is no memory even for a message, and the others would wait for ever.
  }
  if (failure_) std::rethrow_exception(failure_);
  world_.RollCall();
}

Parts Exchange::Pull(const Parts& places) {
  for (int server = 0; server < world_.size(); ++server) {
    mailbox_.Send(server, kPull, places[server]);
    ++awaited_;
  }
  ServeUntil([&] { return awaited_ == 0; });
  if (has_any_failed_) throw CutShort();
  return weights_;
}

void Exchange::Push(const Parts& gradient, float learning_rate) {
  SendToAll(kRate, Tensor::Scalar(learning_rate));
  for (int server = 0; server < world_.size(); ++server) mailbox_.Send(server, kGradient, gradient[server]);
}

void Exchange::ServeDuring(FunctionRef<void()> work) {
  std::future<void> result = worker_.Start(work);
  Attempt([&] { ServeUntil([&] { return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }); });
  result.get();
}

void Exchange::SendToAll(MessageType type, const Tensor& contents) {
  for (int rank = 0; rank < world_.size(); ++rank) mailbox_.Send(rank, type, contents);
}

void Exchange::ServeUntil(FunctionRef<bool()> is_done) {
  // One message is soon followed by another, so the sleeps start short again after each.
  while (!is_done()) {
    AwaitPolitely([&] { return mailbox_.Poll([&](const Message& message) { Take(message); }) || is_done(); });
  }
}

void Exchange::Take(const Message& message) {
  const int from = message.from;
  const auto rows = [&] {
    const int64_t width = server_.weights().shape()[1];
    return message.contents.Reshaped({message.contents.size() / width, width});
  };
  switch (static_cast<MessageType>(message.type)) {
    case kPull:
      // Every pull gets an answer. An empty one follows the news of the failure, so it is never used.
      if (!failure_) Attempt([&] { mailbox_.Send(from, kWeights, server_.Pull(from, message.contents)); });
      if (failure_) mailbox_.Send(from, kWeights, {});
      break;
    case kWeights:
      --awaited_;
      weights_[from] = rows();
      break;
    case kRate:
      rates_[from] = message.contents.Item<float>();
      break;
    case kGradient:
      if (!failure_) Attempt([&] { server_.Push(from, rows(), rates_[from]); });
      break;
    case kFailed:
      has_any_failed_ = true;
      break;
    case kDone:
      ++done_;
      break;
  }
}

// Keeps this rank's first failure for the end of the round, and tells every rank of it.
void Exchange::Attempt(FunctionRef<void()> work) {
  try {
    work();
  } catch (const CutShort&) {
    return;
  } catch (const std::exception&) {
    if (failure_) return;
    failure_ = std::current_exception();
    SendToAll(kFailed);
  }
}

// A trainer is done only once it has all its answers, so when all are, no message that matters is on its way.
void Exchange::EndRound() {
  ServeUntil([&] { return awaited_ == 0; });
  SendToAll(kDone);
  ServeUntil([&] { return done_ == world_.size() && mailbox_.is_idle(); });
  done_ = 0;
}

}  // namespace walnut::cluster
