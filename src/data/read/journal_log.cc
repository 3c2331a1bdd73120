#include "data/read/journal_log.h"

#include <algorithm>
#include <memory>
#include <unordered_set>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "core/hash.h"
#include "data/finish_log.h"

namespace walnut::data {
namespace {

// Gives every peer what the last peer found in the journal. The journal may be growing, so peers that each read it
// could disagree.
void ShareFromLast(JournalSource& journal, const Peers& peers) {
  journal.origin = peers.Sum(journal.origin);
  journal.last_position = peers.Sum(journal.last_position);
  journal.trimmed_position = peers.Sum(journal.trimmed_position);
  std::vector<std::string> texts;
  for (const auto& [user, erasure] : journal.erasures) {
    texts.insert(texts.end(), {user, std::to_string(erasure.position), std::to_string(erasure.time)});
  }
  texts = peers.AllGather(texts).back();
  for (size_t i = 0; i < texts.size(); i += 3) {
    journal.erasures[texts[i]] = {.position = std::stoull(texts[i + 1]), .time = std::stoll(texts[i + 2])};
  }
  texts.clear();
  for (const auto& [item, mark] : journal.marks) {
    texts.insert(texts.end(), {item, std::to_string(mark.position), mark.is_blocked ? "blocked" : ""});
  }
  texts = peers.AllGather(texts).back();
  for (size_t i = 0; i < texts.size(); i += 3) {
    journal.marks[texts[i]] = {.position = std::stoull(texts[i + 1]), .is_blocked = !texts[i + 2].empty()};
  }
}

std::vector<ItemChange> ItemChangesOfLast(std::vector<ItemChange> changes, const Peers& peers) {
  if (peers.size() == 1) return changes;
  std::vector<std::string> texts;
  for (const ItemChange& change : std::exchange(changes, {})) {
    texts.insert(texts.end(), {std::to_string(change.position), change.item, std::to_string(change.cells.size())});
    for (const auto& [column, text] : change.cells) texts.insert(texts.end(), {column, text});
  }
  texts = peers.AllGather(texts).back();
  for (size_t i = 0; i < texts.size();) {
    changes.push_back({.position = std::stoull(texts[i]), .item = texts[i + 1]});
    const size_t end = i + 3 + 2 * std::stoull(texts[i + 2]);
    for (i += 3; i < end; i += 2) changes.back().cells.emplace_back(texts[i], texts[i + 1]);
  }
  return changes;
}

}  // namespace

std::optional<EventSignal> SignalOf(const io::JournalRecord& event, const ReadOptions& options) {
  return SignalOf(options, event.type, options.value_column == "none" ? 1 : event.value.value_or(1));
}

std::string TrimWarning(const std::string& journal) {
  return fmt::format(
      "The earlier events of {} are missing, because its server has trimmed them. To keep them, start from "
      "versions/current.walnut in that folder, with `walnut retrain` or `walnut update`.",
      journal);
}

void AddJournals(std::span<const std::filesystem::path> files, const ReadOptions& options, EventLog& log,
                 LogSummary& summary, const Peers& peers) {
  if (files.empty()) return;
  const bool has_times = options.time_column != "none" && peers.All(log.size() == 0 || !log.time.empty());
  const bool has_sessions = !options.session_column.empty() && options.session_column != "none";
  bool has_values = !log.value.empty() || options.min_value.has_value();
  log.value.resize(log.size(), 1);
  GrowingIds users(log.users);
  GrowingIds items(log.items);
  GrowingIds types(log.types);
  // This finds retries that came too late for the server to notice, and events in copies of one journal.
  std::unordered_set<uint64_t> met;
  for (const std::filesystem::path& file : files) {
    JournalSource journal;
    std::vector<ItemChange> item_changes;
    const auto take = [&](const io::JournalRecord& record) {
      journal.last_position = std::max(journal.last_position, record.position);
      if (record.action == io::RecordAction::kTrimMark) journal.trimmed_position = record.position;
      if (record.action == io::RecordAction::kErasure) journal.erasures[record.user] = {record.position, record.time};
      if (record.action == io::RecordAction::kBlock || record.action == io::RecordAction::kUnblock) {
        journal.marks[record.item] = {record.position, record.action == io::RecordAction::kBlock};
      }
      if (record.action == io::RecordAction::kItemChange) {
        item_changes.push_back({record.position, record.item, record.fields});
      }
      if (record.action != io::RecordAction::kEvent) return;
      if (record.time < kMinTime || record.time > kMaxTime) {
        throw DataLoss("{} has an event whose time is outside the years 1 to 9999", file.string());
      }
      if (!record.id.empty() || files.size() > 1) {
        const uint64_t key = record.id.empty() ? Mix(journal.origin) + record.position : RetryKey(record);
        if (!met.insert(key).second) return CountSkipped(summary, "repeated event", 1, file.string());
      }
      const std::optional<EventSignal> signal = SignalOf(record, options);
      if (!signal) return CountSkipped(summary, "left out by --event-weights", 1, file.string());
      has_values |= record.value.has_value() || signal->value != 1;
      log.user.push_back(users.RowOf(record.user));
      log.item.push_back(items.RowOf(record.item));
      log.value.push_back(signal->value);
      if (has_times) log.time.push_back(record.time);
      if (!record.type.empty() && (options.event_column != "none" || signal->only_hides)) {
        log.type.resize(log.size() - 1, kNoType);
        log.type.push_back(types.RowOf(record.type));
      }
      if (!record.session.empty() && has_sessions) {
        log.session.resize(log.size() - 1, kNoSession);
        log.session.push_back(SessionKey(record.session));
      }
      journal.positions.push_back(record.position);
    };
    if (peers.rank() == peers.size() - 1) {
      const io::JournalReader reader(file);
      journal.origin = reader.origin();
      reader.Read(take);
    }
    ShareFromLast(journal, peers);
    // An update warns for itself, since only it knows whether its model holds those events.
    if (journal.trimmed_position > 0 && !options.is_later_log) summary.warnings.push_back(TrimWarning(file.string()));
    item_changes = ItemChangesOfLast(std::move(item_changes), peers);
    if (!item_changes.empty())
      journal.item_changes = std::make_shared<std::vector<ItemChange>>(std::move(item_changes));
    log.sources.push_back({.name = file.string(), .end = log.size(), .journal = std::move(journal)});
    summary.files.push_back(file.string());
  }
  log.users = std::move(users).Finish();
  log.items = std::move(items).Finish();
  log.types = std::move(types).Finish();
  if (!log.type.empty()) log.type.resize(log.size(), kNoType);
  if (!log.session.empty()) log.session.resize(log.size(), kNoSession);
  if (!log.basket.empty()) log.basket.resize(log.size(), kNoBasket);
  has_values = peers.Any(has_values);
  if (!has_values) log.value = Buffer<float>();
  if (!summary.format.empty()) return;
  summary.format = "a server's journal";
  summary.user_column = "user";
  summary.item_column = "item";
  if (has_values) summary.value_column = "value";
  if (has_times) summary.time_column = "time";
}

}  // namespace walnut::data
