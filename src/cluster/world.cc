#include "cluster/world.h"

#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <new>
#include <numeric>
#include <optional>
#include <thread>

#include "core/errors.h"
#include "core/parallel.h"
#include "jobs/options.h"

namespace walnut::cluster {
namespace {

// MPI counts in ints.
constexpr int64_t kMostBytesPerCount = int64_t{1} << 30;
constexpr int64_t kStreamedBytes = int64_t{8} << 20;

// An MPI type for each rank's stretch of a buffer. A type holds the stretch's place and size in 64 bits, which the
// arguments of MPI_Alltoallw cannot.
class StretchTypes {
 public:
  StretchTypes() = default;
  ~StretchTypes() {
    for (MPI_Datatype& type : types_) {
      if (type != MPI_BYTE) MPI_Type_free(&type);
    }
  }
  StretchTypes(const StretchTypes&) = delete;
  StretchTypes& operator=(const StretchTypes&) = delete;

  void Add(int64_t begin, int64_t bytes) {
    counts_.push_back(bytes > 0 ? 1 : 0);
    types_.push_back(MPI_BYTE);
    if (bytes == 0) return;
    std::vector<int> lengths;
    std::vector<MPI_Aint> places;
    for (int64_t at = 0; at < bytes; at += kMostBytesPerCount) {
      lengths.push_back(static_cast<int>(std::min(kMostBytesPerCount, bytes - at)));
      places.push_back(begin + at);
    }
    MPI_Type_create_hindexed(static_cast<int>(lengths.size()), lengths.data(), places.data(), MPI_BYTE, &types_.back());
    MPI_Type_commit(&types_.back());
  }

  const int* counts() const { return counts_.data(); }
  const MPI_Datatype* types() const { return types_.data(); }

 private:
  std::vector<int> counts_;
  std::vector<MPI_Datatype> types_;
};

template <typename T>
void InCountablePieces(std::span<T> values, FunctionRef<void(T*, int)> call) {
  constexpr size_t kMost = kMostBytesPerCount / sizeof(T);
  for (size_t at = 0; at < values.size(); at += kMost) {
    call(values.data() + at, static_cast<int>(std::min(kMost, values.size() - at)));
  }
}

// Returns whether any rank has failed.
bool AnswerRollCall(bool has_failed) {
  int failures = has_failed ? 1 : 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
  AwaitPolitely([&] {
    int is_done = 0;
    MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE);
    return is_done != 0;
  });
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return failures > 0;
}

std::string HostName() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name = {};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  return {name.data(), static_cast<size_t>(length)};
}

}  // namespace

void AwaitPolitely(FunctionRef<bool()> is_done) {
  using Clock = std::chrono::steady_clock;
  using std::chrono_literals::operator""us;
  for (const Clock::time_point start = Clock::now(); !is_done();) {
    const Clock::duration waited = Clock::now() - start;
    waited < 500us ? std::this_thread::yield()
                   : std::this_thread::sleep_for(std::min<Clock::duration>(waited / 32, 2000us));
  }
}

World::World() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
}

World::~World() { MPI_Finalize(); }

void World::Run(FunctionRef<void()> job) const {
  constexpr std::string_view kUsage = "usage";
  std::vector<std::string> failure;  // Its message, its kind and the host.
  try {
    job();
    return RollCall();
  } catch (const PeerFailed&) {
    failure.clear();
  } catch (const jobs::UsageError& error) {
    failure = {error.what(), std::string(kUsage), HostName()};
  } catch (const std::bad_alloc&) {
    failure = {"out of memory", "", HostName()};
  } catch (const std::exception& error) {
    failure = {error.what(), "", HostName()};
  }
  if (!failure.empty()) AnswerRollCall(/*has_failed=*/true);

  const std::vector<std::vector<std::string>> failures = AllGather(failure);
  const auto first = std::ranges::find_if(failures, [](const auto& one) { return !one.empty(); });
  std::string message = first->at(0);
  if (!std::ranges::all_of(failures, [&](const auto& one) { return !one.empty() && one[0] == message; })) {
    message += fmt::format(" (rank {}, on {})", first - failures.begin(), first->at(2));
  }
  if (first->at(1) == kUsage) throw jobs::UsageError(message);
  throw Aborted("{}", message);
}

void World::RollCall() const {
  if (AnswerRollCall(/*has_failed=*/false)) throw PeerFailed();
}

template <typename T>
void World::ReduceInPlace(std::span<T> values, Reduction reduction) const {
  MPI_Datatype type = std::is_floating_point_v<T> ? MPI_DOUBLE : std::is_signed_v<T> ? MPI_INT64_T : MPI_UINT64_T;
  MPI_Op op = reduction == Reduction::kSum ? MPI_SUM : reduction == Reduction::kMin ? MPI_MIN : MPI_MAX;
  RollCall();
  InCountablePieces<T>(
      values, [&](T* piece, int count) { MPI_Allreduce(MPI_IN_PLACE, piece, count, type, op, MPI_COMM_WORLD); });
  if (size_ > 1) bytes_sent_ += static_cast<int64_t>(values.size_bytes());
}

void World::Reduce(std::span<double> values, Reduction reduction) const { ReduceInPlace(values, reduction); }
void World::Reduce(std::span<int64_t> values, Reduction reduction) const { ReduceInPlace(values, reduction); }
void World::Reduce(std::span<uint64_t> values, Reduction reduction) const { ReduceInPlace(values, reduction); }

std::vector<std::vector<std::string>> World::AllGather(const std::vector<std::string>& texts) const {
  std::string joined;
  std::vector<size_t> lengths;
  for (const std::string& text : texts) {
    joined += text;
    lengths.push_back(text.size());
  }
  const Received<char> all_bytes = AllGather<char>(joined);
  const Received<size_t> all_lengths = AllGather<size_t>(lengths);
  std::vector<std::vector<std::string>> all(size_);
  const char* next = all_bytes.elements.data();
  for (int rank = 0; rank < size_; ++rank) {
    for (const size_t length : all_lengths.From(rank)) {
      all[rank].emplace_back(next, length);
      next += length;
    }
  }
  return all;
}

Bounds World::BoundsOf(int64_t count) const { return Announce(std::vector<Stretch>(size_, {.size = count})); }

void World::BroadcastBytes(std::span<std::byte> bytes) const {
  RollCall();
  InCountablePieces<std::byte>(
      bytes, [](std::byte* piece, int count) { MPI_Bcast(piece, count, MPI_BYTE, 0, MPI_COMM_WORLD); });
}

void World::ExchangeRows(const void* sent, const Bounds& sent_bounds, void* received, const Bounds& received_bounds,
                         size_t row_bytes) const {
  Transfer(sent, StretchesOf(sent_bounds), received, StretchesOf(received_bounds), row_bytes);
}

void World::StreamInPieces(size_t bytes, FunctionRef<void(int, int64_t, int64_t)> move) const {
  const Bounds bounds = BoundsOf(static_cast<int64_t>(bytes));
  for (int rank = 0; rank < size_; ++rank) {
    const int64_t size = bounds[rank + 1] - bounds[rank];
    for (int64_t at = 0; at < size; at += kStreamedBytes) move(rank, at, std::min(kStreamedBytes, size - at));
  }
}

void World::StreamToFirst(std::string_view bytes, FunctionRef<void(std::string_view)> take) const {
  Buffer<char> piece;
  StreamInPieces(bytes.size(), [&](int rank, int64_t at, int64_t count) {
    std::vector<Stretch> sent(size_);
    std::vector<Stretch> received(size_);
    if (rank_ == rank) sent.front() = {at, count};
    if (is_first()) piece.resize(received[rank].size = count);
    Transfer(bytes.data(), sent, piece.data(), received, 1);
    if (is_first()) take({piece.data(), piece.size()});
  });
}

void World::StreamFromFirst(std::span<char> bytes, FunctionRef<std::string_view(size_t)> give) const {
  StreamInPieces(bytes.size(), [&](int rank, int64_t at, int64_t count) {
    std::vector<Stretch> sent(size_);
    std::vector<Stretch> received(size_);
    if (rank_ == rank) received.front() = {at, count};
    const std::string_view piece = is_first() ? give(sent[rank].size = count) : std::string_view();
    Transfer(piece.data(), sent, bytes.data(), received, 1);
  });
}

int World::ThreadShare() const {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(0, sizeof(cores), &cores);
  const std::vector<std::string> place = {HostName(), std::string(reinterpret_cast<char*>(&cores), sizeof(cores))};
  return std::max(1, ThreadCount() / static_cast<int>(std::ranges::count(AllGather(place), place)));
}

std::vector<World::Stretch> World::StretchesOf(const Bounds& bounds) {
  std::vector<Stretch> stretches;
  for (size_t rank = 0; rank + 1 < bounds.size(); ++rank) {
    stretches.push_back({.begin = bounds[rank], .size = bounds[rank + 1] - bounds[rank]});
  }
  return stretches;
}

Bounds World::Announce(const std::vector<Stretch>& sent) const {
  std::vector<int64_t> sizes(size_);
  std::ranges::transform(sent, sizes.begin(), &Stretch::size);
  Bounds bounds(size_ + 1);
  RollCall();
  MPI_Alltoall(sizes.data(), 1, MPI_INT64_T, bounds.data() + 1, 1, MPI_INT64_T, MPI_COMM_WORLD);
  std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
  return bounds;
}

void World::Transfer(const void* from, const std::vector<Stretch>& sent, void* to, const std::vector<Stretch>& received,
                     size_t element_bytes) const {
  const auto unit = static_cast<int64_t>(element_bytes);
  StretchTypes outgoing;
  StretchTypes incoming;
  for (int rank = 0; rank < size_; ++rank) {
    outgoing.Add(sent[rank].begin * unit, sent[rank].size * unit);
    incoming.Add(received[rank].begin * unit, received[rank].size * unit);
    if (rank != rank_) bytes_sent_ += sent[rank].size * unit;
  }
  const std::vector<int> origins(size_, 0);
  RollCall();
  MPI_Alltoallw(from, outgoing.counts(), origins.data(), outgoing.types(), to, incoming.counts(), origins.data(),
                incoming.types(), MPI_COMM_WORLD);
}

}  // namespace walnut::cluster
