// What the gate examines: the events that a model lacks, and for comparison the latest of those that it holds.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/event_log.h"
#include "models/model_data.h"
#include "models/new_events.h"

namespace walnut::eval::gate {

struct News {
  // These start with the model's ids, so a row of the model means the same here.
  data::Ids users;
  data::Ids items;

  std::vector<models::NewEvent> events;  // Sorted by user, then by time, and then by the order of reading.
};

News FindNews(const models::ModelData& model, const data::EventLog& log);

struct UserItem {
  int32_t user = 0;
  int32_t item = 0;

  auto operator<=>(const UserItem&) const = default;
};

// Returns the model's latest pairs in ascending order, or a random choice if it has no times. They are about as many as
// the new events, and show what is usual for that many.
std::vector<UserItem> LatestPairs(const data::Interactions& pairs, int64_t new_events);

// Counts the pairs of each item, apart from `left_out`, which must be among them.
std::vector<int64_t> UsersOfEachItem(const data::Interactions& pairs, std::span<const UserItem> left_out = {});

// Divides elements that are sorted by their member `user` into a run for each user.
template <typename T>
std::vector<std::span<const T>> RunsByUser(const std::vector<T>& sorted) {
  std::vector<std::span<const T>> runs;
  for (size_t begin = 0, end = 0; begin < sorted.size(); begin = end) {
    while (end < sorted.size() && sorted[end].user == sorted[begin].user) ++end;
    runs.push_back(std::span(sorted).subspan(begin, end - begin));
  }
  return runs;
}

}  // namespace walnut::eval::gate
