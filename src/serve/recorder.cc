#include "serve/recorder.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <memory>
#include <unordered_set>
#include <utility>

#include "core/errors.h"
#include "serve/memory_reserve.h"
#include "serve/trim_plan.h"

namespace walnut::serve {
namespace {

using io::JournalRecord;
using io::RecordAction;

// A request has at most 4 MiB of text and 10,000 records, so a group fits a block.
constexpr size_t kGroupBytes = io::Journal::kMostBlockBytes / 8;

// The journal drops its superseded cells once changes to items have added this much, and half of its size. Each byte is
// then copied only a few times, however long the server runs.
constexpr int64_t kFewestBytesToCompact = 4 << 20;

size_t BytesOf(const Change& change) {
  size_t bytes = 0;
  for (const JournalRecord& record : change.records) {
    bytes += sizeof(record) + TextBytes(record);
  }
  return bytes;
}

RecordAction ActionOf(const Change& change) {
  return change.records.empty() ? RecordAction::kEvent : change.records.front().action;
}

std::optional<io::Journal> OpenJournal(const ServeOptions& options) {
  if (options.state.empty()) return std::nullopt;
  return io::Journal(options.state);
}

}  // namespace

int64_t Now() {
  using std::chrono::microseconds, std::chrono::system_clock;
  return std::chrono::duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

Recorder::Recorder(const ServeOptions& options)
    : log_(options.log), journal_(OpenJournal(options)), live_(options.live_bytes, journal_ ? journal_->origin() : 0) {
  if (!journal_) return;
  const int64_t torn = journal_->Replay([this](JournalRecord& record) {
    position_ = std::max(position_, record.position);
    Count(record);
    live_.Apply(std::move(record));
  });
  journal_bytes_ = journal_->size();
  if (torn == 0) return;
  const std::string found = fmt::format("the journal ends in {} bytes of an unfinished write", torn);
  try {
    log_(fmt::format("{}; moved them to {}", found, journal_->SetTornEndAside().string()));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kIo) throw;
    log_(fmt::format("{}, and takes no changes until they can be set aside: {}", found, error.what()));
  }
}

void Recorder::SkipTo(uint64_t position) {
  const std::lock_guard lock(mutex_);
  position_ = std::max(position_, position);
}

// The events of an erased user stay, as the proof that the user has come back.
void Recorder::Trim(uint64_t position) {
  item_bytes_ = 0;
  const auto stays = [&](JournalRecord& record) {
    if (record.action == RecordAction::kItemChange) {
      return record.position > position && live_.catalogue().DropSuperseded(record);
    }
    return record.action != RecordAction::kEvent || record.position > position || live_.WasErased(record.user);
  };
  try {
    journal_->Rewrite(stays, {});
    journal_bytes_ = journal_->size();
  } catch (const std::exception& error) {
    log_(fmt::format("the journal stays untrimmed: {}", error.what()));
  }
}

void Recorder::RunOnWriter(FunctionRef<void()> work) {
  const auto task = std::make_shared<std::packaged_task<void()>>([&] {
    work();
    journal_bytes_ = journal_->size();
  });
  std::future<void> done = task->get_future();
  writer_.Post([task] { (*task)(); });
  done.get();
}

void Recorder::TrimWhileServing(uint64_t position) {
  const TrimPlan plan(journal_->path(), position, live_);
  if (!plan.removes_any()) return;
  RunOnWriter([&] {
    std::vector<JournalRecord> added;
    if (plan.mark()) added.push_back(*plan.mark());
    journal_->Rewrite([&](const JournalRecord& record) { return plan.Keeps(record); }, added);
    for (JournalRecord& mark : added) live_.Apply(std::move(mark));
  });
}

Recorder::Discarded Recorder::Discard(uint64_t first, uint64_t last, uint64_t held) {
  Discarded result;
  uint64_t latest_kept = 0;
  const auto stays = [&](const JournalRecord& record) {
    if (record.action == RecordAction::kEvent && first <= record.position && record.position <= last) {
      ++(record.position <= held ? result.held : result.events);
      if (record.position > held) return false;
    }
    latest_kept = std::max(latest_kept, record.position);
    return true;
  };
  RunOnWriter([&] {
    journal_->Rewrite(stays, {});
    stored_position_ = latest_kept;
    live_.DropEventsBetween(std::max(first, held + 1), last);
  });
  return result;
}

void Recorder::Count(const JournalRecord& record) {
  constexpr int64_t kHeaderBytes = 34;
  stored_position_ = std::max(stored_position_.load(), record.position);
  if (record.action == RecordAction::kItemChange) item_bytes_ += kHeaderBytes + TextBytes(record);
}

// Positions follow the clock, so a journal that is restored from a backup does not give out those of its lost records.
uint64_t Recorder::NextPosition() {
  const std::lock_guard lock(mutex_);
  return position_ = std::max<uint64_t>(position_ + 1, Now());
}

void Recorder::Submit(Change change) {
  const VitalWork queueing;  // A change that is queued must be answered exactly once.
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(change));
  }
  writer_.Post([this] {
    const VitalWork committing;
    Commit(TakeGroup());
    if (journal_ && item_bytes_ > std::max(kFewestBytesToCompact, journal_->size() / 2)) Trim(0);
  });
}

// The first changes with the same action. It is empty if an earlier group has taken them all.
std::vector<Change> Recorder::TakeGroup() {
  const std::lock_guard lock(mutex_);
  std::vector<Change> group;
  for (size_t bytes = 0; !waiting_.empty() && bytes < kGroupBytes; waiting_.pop_front()) {
    if (!group.empty() && ActionOf(waiting_.front()) != ActionOf(group.front())) break;
    bytes += BytesOf(waiting_.front());
    group.push_back(std::move(waiting_.front()));
  }
  return group;
}

void Recorder::Commit(std::vector<Change> group) {
  std::vector<JournalRecord> records;
  std::vector<int64_t> counts(group.size());
  bool is_stored = true;
  try {
    std::unordered_set<uint64_t> retry_keys;
    std::unordered_set<std::string> items;
    for (size_t i = 0; i < group.size(); ++i) {
      for (JournalRecord& record : group[i].records) {
        if (live_.Holds(record)) continue;
        if (!record.id.empty() && !retry_keys.insert(RetryKey(record)).second) continue;
        const bool is_mark = record.action == RecordAction::kBlock || record.action == RecordAction::kUnblock;
        if (is_mark && !items.insert(record.item).second) continue;
        record.position = NextPosition();
        records.push_back(std::move(record));
        ++counts[i];
      }
    }
    if (!records.empty()) {
      if (records.front().action == RecordAction::kErasure) {
        Erase(records);
      } else if (journal_) {
        journal_->Append(records);
      }
      if (journal_) journal_bytes_ = journal_->size();
      if (std::exchange(is_failing_, false)) log_("the journal can be written again");
    } else if (journal_ && !group.empty()) {
      journal_->RequireInPlace();  // The answer to a retry says that its event is stored.
    }
    for (JournalRecord& record : records) {
      Count(record);
      live_.Apply(std::move(record));
    }
  } catch (const std::exception& error) {
    is_stored = false;
    if (!std::exchange(is_failing_, true)) log_(fmt::format("refusing changes: {}", error.what()));
  }
  for (size_t i = 0; i < group.size(); ++i) group[i].done(is_stored ? std::optional(counts[i]) : std::nullopt);
}

// Takes the users' events out of the journal and of memory, and leaves tombstones in the records.
void Recorder::Erase(std::vector<JournalRecord>& erasures) {
  std::unordered_set<std::string> users;
  for (JournalRecord& erasure : erasures) {
    users.insert(std::exchange(erasure.user, io::Tombstone(erasure.user, live_.origin())));
  }
  if (journal_) {
    journal_->SetTornEndAside();
    for (const std::string& user : users) journal_->RemoveTornEndsWith(user);
    journal_->Rewrite(
        [&](const JournalRecord& record) {
          return record.action != RecordAction::kEvent || !users.contains(record.user);
        },
        erasures);
  }
  for (const std::string& user : users) live_.DropEventsOf(user);
}

}  // namespace walnut::serve
