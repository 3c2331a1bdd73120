// The ranks of an MPI job, and their collective operations.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/buffer.h"
#include "core/function_ref.h"
#include "core/peers.h"

namespace walnut::cluster {

// Divides an array among the ranks: rank r has the elements [bounds[r], bounds[r + 1]).
using Bounds = std::vector<int64_t>;

// The elements received from all ranks, concatenated in the order of the ranks.
template <typename T>
struct Received {
  Buffer<T> elements;
  Bounds bounds;

  std::span<const T> From(int rank) const {
    return std::span(elements).subspan(bounds[rank], bounds[rank + 1] - bounds[rank]);
  }
};

// A collective operation throws this if another rank has failed. Only World::Run may catch it.
class PeerFailed : public std::exception {};

// Every operation starts with a roll call, a barrier at which the ranks report failures. A rank that has failed answers
// it from Run, so no rank is left waiting. A rank that arrives early sleeps, which leaves its cores to the others.
// Messages may be larger than 2^31 bytes.
//
// A process has one World, which belongs to its main thread and uses MPI_COMM_WORLD.
class World final : public Peers {
 public:
  World();
  ~World() override;

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  bool is_first() const { return rank_ == 0; }

  // Runs `job` on every rank. If it throws on any rank, it ends on all, and all throw the message of the lowest rank
  // that failed. A jobs::UsageError keeps its type, and any other exception becomes an Error.
  void Run(FunctionRef<void()> job) const;

  // Waits for all ranks. Throws PeerFailed if one of them has failed.
  void RollCall() const;

  void Reduce(std::span<double> values, Reduction reduction) const override;
  void Reduce(std::span<int64_t> values, Reduction reduction) const override;
  void Reduce(std::span<uint64_t> values, Reduction reduction) const override;
  std::vector<std::vector<std::string>> AllGather(const std::vector<std::string>& texts) const override;

  // Returns the bounds of an array of which this rank has `count` elements.
  Bounds BoundsOf(int64_t count) const;

  // Overwrites `values` with those of the first rank.
  template <typename T>
  void Broadcast(std::span<T> values) const {
    static_assert(std::is_trivially_copyable_v<T>);
    BroadcastBytes(std::as_writable_bytes(values));
  }
  template <typename T>
  T Broadcast(T value) const {
    Broadcast(std::span(&value, 1));
    return value;
  }

  // Sends sent[bounds[r], bounds[r + 1]) to each rank r.
  template <typename T>
  Received<T> Exchange(std::span<const T> sent, const Bounds& bounds) const {
    return Deliver(sent, StretchesOf(bounds));
  }

  // AllGather sends all of `sent` to every rank, and Gather sends it only to the first.
  template <typename T>
  Received<T> AllGather(std::span<const T> sent) const {
    return Deliver(sent, std::vector<Stretch>(size_, {.size = std::ssize(sent)}));
  }
  template <typename T>
  Received<T> Gather(std::span<const T> sent) const {
    std::vector<Stretch> stretches(size_);
    stretches.front().size = std::ssize(sent);
    return Deliver(sent, stretches);
  }

  // Exchanges rows between buffers that the caller reuses. The sender and the receiver must both know the row counts.
  void ExchangeRows(const void* sent, const Bounds& sent_bounds, void* received, const Bounds& received_bounds,
                    size_t row_bytes) const;

  // Calls `take` on the first rank with each rank's bytes in turn, a few megabytes at a time.
  void StreamToFirst(std::string_view bytes, FunctionRef<void(std::string_view)> take) const;

  // The reverse: fills each rank's `bytes` in turn with what the first rank's `give(count)` returns.
  void StreamFromFirst(std::span<char> bytes, FunctionRef<std::string_view(size_t)> give) const;

  // Returns how many bytes this rank has sent in exchanges, gathers and streams, or has put into reductions.
  int64_t bytes_sent() const { return bytes_sent_; }

  // Returns how many threads this rank should use, given that other ranks on its host may share its cores.
  int ThreadShare() const;

 private:
  struct Stretch {
    int64_t begin = 0;
    int64_t size = 0;
  };
  static std::vector<Stretch> StretchesOf(const Bounds& bounds);

  template <typename T>
  Received<T> Deliver(std::span<const T> sent, const std::vector<Stretch>& stretches) const {
    static_assert(std::is_trivially_copyable_v<T>);
    Received<T> received = {.bounds = Announce(stretches)};
    received.elements.resize(received.bounds.back());
    Transfer(sent.data(), stretches, received.elements.data(), StretchesOf(received.bounds), sizeof(T));
    return received;
  }

  // Tells each rank how much it will get, and returns the bounds of what this rank will receive.
  Bounds Announce(const std::vector<Stretch>& sent) const;
  void Transfer(const void* from, const std::vector<Stretch>& sent, void* to, const std::vector<Stretch>& received,
                size_t element_bytes) const;
  void BroadcastBytes(std::span<std::byte> bytes) const;
  void StreamInPieces(size_t bytes, FunctionRef<void(int, int64_t, int64_t)> move) const;
  template <typename T>
  void ReduceInPlace(std::span<T> values, Reduction reduction) const;

  int rank_ = 0;
  int size_ = 1;
  mutable int64_t bytes_sent_ = 0;
};

// Waits until `is_done` returns true. It polls often at first, and then sleeps ever longer between polls.
void AwaitPolitely(FunctionRef<bool()> is_done);

}  // namespace walnut::cluster
