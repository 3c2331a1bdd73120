#include "data/guests.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "data/event_signal.h"
#include "data/finish_log.h"
#include "data/hiding.h"

namespace walnut::data {
namespace {

std::shared_ptr<const EventLog> KeptGuests(const EventLog& rows, std::span<const uint8_t> keep) {
  return std::make_shared<const EventLog>(WithoutUnusedIds(Subset(rows, keep)));
}

// Clears `keep` for the returns, and for the purchases of an item whose values in one basket sum to 0 or less.
int64_t DropGuestReturns(const EventLog& log, std::span<uint8_t> keep) {
  std::map<std::pair<uint64_t, int32_t>, double> balances;
  const auto line_of = [&](size_t event) { return std::pair(log.basket[event], log.item[event]); };
  for (size_t event = 0; event < log.value.size(); ++event) {
    if (keep[event] != 0 && log.value[event] < 0) balances[line_of(event)] = 0;
  }
  std::vector<std::pair<size_t, const double*>> affected;
  for (size_t event = 0; event < log.value.size(); ++event) {
    const auto balance = keep[event] != 0 ? balances.find(line_of(event)) : balances.end();
    if (balance == balances.end()) continue;
    balance->second += log.value[event];
    affected.emplace_back(event, &balance->second);
  }
  std::erase_if(affected, [&](const auto& one) { return log.value[one.first] >= 0 && *one.second > 0; });
  for (const auto& [event, balance] : affected) keep[event] = 0;
  return std::ssize(affected);
}

}  // namespace

void SetGuestsAside(EventLog& log, const ReadOptions& options, LogSummary& summary) {
  if (log.basket.empty()) return;
  const int32_t guest = log.users.index().Find(kGuestId);
  if (guest == tables::StringIndex::kAbsent) return;

  const std::vector<uint8_t> hides = MarkHiddenTypes(log, options);
  std::vector<uint8_t> has_user(log.size());
  std::vector<uint8_t> counts(log.size());
  int64_t hidden = 0;
  for (int64_t event = 0; event < log.size(); ++event) {
    has_user[event] = log.user[event] != guest;
    if (has_user[event] != 0) continue;
    const bool only_hides =
        (!hides.empty() && hides[event] != 0) || (!log.value.empty() && IsUnderMinimum(options, log.value[event]));
    counts[event] = !only_hides;
    hidden += only_hides;
  }
  CountSkipped(summary, "guest's event of --hide-events or under --min-value", hidden);
  CountSkipped(summary, "guest's return", DropGuestReturns(log, counts));
  std::shared_ptr<const EventLog> guests = KeptGuests(log, counts);
  log = WithoutUnusedIds(Subset(log, has_user));
  log.guests = std::move(guests);
}

void DropRareGuestItems(EventLog& log, const ReadOptions& options, LogSummary& summary) {
  if (!log.guests || options.min_item_events <= 1) return;
  const EventLog& guests = *log.guests;
  std::vector<int64_t> counts(guests.items.size());
  for (const int32_t item : guests.item) ++counts[item];
  std::vector<uint8_t> keep(guests.size());
  std::ranges::transform(guests.item, keep.begin(), [&](int32_t item) {
    return counts[item] >= options.min_item_events ||
           log.items.Find(guests.items.Key(item)) != tables::StringIndex::kAbsent;
  });
  CountSkipped(summary, "item under --min-item-events", std::ranges::count(keep, 0));
  log.guests = KeptGuests(guests, keep);
}

std::shared_ptr<const EventLog> GuestsBetween(const EventLog& log, int64_t begin, int64_t end) {
  if (!log.guests) return nullptr;
  std::vector<uint8_t> keep(log.guests->size());
  std::ranges::transform(log.guests->time, keep.begin(), [&](int64_t time) { return begin <= time && time < end; });
  return KeptGuests(*log.guests, keep);
}

}  // namespace walnut::data
