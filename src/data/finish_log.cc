#include "data/finish_log.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "core/hash.h"
#include "core/parallel.h"
#include "core/progress.h"
#include "data/guests.h"
#include "data/hiding.h"
#include "data/overlaps.h"
#include "data/rare_chains.h"
#include "data/read/cells/rows.h"

namespace walnut::data {
namespace {

constexpr int64_t kGrain = int64_t{1} << 16;

Buffer<uint64_t> HashesOf(const Ids& ids, uint64_t seed) {
  Buffer<uint64_t> hashes(ids.size());
  ParallelFor(ids.size(), kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) hashes[row] = Hash(ids.Key(static_cast<int32_t>(row)), seed);
  });
  return hashes;
}

// A digest is the sum of its events' hashes. Model files hold digests, so the formula can never change.
// An event of --hide-events differs from any other, so that a file of reads is not taken for a file of likes.
void TakeDigests(EventLog& log, const ReadOptions& options, const Peers& peers) {
  const std::vector<uint8_t> hides = MarkHiddenTypes(log, options);
  const Buffer<uint64_t> users = HashesOf(log.users, 1);
  const Buffer<uint64_t> items = HashesOf(log.items, 2);
  const auto hash_of = [&](int64_t event, int64_t time, float value, uint64_t basket, uint64_t mark) {
    const uint64_t value_bits = std::bit_cast<uint32_t>(value);
    return Mix((users[log.user[event]] + static_cast<uint64_t>(time) + basket) ^
               (items[log.item[event]] + (value_bits << 32) + mark));
  };
  const auto sum_of = [&](int64_t begin, int64_t end) {
    uint64_t sum = 0;
    if (log.time.empty() && log.value.empty() && log.basket.empty() && hides.empty()) {
      for (int64_t event = begin; event < end; ++event) sum += hash_of(event, 0, 1, kNoBasket, 0);
      return sum;
    }
    for (int64_t event = begin; event < end; ++event) {
      sum += hash_of(event, log.time.empty() ? 0 : log.time[event], log.value.empty() ? 1 : log.value[event],
                     log.basket.empty() ? kNoBasket : log.basket[event], hides.empty() ? 0 : hides[event]);
    }
    return sum;
  };
  std::vector<uint64_t> digests;
  int64_t first = 0;
  for (const Source& source : log.sources) {
    std::atomic<uint64_t> digest = 0;
    ParallelFor(source.end - first, kGrain,
                [&](int64_t begin, int64_t end) { digest += sum_of(first + begin, first + end); });
    digests.push_back(digest);
    first = source.end;
  }
  peers.SumEach(digests);
  for (size_t i = 0; i < digests.size(); ++i) log.sources[i].digest = digests[i];
}

// Returns how many events it dropped. `sharers` are the peers who have the same ids.
int64_t DropRareIds(std::span<const int32_t> column, int32_t id_count, int64_t min_events, const Peers& sharers,
                    std::span<uint8_t> keep) {
  if (min_events <= 1) return 0;
  std::vector<int64_t> counts(id_count);
  for (size_t event = 0; event < column.size(); ++event) counts[column[event]] += keep[event];
  sharers.SumEach(counts);
  int64_t dropped = 0;
  for (size_t event = 0; event < column.size(); ++event) {
    if (keep[event] != 0 && counts[column[event]] < min_events) {
      keep[event] = 0;
      ++dropped;
    }
  }
  return dropped;
}

// What a journal itself has of an erased user came after the erasure. Other sources lose all that is not known to.
void DropErasedUsers(EventLog& log, LogSummary& summary) {
  std::vector<uint8_t> keep;
  int64_t end = 0;
  for (const Source& source : log.sources) {
    const int64_t begin = std::exchange(end, source.end);
    if (!source.journal || source.journal->erasures.empty()) continue;
    keep.resize(log.size(), 1);
    std::vector<const JournalSource::Erasure*> erasures(log.users.size());
    for (int32_t user = 0; user < log.users.size(); ++user)
      erasures[user] = source.journal->ErasureOf(log.users.Key(user));
    for (int64_t event = 0; event < log.size(); ++event) {
      const JournalSource::Erasure* erasure = begin <= event && event < end ? nullptr : erasures[log.user[event]];
      if (erasure != nullptr && (log.time.empty() || log.time[event] <= erasure->time)) keep[event] = 0;
    }
  }
  const int64_t dropped = std::ranges::count(keep, 0);
  CountSkipped(summary, "user erased in the journal", dropped);
  if (dropped > 0) log = WithoutUnusedIds(Subset(log, keep));
}

Ids Difference(const Ids& all, const Ids& kept) {
  tables::StringIndex gone;
  for (int32_t row = 0; row < all.size(); ++row) {
    if (kept.index().Find(all.Key(row)) == tables::StringIndex::kAbsent) gone.Add(all.Key(row));
  }
  return Ids(std::move(gone));
}

void ApplyFilters(EventLog& log, const ReadOptions& options, const Spread& spread, LogSummary& summary) {
  if (!options.min_value && options.hide_events.empty() && options.min_user_events <= 1 && options.min_item_events <= 1)
    return;
  std::vector<uint8_t> keep(log.size(), 1);
  SetHiddenAside(log, options, spread.peers, keep, summary);
  bool settled = false;
  for (int pass = 0; pass < kPassesBeforeChains && !settled; ++pass) {  // Dropping an item can leave a user short.
    CheckCancelled();
    const int64_t of_users = DropRareIds(log.user, log.users.size(), options.min_user_events, kAlone, keep);
    const int64_t of_items = DropRareIds(log.item, log.items.size(), options.min_item_events, spread.peers, keep);
    CountSkipped(summary, "user under --min-user-events", of_users);
    CountSkipped(summary, "item under --min-item-events", of_items);
    settled = spread.peers.All(of_items == 0);
  }
  if (!settled) {
    const RareEvents rest = DropRareChains(log, options, spread.peers, keep);
    CountSkipped(summary, "user under --min-user-events", rest.of_users);
    CountSkipped(summary, "item under --min-item-events", rest.of_items);
  }
  if (spread.peers.All(std::ranges::find(keep, 0) == keep.end())) return;
  if (options.min_user_events > 1) DropHiddenOfDroppedUsers(log, keep);
  EventLog rest = WithoutUnusedIds(Subset(log, keep));
  rest.filtered_users = Difference(log.users, rest.users);
  if (options.min_value || options.min_item_events > 1) rest.filtered_items = Difference(log.items, rest.items);
  log = std::move(rest);
  spread.regroup(log);
}

// Gives each peer the notes and the skipped rows of all.
void ShareFindings(LogSummary& summary, const Peers& peers) {
  for (const std::vector<std::string>& notes : peers.AllGather(std::exchange(summary.notes, {}))) {
    for (const std::string& note : notes) AddNote(summary, note);
  }
  std::vector<std::string> own;
  for (const SkippedRows& rows : std::exchange(summary.skipped_rows, {})) {
    own.insert(own.end(), {rows.reason, std::to_string(rows.count), rows.first});
  }
  summary.skipped = 0;
  for (const std::vector<std::string>& texts : peers.AllGather(own)) {
    for (size_t i = 0; i < texts.size(); i += 3)
      CountSkipped(summary, texts[i], std::stoll(texts[i + 1]), texts[i + 2]);
  }
}

// What is read as it stands, but is seldom meant.
void NoteOddities(const EventLog& log, const Peers& peers, LogSummary& summary) {
  std::unordered_map<uint64_t, const Source*> by_digest;
  for (const Source& source : log.sources) {
    const Source* first = by_digest.try_emplace(source.digest, &source).first->second;
    if (first == &source || source.digest == 0) continue;
    summary.notes.push_back(fmt::format("{} has the same events as {}", source.name, first->name));
  }
  const auto is_flag = [](float value) { return value == 0 || value == 1; };
  if (peers.All(std::ranges::all_of(log.value, is_flag)) && peers.Any(std::ranges::count(log.value, 0.0F) > 0)) {
    summary.notes.emplace_back("the values are 0 and 1, and a 0 is an event too (--min-value 1 skips those)");
  }
}

void CheckFilters(const ReadOptions& options) {
  if (options.min_value && !std::isfinite(static_cast<float>(*options.min_value))) {
    throw InvalidArgument("--min-value must be a finite number, got {}", *options.min_value);
  }
  if (options.min_user_events < 0 || options.min_item_events < 0) {
    throw InvalidArgument("--min-user-events and --min-item-events cannot be negative");
  }
}

}  // namespace

void CountSkipped(LogSummary& summary, std::string_view reason, int64_t count, std::string_view first) {
  if (count == 0) return;
  summary.skipped += count;
  const auto known = std::ranges::find(summary.skipped_rows, reason, &SkippedRows::reason);
  if (known != summary.skipped_rows.end()) {
    known->count += count;
  } else {
    summary.skipped_rows.push_back({.reason = std::string(reason), .count = count, .first = std::string(first)});
  }
}

Log FinishLog(EventLog events, const ReadOptions& options, LogSummary summary, const Spread& spread,
              const ColumnAdvice& advice) {
  CheckFilters(options);
  TakeDigests(events, options, spread.peers);
  SetGuestsAside(events, options, summary);
  DropErasedUsers(events, summary);
  NoteSources(events, spread.peers);
  spread.regroup(events);
  ApplyFilters(events, options, spread, summary);
  DropRareGuestItems(events, options, summary);
  CountSkipped(summary, "in another file too, for a pair with a return", DropOverlapsAroundReturns(events));
  NoteOddities(events, spread.peers, summary);
  ShareFindings(summary, spread.peers);
  CheckResult(events, advice, spread.peers, summary);
  const bool has_others = (events.hidden && events.hidden->size() > 0) || events.guest_events() > 0;
  if (spread.peers.All(events.size() == 0 && !has_others) && summary.skipped > 0 && !events.has_journal()) {
    std::string reasons;
    for (const SkippedRows& rows : summary.skipped_rows) {
      reasons +=
          fmt::format("\n  {}: {}{}{}", rows.reason, rows.count, rows.first.empty() ? "" : ", first at ", rows.first);
    }
    for (const std::string& warning : summary.warnings) reasons += "\n" + warning;
    throw InvalidArgument("every row of the log was skipped:{}", reasons);
  }
  return MakeLog(std::move(events), options, std::move(summary), spread.peers);
}

}  // namespace walnut::data
