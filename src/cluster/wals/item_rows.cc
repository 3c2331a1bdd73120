#include "cluster/wals/item_rows.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "cluster/partition.h"

namespace walnut::cluster {
namespace {

// Solving a row costs about as much as this many of its entries.
constexpr int64_t kRowWork = 16;

// Moves the entries of the long rows into a matrix of their own.
als::SparseMatrix TakeRows(std::span<const int32_t> taken, als::SparseMatrix& matrix) {
  als::SparseMatrix rows = als::SelectRows(matrix.view(), taken);
  int64_t kept = 0;
  int64_t begin = 0;
  for (int32_t row = 0; row + 1 < std::ssize(matrix.offsets); ++row) {
    const int64_t end = matrix.offsets[row + 1];
    const auto keep = [&](auto& array) {
      if (!array.empty() && kept < begin) std::copy(array.begin() + begin, array.begin() + end, array.begin() + kept);
    };
    if (!std::ranges::binary_search(taken, row)) {
      keep(matrix.columns);
      keep(matrix.weights);
      keep(matrix.values);
      kept += end - begin;
    }
    matrix.offsets[row + 1] = kept;
    begin = end;
  }
  return rows;
}

// Each rank has some entries of every row. Brings those of a row together at its owner, in the order of the ranks.
als::SparseMatrix Exchange(const World& world, als::SparseMatrix parts, const Bounds& owners) {
  Buffer<int64_t> own_sizes(parts.offsets.size() - 1);
  for (size_t row = 0; row < own_sizes.size(); ++row) own_sizes[row] = parts.offsets[row + 1] - parts.offsets[row];
  const Received<int64_t> sizes = world.Exchange<int64_t>(own_sizes, owners);
  const int64_t rows = owners[world.rank() + 1] - owners[world.rank()];
  als::SparseMatrix whole = {.offsets = Buffer<int64_t>(rows + 1, 0)};
  for (size_t i = 0; i < sizes.elements.size(); ++i) whole.offsets[i % rows + 1] += sizes.elements[i];
  std::partial_sum(whole.offsets.begin(), whole.offsets.end(), whole.offsets.begin());

  Bounds by_owner;
  for (const int64_t row : owners) by_owner.push_back(parts.offsets[row]);
  const auto send = [&]<typename T>(Buffer<T> array, T absent) {
    if (world.All(array.empty())) return array;
    array.resize(by_owner.back(), absent);
    const Received<T> received = world.Exchange<T>(std::exchange(array, {}), by_owner);
    array.resize(received.elements.size());
    Buffer<int64_t> cursors = whole.offsets;
    const T* next = received.elements.data();
    for (size_t i = 0; i < sizes.elements.size(); next += sizes.elements[i++]) {
      std::copy_n(next, sizes.elements[i], array.data() + cursors[i % rows]);
      cursors[i % rows] += sizes.elements[i];
    }
    return array;
  };
  whole.columns = send(std::move(parts.columns), 0);
  whole.weights = send(std::move(parts.weights), 1.0F);
  whole.values = send(std::move(parts.values), 1.0F);
  return whole;
}

}  // namespace

ItemRows ExchangeByItem(const World& world, const kernels::SparseView& by_user, const Bounds& users, int64_t items,
                        int64_t longest) {
  als::SparseMatrix parts = als::Transpose(by_user, items);
  std::vector<int64_t> offsets(parts.offsets.begin(), parts.offsets.end());
  world.SumEach(offsets);

  ItemRows rows;
  std::vector<int64_t> work(items, kRowWork);
  for (int32_t item = 0; item < items; ++item) {
    const int64_t entries = offsets[item + 1] - offsets[item];
    if (entries <= longest) {
      work[item] += entries;
    } else {
      rows.long_rows.items.push_back(item);
      rows.long_rows.offsets.push_back(rows.long_rows.offsets.back() + entries);
    }
  }
  rows.long_rows.own = TakeRows(rows.long_rows.items, parts);
  rows.bounds = CutByWork(work, world.size());
  rows.offsets = {offsets.begin() + rows.bounds[world.rank()], offsets.begin() + rows.bounds[world.rank() + 1] + 1};

  const auto first_user = static_cast<int32_t>(users[world.rank()]);
  for (int32_t& user : std::span(parts.columns).first(parts.offsets.back())) user += first_user;
  rows.own = Exchange(world, std::move(parts), rows.bounds);
  return rows;
}

}  // namespace walnut::cluster
