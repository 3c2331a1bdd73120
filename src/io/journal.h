// A server's journal: every change that it has acknowledged, in order. docs/journal.md describes the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/function_ref.h"
#include "io/descriptor.h"

namespace walnut::io {

enum class RecordAction : uint8_t { kEvent = 1, kBlock, kUnblock, kErasure, kItemChange, kTrimMark };

struct JournalRecord {
  RecordAction action = RecordAction::kEvent;
  uint64_t position = 0;  // Increases from record to record, and does not change when others are removed.
  int64_t time = 0;       // In microseconds since 1970.
  std::optional<float> value;
  std::string user;  // An erasure has the user's Tombstone here.
  std::string item;
  std::string type;  // Such as "buy", or empty.
  std::string id;    // The client's name for the event, or empty.
  std::string session;

  // Any further texts, each after its name. Those of an item's change are its cells, named by their columns. A journal
  // that has a record with these gets version 2.
  std::vector<std::pair<std::string, std::string>> fields;

  bool operator==(const JournalRecord&) const = default;
};

// Returns the size of all the record's texts, with the names and the sizes of its fields.
int64_t TextBytes(const JournalRecord& record);

// Returns the hash that replaces an erased user's id in the journal with this origin.
std::string Tombstone(std::string_view user, uint64_t origin);

// Returns a key that is equal for an event and a retry of it. Requires the event to have an id.
uint64_t RetryKey(const JournalRecord& event);

// Returns the record which says that the journal has lost events or changes to items, up to `position`. It is the only
// kind that may stand after records with higher positions. It keeps RetryKeys of those events, oldest first.
JournalRecord TrimMark(uint64_t position, std::span<const uint64_t> retry_keys);
std::vector<uint64_t> RetryKeysOf(const JournalRecord& trim_mark);

bool IsJournal(const std::filesystem::path& file);

// Reads the records that a journal held when it was opened, even if its server writes meanwhile. Throws DataLoss for
// damage. An end that can be one unfinished write is not damage: it was never acknowledged, so it is left out.
class JournalReader {
 public:
  explicit JournalReader(std::filesystem::path file);

  // Returns the random number that distinguishes this journal from all others.
  uint64_t origin() const { return origin_; }

  uint32_t version() const { return version_; }

  // Visits the records in order, and returns the offset at which the last complete block ends.
  int64_t Read(FunctionRef<void(JournalRecord&)> visit) const;

  int64_t size() const { return size_; }

  // Returns fewer than `count` bytes if the file ends first.
  std::string BytesAt(int64_t offset, int64_t count) const;

 private:
  void RequireTornEnd(int64_t offset) const;

  std::filesystem::path path_;
  Descriptor file_;
  int64_t size_ = 0;
  uint64_t origin_ = 0;
  uint32_t version_ = 0;
};

// The only writer of a folder's journal. When a call returns, its change has reached the disk. A call that throws Io
// has changed nothing. Only one thread at a time may use a Journal.
class Journal {
 public:
  // A call's records must take fewer bytes than this. Each has fewer than 65,536 fields, and bytes in a text.
  static constexpr int64_t kMostBlockBytes = int64_t{64} << 20;

  // Creates the folder and the file if they are missing. Throws FailedPrecondition if another process has locked the
  // folder.
  explicit Journal(const std::filesystem::path& folder);

  const std::filesystem::path& path() const { return path_; }
  uint64_t origin() const { return origin_; }
  int64_t size() const { return end_; }  // In bytes, once Replay has run.

  // Visits the stored records, and returns how many bytes of an unfinished write follow them. Call it before any of the
  // methods below.
  int64_t Replay(FunctionRef<void(JournalRecord&)> visit);

  // Moves the bytes of that unfinished write to a file of their own in the folder, and returns its path, or an empty
  // one if there are none. Append and Rewrite do this first if it is still to do.
  std::filesystem::path SetTornEndAside();

  // Removes the files that were set aside and that contain `text`.
  void RemoveTornEndsWith(std::string_view text);

  // Throws Io if another program has removed, replaced or resized the file, since a restart would not find what is
  // written to it. Append and Rewrite check this too.
  void RequireInPlace() const;

  // Appends the records atomically: after a crash, the file has all of them or none.
  void Append(std::span<const JournalRecord> records);

  // Replaces the file by one with the records that `keep` accepts, and then `added`. `keep` may remove fields.
  void Rewrite(FunctionRef<bool(JournalRecord&)> keep, std::span<const JournalRecord> added);

 private:
  void CutToEnd();
  bool WriteVersion(uint32_t version);

  std::filesystem::path path_;
  Descriptor lock_;
  Descriptor file_;
  uint64_t origin_ = 0;
  uint32_t version_ = 0;  // The lowest that holds the records, so that earlier releases can read them.
  int64_t end_ = 0;       // Where the last complete block ends.
  int64_t size_ = 0;      // Where the file ends, which is later after a write that failed.
  std::string torn_end_;  // What Replay found between the two, until that is set aside.
};

}  // namespace walnut::io
