#include "serve/measure/trial.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <exception>
#include <utility>

#include "core/hash.h"
#include "io/file_bytes.h"
#include "io/safetensors.h"

namespace walnut::serve {
namespace {

// The file has two tensors. "trial" holds the candidate's fingerprint, the number of its groups and the time of the
// start. "groups" holds each group's answers, clicks and conversions.
constexpr io::FileFormat kTrialFormat = {.name = "walnut trial", .version = 1};
constexpr int64_t kCountsPerGroup = 3;

}  // namespace

Trial::Trial(double share, std::filesystem::path file, Logger log)
    : candidate_groups_(std::llround(share * kGroups)), file_(std::move(file)), log_(std::move(log)), groups_(kGroups) {
  try {
    if (!file_.empty() && std::filesystem::exists(file_)) Restore();
  } catch (const Error& error) {
    log_(fmt::format("the trial starts again: {}", error.what()));
  }
}

uint16_t Trial::GroupOf(std::string_view user) {
  constexpr uint64_t kSeed = 0x747269616C;  // "trial". It keeps the groups apart from other uses of the hash.
  return Hash(user, kSeed) >> 48;
}

void Trial::Restore() {
  const io::SafetensorsReader reader(io::CopyOfFile(file_), kTrialFormat, file_.string());
  const SharedArray<int64_t> facts = reader.Array<int64_t>("trial");
  const SharedArray<int64_t> counts = reader.Array<int64_t>("groups");
  if (std::ssize(facts) != 3 || std::ssize(counts) != kGroups * kCountsPerGroup) {
    throw reader.Damaged("a tensor has the wrong size");
  }
  if (facts[1] != candidate_groups_) return log_("the trial starts again, because the candidate's share has changed");
  candidate_ = facts[0];
  since_ = facts[2];
  for (int64_t group = 0; group < kGroups; ++group) {
    const int64_t* count = counts.data() + group * kCountsPerGroup;
    const Tally tally = {count[0], count[1], count[2]};
    groups_[group].Add(tally);
    saved_total_ += tally;
  }
}

void Trial::SetCandidate(uint64_t candidate, uint64_t last_serial, int64_t now) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(candidate_, candidate) == candidate) return;
  former_serial_ = last_serial;
  for (SharedTally& group : groups_) group.Clear();
  saved_total_ = {};
  if (since_.exchange(now) != 0) log_("the trial starts again, because the candidate is another model");
}

Trial::Report Trial::report() const {
  Report report = {.since = since_};
  for (int64_t group = 0; group < kGroups; ++group) {
    const Tally tally = groups_[group].Read();
    Arm& arm = GetsCandidate(group) ? report.candidate : report.main;
    arm.total += tally;
    arm.clicks.Add(tally.clicks, tally.answers);
    arm.conversions.Add(tally.conversions, tally.answers);
  }
  return report;
}

void Trial::Save() {
  if (file_.empty()) return;
  const std::lock_guard lock(mutex_);
  try {
    std::vector<int64_t> counts;
    counts.reserve(kGroups * kCountsPerGroup);
    Tally total;
    for (const SharedTally& group : groups_) {
      const Tally tally = group.Read();
      counts.insert(counts.end(), {tally.answers, tally.clicks, tally.conversions});
      total += tally;
    }
    if (total == saved_total_) return;
    const std::array<int64_t, 3> facts = {static_cast<int64_t>(candidate_), candidate_groups_, since_};
    io::SafetensorsWriter writer(kTrialFormat);
    writer.Add<int64_t>("trial", facts);
    writer.Add<int64_t>("groups", counts, {kGroups, kCountsPerGroup});
    writer.Save(file_);
    saved_total_ = total;
    is_failing_ = false;
  } catch (const std::exception& error) {
    if (!std::exchange(is_failing_, true)) log_(fmt::format("the trial's counts are not saved: {}", error.what()));
  }
}

}  // namespace walnut::serve
