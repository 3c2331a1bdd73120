#include "models/merge.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/progress.h"
#include "models/baskets/gather.h"
#include "models/kind.h"
#include "models/new_events.h"
#include "models/pairs_builder.h"
#include "models/popularity.h"

namespace walnut::models {
namespace {

// Walks the stored pairs and the new events side by side, both sorted by user and item.
class Merger {
 public:
  Merger(const ModelData& model, std::span<const NewEvent> events, ChangeReport& report)
      : model_(model),
        stored_(model.pairs),
        events_(events),
        report_(report),
        merged_(stored_.size() + std::ssize(events), model.info.latest_time.has_value()),
        latest_time_(stored_.latest_time),
        item_changed_(model.items.size()) {}

  // Returns whether the pairs that the user's encoding depends on have changed.
  bool MergeUser(int32_t user) {
    pairs_end_ = stored_.offsets[std::min(user + 1, stored_.user_count())];
    tallies_end_ = stored_.tallies.Begin(user + 1);
    bool changed = false;
    while (!events_.empty() && events_.front().user == user) {
      const int32_t item = events_.front().item;
      KeepStoredBefore(item);
      const auto others =
          std::ranges::find_if(events_, [&](const NewEvent& e) { return e.user != user || e.item != item; });
      if (MergePair(user, item, {events_.begin(), others})) {
        changed = true;
        item_changed_[item] = true;
      }
      events_ = {others, events_.end()};
    }
    KeepStoredBefore(stored_.item_count);
    merged_.EndUser();
    return changed;
  }

  bool ItemChanged(int32_t item) const { return item_changed_[item]; }
  std::vector<Arrival> TakeArrivals() { return std::move(arrivals_); }
  data::Interactions Finish() && { return std::move(merged_).Finish(model_.items.size(), latest_time_); }

 private:
  void KeepStoredBefore(int32_t item) {
    for (; pair_ < pairs_end_ && stored_.items[pair_] < item; ++pair_) {
      merged_.Add(stored_.items[pair_], stored_.strength(pair_), stored_.time(pair_));
    }
    for (; tally_ < tallies_end_ && stored_.tallies.items[tally_] < item; ++tally_) {
      merged_.AddTally(stored_.tallies.items[tally_], stored_.tallies.at(tally_));
    }
  }

  // Adds those of one pair's events that are no repeats to its sum, and returns their number. Where files overlap, what
  // the pair gained at one moment counts from the first file alone, and so does what it returned.
  int64_t AddNews(std::span<const NewEvent> events, data::PairSum& sum) {
    const data::PairSum stored = sum;
    std::array<const NewEvent*, 2> last_of_sign = {};
    int64_t taken = 0;
    for (const NewEvent& event : events) {
      const NewEvent*& last = last_of_sign[event.value < 0 ? 1 : 0];
      const bool overlaps = last != nullptr && last->time == event.time && last->file != event.file;
      if (event.is_timed && (overlaps || stored.Holds(event.time, event.is_from_journal))) continue;
      last = &event;
      sum.Add(event.value, event.time, event.is_from_journal);
      ++taken;
      if (model_.has_timelines()) arrivals_.push_back({event.user, event.item, event.time, event.event});
    }
    return taken;
  }

  // Returns whether the pair changed, and is learnt from either before or after.
  bool MergePair(int32_t user, int32_t item, std::span<const NewEvent> events) {
    data::PairSum sum(model_.settings(), stored_, user, item);
    const int64_t taken = AddNews(events, sum);
    report_.repeated_events += std::ssize(events) - taken;
    if (taken == 0) return false;

    const bool was_learnt = pair_ < pairs_end_ && stored_.items[pair_] == item;
    if (was_learnt) ++pair_;
    if (tally_ < tallies_end_ && stored_.tallies.items[tally_] == item) ++tally_;
    if (sum.needs_tally()) merged_.AddTally(item, sum.tally());
    if (!sum.cancelled()) merged_.Add(item, sum.strength(), sum.latest());
    latest_time_ = std::max(latest_time_, sum.latest());

    const bool matters = was_learnt || !sum.cancelled();
    (matters ? report_.events : report_.cancelled_events) += taken;
    if (was_learnt == sum.cancelled()) ++(was_learnt ? report_.removed_pairs : report_.new_pairs);
    return matters;
  }

  const ModelData& model_;
  const data::Interactions& stored_;
  std::span<const NewEvent> events_;  // Those still to come.
  int64_t pair_ = 0;                  // The current user's stored pairs that are still to come, up to `pairs_end_`.
  int64_t pairs_end_ = 0;
  int64_t tally_ = 0;  // The same for the stored tallies.
  int64_t tallies_end_ = 0;
  ChangeReport& report_;
  PairsBuilder merged_;
  int64_t latest_time_;
  std::vector<bool> item_changed_;
  std::vector<Arrival> arrivals_;  // The events that were no repeats, if the model has timelines.
};

// Hiding an item twice does no harm, so the stored pairs are simply paired again with the new events.
void MergeHidden(std::span<const NewEvent> events, ModelData& model, ChangeReport& report) {
  const data::Interactions& stored = model.hidden.pairs;
  data::EventLog all = {.users = model.users, .items = model.hidden.items};
  const auto add = [&](int32_t user, int32_t item, int64_t time) {
    all.user.push_back(user);
    all.item.push_back(item);
    if (model.info.latest_time) all.time.push_back(time);
  };
  for (int32_t user = 0; user < stored.user_count(); ++user) {
    for (int64_t pair = stored.offsets[user]; pair < stored.offsets[user + 1]; ++pair) {
      add(user, stored.items[pair], stored.time(pair));
    }
  }
  for (const NewEvent& event : events) {
    const std::optional<int64_t> pair = stored.Find(event.user, event.item);
    if (pair && event.time <= stored.time(*pair)) continue;
    add(event.user, event.item, event.time);
    ++report.hidden_events;
  }
  // A training can leave a table without pairs, whose rows would not cover the new users.
  model.hidden = all.size() > 0 ? BuildHiddenPairs(all) : HiddenPairs();
}

void MergeBaskets(const data::Interactions& earlier_pairs, const data::EventLog& log, const NewEvents& events,
                  ModelData& model, ChangeReport& report) {
  const Baskets earlier = std::exchange(model.baskets, BasketsAfterUpdate(model, earlier_pairs, log, events));
  report.new_baskets = std::max<int64_t>(model.baskets.size() - earlier.size(), 0);
  report.changed |= !std::ranges::equal(model.baskets.items, earlier.items);
}

}  // namespace

StaleRows MergeEvents(const data::EventLog& log, ModelData& model, ChangeReport& report) {
  const int32_t earlier_users = model.users.size();
  const int32_t earlier_items = model.items.size();
  const NewEvents events = TakeNewEvents(log, model, report);
  if (events.counted.empty() && events.hidden.empty() && events.of_guests.empty()) return {};
  report.new_users = model.users.size() - earlier_users;
  report.new_items = model.items.size() - earlier_items;
  CheckCancelled();

  StaleRows stale;
  Merger merger(model, events.counted, report);
  for (int32_t user = 0; user < model.users.size(); ++user) {
    if (merger.MergeUser(user) || user >= earlier_users) stale.users.push_back(user);
  }
  report.changed_users = std::ssize(stale.users) - report.new_users;

  const Buffer<float> earlier_use = Popularity(model.pairs);
  for (int32_t item = 0; item < model.items.size(); ++item) {
    const bool is_untrained = item >= model.trained_items || earlier_use[item] == 0;
    if (item >= earlier_items || (is_untrained && merger.ItemChanged(item))) stale.items.push_back(item);
  }
  std::vector<Arrival> arrivals = merger.TakeArrivals();
  const data::Interactions earlier_pairs = std::exchange(model.pairs, std::move(merger).Finish());
  if (KindOf(model.settings()).keeps_baskets) MergeBaskets(earlier_pairs, log, events, model, report);
  if (model.has_timelines()) model.timelines = WithArrivals(model, log, std::move(arrivals));
  MergeHidden(events.hidden, model, report);
  LinkHiddenItems(model);
  model.info.hidden_pairs = CountHiddenPairs(model);
  return stale;
}

}  // namespace walnut::models
