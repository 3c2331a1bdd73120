#include "eval/gate/news.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "core/hash.h"

namespace walnut::eval::gate {

News FindNews(const models::ModelData& model, const data::EventLog& log) {
  models::ModelData grown = model;
  ChangeReport unused;
  std::vector<models::NewEvent> events = models::TakeNewEvents(log, grown, unused).counted;
  std::erase_if(events, [&](const models::NewEvent& event) {
    const data::PairSum stored(model.settings(), model.pairs, event.user, event.item);
    return event.is_timed && stored.Holds(event.time, event.is_from_journal);
  });
  std::ranges::sort(events, {}, [](const models::NewEvent& one) { return std::tuple(one.user, one.time, one.event); });
  return {.users = grown.users, .items = grown.items, .events = std::move(events)};
}

std::vector<UserItem> LatestPairs(const data::Interactions& pairs, int64_t new_events) {
  const int64_t count = std::min(new_events, pairs.size() / 2);
  if (count == 0) return {};
  const auto recency = [&](int64_t pair) { return std::pair(pairs.time(pair), Mix(pair)); };
  std::vector<std::pair<int64_t, uint64_t>> keys(pairs.size());
  for (int64_t pair = 0; pair < pairs.size(); ++pair) keys[pair] = recency(pair);
  std::ranges::nth_element(keys, keys.begin() + count - 1, std::greater());

  std::vector<UserItem> latest;
  for (int32_t user = 0; user < pairs.user_count(); ++user) {
    for (int64_t pair = pairs.offsets[user]; pair < pairs.offsets[user + 1]; ++pair) {
      if (recency(pair) >= keys[count - 1]) latest.push_back({user, pairs.items[pair]});
    }
  }
  return latest;
}

std::vector<int64_t> UsersOfEachItem(const data::Interactions& pairs, std::span<const UserItem> left_out) {
  std::vector<int64_t> users(pairs.item_count);
  for (const int32_t item : pairs.items) ++users[item];
  for (const UserItem& pair : left_out) --users[pair.item];
  return users;
}

}  // namespace walnut::eval::gate
