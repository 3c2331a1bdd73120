// What a state folder records of its versions. docs/versions.md describes the file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace walnut::serve {

// One of the gate's objections or clues.
struct Finding {
  std::string check;
  std::string text;
  std::vector<std::string> ids;  // Of users or of items. Nothing else in the index names a user.

  bool operator==(const Finding&) const = default;
};

// How a version came about, or why a retraining made none. All times here are in microseconds since 1970.
struct Judgement {
  int64_t time = 0;
  std::string verdict;  // The gate's, or "given", "forced" or "failed".
  std::string reason;
  std::vector<Finding> findings;

  bool operator==(const Judgement&) const = default;
};

struct StoredVersion {
  int64_t number = 0;
  int64_t previous = 0;  // The version that this one replaced, or zero.
  uint64_t given = 0;    // The fingerprint of the given file that it is, or that it was retrained from.
  Judgement judgement;

  // These describe the model as it arrived, and stay when erased users leave its file.
  uint64_t fingerprint = 0;
  int64_t written = 0;
  int64_t users = 0;
  int64_t items = 0;
  int64_t events = 0;

  uint64_t position = 0;        // How far the model holds the journal.
  uint64_t erased_through = 0;  // The file has no user whom the journal erases up to this position.

  bool operator==(const StoredVersion&) const = default;
};

struct VersionIndex {
  static constexpr size_t kMostRefusals = 10;

  uint64_t origin = 0;                  // Of the journal that the positions refer to.
  uint64_t given = 0;                   // The fingerprint of the model that the operator gave last.
  int64_t current = 0;                  // Zero while there are no versions.
  int64_t interval_start = 0;           // When the wait for the next retraining began.
  std::vector<StoredVersion> versions;  // Both lists have the oldest first.
  std::vector<Judgement> refusals;

  bool operator==(const VersionIndex&) const = default;

  // Throws NotFound, with the numbers that there are.
  const StoredVersion& At(int64_t number) const;

  int64_t next_number() const { return versions.empty() ? 1 : versions.back().number + 1; }

  // Returns how far every version holds the journal. There must be one.
  uint64_t oldest_position() const;

  // Notes that the operator's file has this fingerprint, and returns whether a version stands for it. That is so if the
  // file is the one given last, or the current version itself. If it is an earlier file that has been put back, the
  // version that had grown from it becomes current again, since only that has the events trimmed since.
  bool Recognize(uint64_t file);

  // Makes the version the current one, and drops the oldest until `most` are left. The one that it replaces goes last.
  void Add(StoredVersion version, int64_t most);

  void AddRefusal(Judgement refusal);
};

std::string TextOf(const VersionIndex& index);

// Throws DataLoss, or FailedPrecondition for a later format. The messages call the text `name`.
VersionIndex ParseVersionIndex(std::string_view text, std::string_view name);

// Reads the gate's verdict from what `walnut retrain --json` prints. Throws DataLoss.
Judgement ParseJudgement(std::string_view summary);

}  // namespace walnut::serve
