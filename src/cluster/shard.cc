#include "cluster/shard.h"

#include <memory>
#include <utility>

#include "cluster/partition.h"
#include "core/counting_sort.h"
#include "data/read/read_log.h"
#include "eval/validation.h"

namespace walnut::cluster {
namespace {

void Renumber(std::span<int32_t> column, std::span<const int32_t> new_rows) {
  for (int32_t& row : column) row = row == data::kNoType ? row : new_rows[row];
}

// Gives every rank all ranks' ids.
void ShareIds(const World& world, data::Ids& ids, std::span<int32_t> column, std::span<const int32_t> events,
              std::string_view noun) {
  const Partition partition = PartitionIds(world, ids, events, world.size(), noun);
  Renumber(column, partition.rows);
  ids = AllGatherIds(world, partition.own);
}

// Sends each event to its user's owner. The columns go one at a time, so that no more than one is held twice.
void SendEvents(const World& world, const Partition& users, data::EventLog& log) {
  log.users = users.own;
  Renumber(log.user, users.rows);

  const auto send = [&]<typename T>(Buffer<T>& column, T absent) {
    if (world.All(column.empty())) return;
    column.resize(log.user.size(), absent);
    Buffer<T> sorted(column.size());
    Bounds by_owner(world.size() + 1);
    CountingSort(
        std::ssize(column), by_owner, [&](int64_t event) { return OwnerOf(log.user[event], users.bounds); },
        [&](int64_t event, int64_t slot) { sorted[slot] = column[event]; });
    column = Buffer<T>();
    column = world.Exchange<T>(sorted, by_owner).elements;
  };
  send(log.item, 0);
  send(log.value, 1.0F);
  send(log.time, int64_t{0});
  send(log.type, data::kNoType);
  send(log.session, data::kNoSession);
  send(log.source, 0);
  send(log.user, 0);
  for (int32_t& user : log.user) user -= static_cast<int32_t>(users.bounds[world.rank()]);

  // The events no longer lie by source. What remains of one is its digest, or a journal's position.
  for (data::Source& source : log.sources) {
    source.end = 0;
    if (source.journal) source.journal->positions = {};
  }
}

// Moves the events, hidden ones included, to their users' owners among the first `owners` ranks.
void Regroup(const World& world, int owners, data::EventLog& log) {
  ShareIds(world, log.items, log.item, log.item, "items");
  ShareIds(world, log.types, log.type, {}, "kinds of event");
  const Partition users = PartitionIds(world, log.users, log.user, owners, "users");
  SendEvents(world, users, log);
  if (!log.hidden) return;
  data::EventLog hidden = *std::exchange(log.hidden, nullptr);
  ShareIds(world, hidden.items, hidden.item, hidden.item, "items");
  SendEvents(world, users, hidden);
  log.hidden = std::make_shared<const data::EventLog>(std::move(hidden));
}

}  // namespace

Log ReadShard(const World& world, std::span<const std::filesystem::path> paths, const ReadOptions& options) {
  const auto regroup = [&](data::EventLog& log) { Regroup(world, world.size(), log); };
  return data::ReadLogPart(paths, options, {.peers = world, .regroup = regroup});
}

data::EventLog GatherSample(const World& world, const data::EventLog& shard, double share, uint64_t seed) {
  data::EventLog sample = eval::SampleOfUsers(shard, share, seed);
  Regroup(world, 1, sample);
  return sample;
}

}  // namespace walnut::cluster
