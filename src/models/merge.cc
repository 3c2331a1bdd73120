#include "models/merge.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/progress.h"
#include "models/pairs_builder.h"
#include "models/popularity.h"

namespace walnut::models {
namespace {

using tables::StringIndex;

// Translates the rows of a log's ids into rows of the model's, and adds the ids that the model lacks. Each distinct id
// is looked up once.
class Numbering {
 public:
  Numbering(const data::Ids& known, const data::Ids& incoming)
      : incoming_(incoming), ids_(known), rows_(incoming.size(), StringIndex::kAbsent) {}

  int32_t RowOf(int32_t incoming_row) {
    int32_t& row = rows_[incoming_row];
    if (row == StringIndex::kAbsent) row = ids_.RowOf(incoming_.Key(incoming_row), incoming_.type());
    return row;
  }

  data::Ids Finish() && { return std::move(ids_).Finish(); }

 private:
  const data::Ids& incoming_;
  data::GrowingIds ids_;
  std::vector<int32_t> rows_;
};

struct NewEvent : Arrival {
  float value = 1;
  int32_t file = 0;

  auto key() const { return std::tuple(user, item, time); }
};

// Whether times can tell a repeated event from a new one.
bool UsesTimes(const data::EventLog& log, const ModelData& model) {
  return model.info.latest_time && !log.time.empty();
}

// Returns how many of the source's first events the model holds already. Adds a new file's digest.
int64_t TakeSource(const data::Source& source, int64_t events, ModelData& model, ChangeReport& report) {
  if (const std::optional<data::JournalSource>& journal = source.journal) {
    return std::ranges::upper_bound(journal->positions, model.JournalPosition(journal->origin)) -
           journal->positions.begin();
  }
  const auto place = std::ranges::lower_bound(model.digests, source.digest);
  if (place != model.digests.end() && *place == source.digest) {
    ++report.repeated_files;
    return events;
  }
  model.digests.insert(place, source.digest);
  return 0;
}

// The events of the files that the model lacks, in the order of reading. Adds their ids and digests.
std::vector<NewEvent> TakeEvents(const data::EventLog& log, ModelData& model, ChangeReport& report) {
  const bool uses_times = UsesTimes(log, model);
  Numbering users(model.users, log.users);
  Numbering items(model.items, log.items);
  std::vector<NewEvent> events;
  events.reserve(log.size());
  int64_t end = 0;
  for (int32_t file = 0; file < std::ssize(log.sources); ++file) {
    const data::Source& source = log.sources[file];
    int64_t begin = std::exchange(end, source.end);
    const int64_t held = TakeSource(source, end - begin, model, report);
    report.repeated_events += held;
    begin += held;
    for (int64_t e = begin; e < end; ++e) {
      const float value = log.value.empty() ? 1.0F : log.value[e];
      const int64_t time = uses_times ? log.time[e] : model.pairs.latest_time;
      events.push_back({{users.RowOf(log.user[e]), items.RowOf(log.item[e]), time, e}, value, file});
    }
  }
  AdvanceJournals(log, model.journal_positions);
  model.users = std::move(users).Finish();
  model.items = std::move(items).Finish();
  return events;
}

// Where files overlap, what a pair did at one moment counts from the first file alone. Requires events that were
// sorted stably by key. Returns how many it dropped.
int64_t DropOverlaps(std::vector<NewEvent>& events) {
  size_t kept = 0;
  for (const NewEvent& event : events) {
    const bool is_repeat = kept > 0 && events[kept - 1].key() == event.key() && events[kept - 1].file != event.file;
    if (!is_repeat) events[kept++] = event;
  }
  const auto dropped = static_cast<int64_t>(events.size() - kept);
  events.resize(kept);
  return dropped;
}

// Walks the stored pairs and the new events side by side, both sorted by user and item.
class Merger {
 public:
  Merger(const ModelData& model, std::span<const NewEvent> events, bool skips_repeats, ChangeReport& report)
      : model_(model),
        stored_(model.pairs),
        events_(events),
        skips_repeats_(skips_repeats),
        report_(report),
        merged_(stored_.size() + std::ssize(events), model.info.latest_time.has_value()),
        latest_time_(stored_.latest_time),
        item_changed_(model.items.size()) {}

  // Returns whether the user's pairs changed.
  bool MergeUser(int32_t user) {
    const int64_t end = stored_.offsets[std::min(user + 1, stored_.user_count())];
    bool changed = false;
    while (!events_.empty() && events_.front().user == user) {
      const int32_t item = events_.front().item;
      while (pair_ < end && stored_.items[pair_] < item) KeepStoredPair();
      const auto others =
          std::ranges::find_if(events_, [&](const NewEvent& e) { return e.user != user || e.item != item; });
      if (MergePair({events_.begin(), others}, pair_ < end && stored_.items[pair_] == item)) {
        changed = true;
        item_changed_[item] = true;
      }
      events_ = {others, events_.end()};
    }
    while (pair_ < end) KeepStoredPair();
    merged_.EndUser();
    return changed;
  }

  bool ItemChanged(int32_t item) const { return item_changed_[item]; }
  std::vector<Arrival> TakeArrivals() { return std::move(arrivals_); }
  data::Interactions Finish() && { return std::move(merged_).Finish(model_.items.size(), latest_time_); }

 private:
  void KeepStoredPair() {
    merged_.Add(stored_.items[pair_], stored_.strength(pair_), stored_.time(pair_));
    ++pair_;
  }

  // Returns whether the pair changed.
  bool MergePair(std::span<const NewEvent> events, bool is_stored) {
    data::PairSum sum(model_.settings());
    if (is_stored) sum.Add(stored_.strength(pair_), stored_.time(pair_));
    int64_t taken = 0;
    for (const NewEvent& event : events) {
      if (is_stored && skips_repeats_ && IsRepeat(stored_, pair_, event.time)) continue;
      sum.Add(event.value, event.time);
      ++taken;
      if (model_.has_timelines()) arrivals_.push_back({event.user, event.item, event.time, event.event});
    }
    report_.repeated_events += std::ssize(events) - taken;
    if (taken == 0) return false;
    if (sum.cancelled() && !is_stored) {
      report_.cancelled_events += taken;
      return false;
    }
    report_.events += taken;
    latest_time_ = std::max(latest_time_, sum.latest());
    if (sum.cancelled()) {
      ++report_.removed_pairs;
    } else {
      merged_.Add(events.front().item, sum.strength(), sum.latest());
    }
    ++(is_stored ? pair_ : report_.new_pairs);
    return true;
  }

  const ModelData& model_;
  const data::Interactions& stored_;
  std::span<const NewEvent> events_;  // Those still to come.
  int64_t pair_ = 0;                  // The next of the stored pairs.
  bool skips_repeats_;
  ChangeReport& report_;
  PairsBuilder merged_;
  int64_t latest_time_;
  std::vector<bool> item_changed_;
  std::vector<Arrival> arrivals_;  // The events that were no repeats, if the model has timelines.
};

}  // namespace

StaleRows MergeEvents(const data::EventLog& log, ModelData& model, ChangeReport& report) {
  const int32_t earlier_users = model.users.size();
  const int32_t earlier_items = model.items.size();
  std::vector<NewEvent> events = TakeEvents(log, model, report);
  if (events.empty()) return {};
  report.new_users = model.users.size() - earlier_users;
  report.new_items = model.items.size() - earlier_items;
  std::ranges::stable_sort(events, {}, &NewEvent::key);
  if (UsesTimes(log, model)) report.repeated_events += DropOverlaps(events);
  CheckCancelled();

  StaleRows stale;
  Merger merger(model, events, /*skips_repeats=*/UsesTimes(log, model), report);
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
  model.pairs = std::move(merger).Finish();
  if (model.has_timelines()) model.timelines = WithArrivals(model, log, std::move(arrivals));
  return stale;
}

}  // namespace walnut::models
