#include "eval/gate/screens.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <string_view>
#include <utility>

#include "core/counted.h"
#include "core/function_ref.h"
#include "eval/gate/coherence.h"
#include "eval/wording.h"

namespace walnut::eval::gate {
namespace {

using models::ModelData;
using models::NewEvent;
using models::Side;

constexpr int64_t kFewestToScreen = 500;      // Fewer events are often lopsided by chance.
constexpr int64_t kFewestAllStrangers = 100;  // Chance does not leave so many without a single link to the model.
constexpr int64_t kNamedIds = 10;

// An id floods if it is kFloodFactor times as busy as any was lately. A known item also does if it has become the
// busiest by growing kSurgeFactor times.
constexpr double kFloodFactor = 3;
constexpr double kSurgeFactor = 20;

// The gate objects if such ids have this share of the events.
constexpr double kUserFloodShare = 0.5;
constexpr double kItemFloodShare = 0.25;

double Share(int64_t part, size_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

std::string_view NounOf(Side side) { return side == Side::kUsers ? "user" : "item"; }

// How events divide among the users or the items.
class Spread {
 public:
  template <typename Events>
  Spread(const Events& events, Side side, const data::Ids& ids) : ids_(ids), counts_(ids.size()), rows_(ids.size()) {
    for (const auto& event : events) ++counts_[side == Side::kUsers ? event.user : event.item];
    std::iota(rows_.begin(), rows_.end(), 0);
    KeepIf([](int32_t, int64_t count) { return count > 0; });
    std::ranges::stable_sort(rows_, std::greater(), [&](int32_t row) { return counts_[row]; });
  }

  // `keeps` is given an id's row and its number of events.
  void KeepIf(FunctionRef<bool(int32_t, int64_t)> keeps) {
    std::erase_if(rows_, [&](int32_t row) { return !keeps(row, counts_[row]); });
  }

  int64_t size() const { return std::ssize(rows_); }
  int64_t EventsOf(int32_t row) const { return counts_[row]; }

  int64_t EventsOfBusiest(int64_t count) const {
    int64_t events = 0;
    for (const int32_t row : Busiest(count)) events += counts_[row];
    return events;
  }

  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    for (const int32_t row : Busiest(kNamedIds)) names.emplace_back(ids_.Key(row));
    return names;
  }

 private:
  std::span<const int32_t> Busiest(int64_t count) const { return std::span(rows_).first(std::min(count, size())); }

  const data::Ids& ids_;
  std::vector<int64_t> counts_;
  std::vector<int32_t> rows_;  // Those with events, the busiest first.
};

// Returns how many pairs an id may honestly bring at once. An item that is launched may become the busiest of all, and
// a user may bring a whole history as long as those of the busiest 1%.
int64_t PairsOfBusyId(const data::Interactions& pairs, Side side) {
  if (side == Side::kItems) return std::ranges::max(UsersOfEachItem(pairs));
  std::vector<int64_t> counts(pairs.user_count());
  for (int32_t user = 0; user < pairs.user_count(); ++user) counts[user] = std::ssize(pairs.ItemsOf(user));
  const auto busy = counts.begin() + std::ssize(counts) / 100;
  std::ranges::nth_element(counts, busy, std::greater());
  return *busy;
}

std::optional<GateFinding> FindFlood(const ModelData& model, const News& news, const std::vector<UserItem>& latest,
                                     Side side) {
  // A model keeps pairs and not events, so its counts are scaled by the events that a pair has on average.
  const double repeats = std::max(1.0, Share(model.info.events, model.pairs.size()));
  const Spread lately(latest, side, model.ids(side));
  const double usual_share = Share(lately.EventsOfBusiest(1), latest.size());
  const double events_per_pair = repeats * Share(std::ssize(news.events), latest.size());
  const double busiest = events_per_pair * static_cast<double>(lately.EventsOfBusiest(1));
  const double most_at_once = repeats * static_cast<double>(PairsOfBusyId(model.pairs, side));
  const auto most_events = [&](int32_t row) {
    if (side == Side::kUsers || row >= model.trained_items) return std::max(kFloodFactor * busiest, most_at_once);
    const double surge = kSurgeFactor * events_per_pair * static_cast<double>(lately.EventsOf(row));
    return std::clamp(surge, busiest, kFloodFactor * busiest);
  };

  Spread flooding(news.events, side, side == Side::kUsers ? news.users : news.items);
  flooding.KeepIf([&](int32_t row, int64_t events) { return static_cast<double>(events) > most_events(row); });
  const double share = Share(flooding.EventsOfBusiest(flooding.size()), news.events.size());
  if (share < (side == Side::kUsers ? kUserFloodShare : kItemFloodShare)) return std::nullopt;
  return GateFinding{
      .check = fmt::format("{}_flood", NounOf(side)),
      .text = fmt::format("{} of the {} belong to only {}. Among the model's latest events, the busiest {} has {}.",
                          Percent(share), Counted(std::ssize(news.events), "new event"),
                          Counted(flooding.size(), NounOf(side)), NounOf(side), Percent(usual_share)),
      .ids = flooding.Names()};
}

// Returns the events that no chain of shared users and items connects with any of the model's.
std::vector<NewEvent> UnconnectedEvents(const ModelData& model, const News& news) {
  // A union-find over the new users and items. Node 0 stands for all that the model has.
  const int64_t new_users = news.users.size() - model.users.size();
  std::vector<int64_t> parents(1 + new_users + news.items.size() - model.items.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](int64_t node) {
    while (parents[node] != node) node = parents[node] = parents[parents[node]];
    return node;
  };
  const auto user_root = [&](int32_t user) { return root(std::max(0, 1 + user - model.users.size())); };
  for (const NewEvent& event : news.events) {
    const int64_t of_user = user_root(event.user);
    const int64_t of_item = root(event.item < model.items.size() ? 0 : 1 + new_users + event.item - model.items.size());
    parents[std::max(of_user, of_item)] = std::min(of_user, of_item);
  }
  std::vector<NewEvent> unconnected;
  for (const NewEvent& event : news.events) {
    if (user_root(event.user) != 0) unconnected.push_back(event);
  }
  return unconnected;
}

std::optional<GateFinding> FindStrangers(const ModelData& model, const News& news) {
  const std::vector<NewEvent> foreign = UnconnectedEvents(model, news);
  const int64_t events = std::ssize(news.events);
  const int64_t fewest = events >= kFewestToScreen ? (events + 1) / 2 : std::max(events, kFewestAllStrangers);
  if (std::ssize(foreign) < fewest) return std::nullopt;
  return GateFinding{
      .check = "strangers",
      .text = fmt::format("{} of the {} share no user and no item with the model, even through other "
                          "events. They may come from another shop, or from the wrong columns.",
                          Percent(Share(std::ssize(foreign), news.events.size())), Counted(events, "new event")),
      .ids = Spread(foreign, Side::kItems, news.items).Names()};
}

// Returns the share of the latest pairs whose item has no earlier pair.
double ShareOfFreshItems(const data::Interactions& pairs, const std::vector<UserItem>& latest) {
  const std::vector<int64_t> earlier = UsersOfEachItem(pairs, latest);
  return Share(std::ranges::count(latest, 0, [&](const UserItem& pair) { return earlier[pair.item]; }), latest.size());
}

// A catalogue may turn over quickly, as that of a news site does, but then it did so before.
std::optional<GateFinding> FindRenamedItems(const ModelData& model, const News& news,
                                            const std::vector<UserItem>& latest) {
  const int64_t new_items = news.items.size() - model.items.size();
  const auto is_unknown = [&](const NewEvent& event) { return event.item >= model.items.size(); };
  const double share = Share(std::ranges::count_if(news.events, is_unknown), news.events.size());
  const double usual = ShareOfFreshItems(model.pairs, latest);
  if (share < 0.9 || 4 * usual > share || 10 * new_items < model.items.size()) return std::nullopt;
  return GateFinding{.check = "unknown_items",
                     .text = fmt::format("{} of the new events are of {} that the model lacks, where {} is usual. The "
                                         "items' ids may have changed.",
                                         Percent(share), Counted(new_items, "item"), Percent(usual)),
                     .ids = Spread(news.events, Side::kItems, news.items).Names()};
}

}  // namespace

std::vector<GateFinding> Screen(const ModelData& model, const News& news, uint64_t seed) {
  const std::vector<UserItem> latest = LatestPairs(model.pairs, std::ssize(news.events));
  if (latest.empty()) return {};
  if (std::ssize(news.events) < kFewestToScreen) {
    const std::optional<GateFinding> strangers = FindStrangers(model, news);
    return strangers ? std::vector{*strangers} : std::vector<GateFinding>();
  }
  std::vector<GateFinding> objections;
  for (const std::optional<GateFinding>& finding :
       {FindFlood(model, news, latest, Side::kUsers), FindFlood(model, news, latest, Side::kItems),
        FindStrangers(model, news), FindRenamedItems(model, news, latest),
        FindIncoherence(model.pairs, news, latest, seed)}) {
    if (finding) objections.push_back(*finding);
  }
  return objections;
}

std::vector<GateFinding> Clues(const ModelData& model, const News& news) {
  constexpr double kTellingShare = 0.2;
  std::vector<GateFinding> clues;
  for (const Side side : {Side::kUsers, Side::kItems}) {
    const Spread spread(news.events, side, side == Side::kUsers ? news.users : news.items);
    const double share = Share(spread.EventsOfBusiest(kNamedIds), news.events.size());
    if (share < kTellingShare || spread.size() <= kNamedIds) continue;
    clues.push_back({.check = fmt::format("busiest_{}s", NounOf(side)),
                     .text = fmt::format("The {} busiest of {} have {} of the new events.", kNamedIds,
                                         Counted(spread.size(), NounOf(side)), Percent(share)),
                     .ids = spread.Names()});
  }
  const auto is_newcomer = [&](const NewEvent& event) { return event.user >= model.users.size(); };
  if (const double share = Share(std::ranges::count_if(news.events, is_newcomer), news.events.size());
      share >= kTellingShare) {
    clues.push_back({.check = "newcomers",
                     .text = fmt::format("{} of the new events come from {} that the model lacks.", Percent(share),
                                         Counted(news.users.size() - model.users.size(), "user"))});
  }
  return clues;
}

}  // namespace walnut::eval::gate
