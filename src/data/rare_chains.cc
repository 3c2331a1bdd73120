#include "data/rare_chains.h"

#include <string>
#include <utility>
#include <vector>

#include "core/counting_sort.h"
#include "core/progress.h"

namespace walnut::data {
namespace {

// The users or the items, with their events and their counts of events that are still kept.
class CountedIds {
 public:
  // `sharers` are the peers who have the same ids.
  CountedIds(std::span<const int32_t> column, int32_t id_count, int64_t min_events, const Peers& sharers,
             std::span<uint8_t> keep)
      : column_(column),
        min_events_(min_events),
        sharers_(sharers),
        keep_(keep),
        counts_(id_count),
        offsets_(id_count + size_t{1}),
        events_(column.size()) {
    CountingSort(
        std::ssize(column), offsets_, [&](int64_t event) { return column[event]; },
        [&](int64_t event, int64_t slot) { events_[slot] = event; });
    for (size_t event = 0; event < column.size(); ++event) counts_[column[event]] += keep[event];
    sharers.SumEach(counts_);
    for (int32_t id = 0; id < id_count; ++id) {
      if (counts_[id] < min_events) rare_.push_back(id);
    }
  }

  // Drops the events of the ids that have become rare since the last call, and returns them.
  std::vector<int64_t> DropRare() {
    std::vector<int64_t> dropped;
    for (const int32_t id : std::exchange(rare_, {})) {
      for (int64_t slot = offsets_[id]; slot < offsets_[id + 1]; ++slot) {
        if (std::exchange(keep_[events_[slot]], 0) != 0) dropped.push_back(events_[slot]);
      }
    }
    return dropped;
  }

  // Takes account of the events that the other side dropped, on this peer and on the sharers.
  void Lose(std::span<const int64_t> events) {
    if (sharers_.size() == 1) {
      for (const int64_t event : events) LoseOne(column_[event]);
      return;
    }
    std::vector<std::string> own;
    for (const int64_t event : events) own.push_back(std::to_string(column_[event]));
    for (const std::vector<std::string>& ids : sharers_.AllGather(own)) {
      for (const std::string& id : ids) LoseOne(std::stoi(id));
    }
  }

 private:
  void LoseOne(int32_t id) {
    if (counts_[id]-- == min_events_) rare_.push_back(id);
  }

  std::span<const int32_t> column_;
  int64_t min_events_;
  const Peers& sharers_;
  std::span<uint8_t> keep_;
  std::vector<int64_t> counts_;
  std::vector<int64_t> offsets_;  // An id's events are events_[offsets_[id]] up to events_[offsets_[id + 1]].
  Buffer<int64_t> events_;
  std::vector<int32_t> rare_;
};

}  // namespace

RareEvents DropRareChains(const EventLog& log, const ReadOptions& options, const Peers& peers,
                          std::span<uint8_t> keep) {
  CountedIds users(log.user, log.users.size(), options.min_user_events, kAlone, keep);
  CountedIds items(log.item, log.items.size(), options.min_item_events, peers, keep);
  RareEvents counts;
  for (bool settled = false; !settled;) {
    CheckCancelled();
    const std::vector<int64_t> of_users = users.DropRare();
    items.Lose(of_users);
    const std::vector<int64_t> of_items = items.DropRare();
    users.Lose(of_items);
    counts.of_users += std::ssize(of_users);
    counts.of_items += std::ssize(of_items);
    settled = peers.All(of_items.empty());
  }
  return counts;
}

}  // namespace walnut::data
