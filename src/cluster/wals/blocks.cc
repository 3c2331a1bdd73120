#include "cluster/wals/blocks.h"

#include <algorithm>
#include <bit>

#include "core/arithmetic.h"
#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/conjugate_gradient.h"

namespace walnut::cluster {
namespace {

// A set of the numbers below a limit, in a bit and a half for each.
class RowSet {
 public:
  explicit RowSet(int64_t limit) : words_(CeilDiv(limit, 64)), before_(words_.size()) {}

  int64_t size() const { return size_; }

  void Add(int32_t row) {
    size_ += (words_[row / 64] & Bit(row)) == 0 ? 1 : 0;
    words_[row / 64] |= Bit(row);
  }

  // Ascending. After this, PlaceOf gives a member's index in it.
  Buffer<int32_t> List() {
    Buffer<int32_t> members;
    members.reserve(size_);
    for (size_t word = 0; word < words_.size(); ++word) {
      before_[word] = static_cast<int32_t>(members.size());
      for (uint64_t bits = words_[word]; bits != 0; bits &= bits - 1) {
        members.push_back(static_cast<int32_t>(64 * word) + std::countr_zero(bits));
      }
    }
    return members;
  }

  int32_t PlaceOf(int32_t row) const { return before_[row / 64] + std::popcount(words_[row / 64] & (Bit(row) - 1)); }

 private:
  static uint64_t Bit(int32_t row) { return uint64_t{1} << (row % 64); }

  std::vector<uint64_t> words_;
  std::vector<int32_t> before_;
  int64_t size_ = 0;
};

}  // namespace

Blocks::Blocks(const World& world, const kernels::SparseView& rows, const Bounds& owners, int64_t most_fetched)
    : world_(world), columns_(rows.columns.size()), rows_{rows.offsets, columns_, rows.weights, rows.values} {
  for (int64_t begin = 0; world.Any(begin < rows.rows()); begin = rounds_.back().end) {
    RowSet touched(owners.back());
    int64_t end = begin;
    for (; end < rows.rows(); ++end) {
      const kernels::SparseRow row = rows.Row(end);
      if (end > begin && std::min(touched.size() + row.size(), owners.back()) > most_fetched) break;
      for (const int32_t column : row.columns) touched.Add(column);
    }
    const Buffer<int32_t> wanted = touched.List();
    for (int64_t e = rows.offsets[begin]; e < rows.offsets[end]; ++e) columns_[e] = touched.PlaceOf(rows.columns[e]);

    Round& round = rounds_.emplace_back(Round{.begin = begin, .end = end});
    for (const int64_t bound : owners)
      round.fetched.push_back(std::ranges::lower_bound(wanted, bound) - wanted.begin());
    round.asked = world.Exchange<int32_t>(wanted, round.fetched);
    for (int32_t& row : round.asked.elements) row -= static_cast<int32_t>(owners[world.rank()]);
  }
}

template <typename T>
double Blocks::Sum(MatrixView<const T> own, FunctionRef<double(const FetchedBlock<T>&)> solve) const {
  int64_t most_asked = 0;
  int64_t most_fetched = 0;
  for (const Round& round : rounds_) {
    most_asked = std::max(most_asked, round.asked.bounds.back());
    most_fetched = std::max(most_fetched, round.fetched.back());
  }
  Matrix<T> sent(most_asked, own.cols());
  Matrix<T> fetched(most_fetched, own.cols());
  double sum = 0;
  for (const Round& round : rounds_) {
    ParallelFor(round.asked.bounds.back(), 8192, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) CopyElements(own.Row(round.asked.elements[i]), sent.Row(i));
    });
    world_.ExchangeRows(sent.view().data(), round.asked.bounds, fetched.view().data(), round.fetched,
                        own.cols() * sizeof(T));
    sum += solve({round.begin, rows_.Rows(round.begin, round.end), fetched.view().Rows(0, round.fetched.back())});
  }
  return sum;
}

template double Blocks::Sum(MatrixView<const float>, FunctionRef<double(const FetchedBlock<float>&)>) const;
template double Blocks::Sum(MatrixView<const kernels::Half>,
                            FunctionRef<double(const FetchedBlock<kernels::Half>&)>) const;

}  // namespace walnut::cluster
