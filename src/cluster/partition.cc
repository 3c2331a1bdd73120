#include "cluster/partition.h"

#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "core/counting_sort.h"
#include "core/errors.h"
#include "core/hash.h"

namespace walnut::cluster {
namespace {

using tables::StringIndex;

// Hashes are dealt out in buckets: many for each rank, so that the shares come out even.
constexpr int kBucketBits = 16;

int64_t BucketOf(std::string_view id) { return static_cast<int64_t>(Hash(id) >> (64 - kBucketBits)); }

// Ids as they travel.
struct PackedIds {
  Buffer<char> bytes;
  Buffer<uint32_t> lengths;

  void Add(std::string_view id) {
    bytes.insert(bytes.end(), id.begin(), id.end());
    lengths.push_back(static_cast<uint32_t>(id.size()));
  }

  void ForEach(FunctionRef<void(std::string_view)> visit) const {
    const char* next = bytes.data();
    for (const uint32_t length : lengths) {
      visit({next, length});
      next += length;
    }
  }
};

PackedIds Packed(const data::Ids& ids) {
  PackedIds packed;
  for (int32_t row = 0; row < ids.size(); ++row) packed.Add(ids.Key(row));
  return packed;
}

data::Ids Unpacked(const PackedIds& packed, IdType type) {
  StringIndex index;
  packed.ForEach([&](std::string_view id) { index.Add(id); });
  return data::Ids(std::move(index), type);
}

// Adds the distinct ids to `index` in the order of their hashes, and returns the row there of each that was packed.
Buffer<int32_t> Number(const PackedIds& packed, StringIndex& index) {
  StringIndex distinct;
  Buffer<int32_t> rows;
  rows.reserve(packed.lengths.size());
  packed.ForEach([&](std::string_view id) { rows.push_back(distinct.Add(id)); });

  std::vector<std::pair<uint64_t, int32_t>> order(distinct.size());
  for (int32_t row = 0; row < distinct.size(); ++row) order[row] = {Hash(distinct.Key(row)), row};
  std::ranges::sort(order, [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : distinct.Key(a.second) < distinct.Key(b.second);
  });
  Buffer<int32_t> new_rows(order.size());
  for (const auto& [hash, row] : order) new_rows[row] = index.Add(distinct.Key(row), hash);
  for (int32_t& row : rows) row = new_rows[row];
  return rows;
}

void RequireRoomInModel(int64_t ids, int64_t bytes, std::string_view noun) {
  if (ids <= StringIndex::kMaxKeys && bytes <= StringIndex::kMaxBytes) return;
  throw ResourceExhausted(
      "the log has {} {} whose ids take {}, and a model holds at most {} and {}. Shorten the ids, or "
      "leave out the rare ones",
      ids, noun, FormatBytes(static_cast<double>(bytes)), StringIndex::kMaxKeys, FormatBytes(StringIndex::kMaxBytes));
}

}  // namespace

Bounds CutByWork(std::span<const int64_t> work, int parts) {
  const auto total = static_cast<double>(std::accumulate(work.begin(), work.end(), int64_t{0}));
  Bounds bounds = {0};
  int64_t index = 0;
  int64_t done = 0;
  for (int part = 1; part < parts; ++part) {
    const auto goal = static_cast<int64_t>(total * part / parts);
    while (index < std::ssize(work) && done + work[index] / 2 < goal) done += work[index++];
    bounds.push_back(index);
  }
  bounds.push_back(std::ssize(work));
  return bounds;
}

int OwnerOf(int64_t index, const Bounds& bounds) {
  return static_cast<int>(std::ranges::upper_bound(bounds, index) - bounds.begin() - 1);
}

Partition PartitionIds(const World& world, const data::Ids& ids, std::span<const int32_t> column, int owners,
                       std::string_view noun) {
  Buffer<uint16_t> buckets(ids.size());
  for (int32_t row = 0; row < ids.size(); ++row) buckets[row] = BucketOf(ids.Key(row));
  std::vector<int64_t> work(1 << kBucketBits);
  for (const int32_t row : column) ++work[buckets[row]];
  world.SumEach(work);
  const Bounds shares = CutByWork(work, owners);

  Bounds by_owner(world.size() + 1);
  Buffer<int32_t> order(ids.size());
  CountingSort(
      ids.size(), by_owner, [&](int64_t row) { return OwnerOf(buckets[row], shares); },
      [&](int64_t row, int64_t slot) { order[slot] = static_cast<int32_t>(row); });
  PackedIds sent;
  Bounds byte_bounds = {0};
  for (int rank = 0; rank < world.size(); ++rank) {
    for (int64_t slot = by_owner[rank]; slot < by_owner[rank + 1]; ++slot) sent.Add(ids.Key(order[slot]));
    byte_bounds.push_back(std::ssize(sent.bytes));
  }
  auto [lengths, by_sender] = world.Exchange<uint32_t>(sent.lengths, by_owner);
  const PackedIds received = {world.Exchange<char>(sent.bytes, byte_bounds).elements, std::move(lengths)};
  sent = {};

  StringIndex own;
  Buffer<int32_t> answers = Number(received, own);
  Partition partition = {.bounds = world.BoundsOf(own.size()), .rows = Buffer<int32_t>(ids.size())};
  RequireRoomInModel(partition.bounds.back(), world.Sum(std::ssize(own.arrays().bytes)), noun);
  for (int32_t& row : answers) row += static_cast<int32_t>(partition.bounds[world.rank()]);
  answers = world.Exchange<int32_t>(answers, by_sender).elements;
  for (int32_t slot = 0; slot < ids.size(); ++slot) partition.rows[order[slot]] = answers[slot];
  partition.own = data::Ids(std::move(own), ids.type());
  return partition;
}

data::Ids AllGatherIds(const World& world, const data::Ids& own) {
  const PackedIds packed = Packed(own);
  return Unpacked({world.AllGather<char>(packed.bytes).elements, world.AllGather<uint32_t>(packed.lengths).elements},
                  own.type());
}

data::Ids GatherIds(const World& world, const data::Ids& own) {
  const PackedIds packed = Packed(own);
  return Unpacked({world.Gather<char>(packed.bytes).elements, world.Gather<uint32_t>(packed.lengths).elements},
                  own.type());
}

}  // namespace walnut::cluster
