// Keeps a server current: it retrains on a schedule and on request, rolls back, and looks after the state folder.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>

#include "serve/measure/ticker.h"
#include "serve/options.h"
#include "serve/recorder.h"
#include "serve/reloader.h"
#include "serve/retraining/child_process.h"
#include "serve/retraining/version_store.h"

namespace walnut::serve {

// A thread of its own starts and watches the training process, takes erased users out of the versions, and trims the
// journal. Any thread may call any method.
class Retrainer {
 public:
  enum class Outcome : uint8_t { kAccepted, kRefused, kFailed, kSkipped };
  static constexpr auto kOutcomeNames = std::to_array<std::string_view>({"accepted", "refused", "failed", "skipped"});

  struct Status {
    bool is_running = false;           // From the request until the new version is served and the journal is trimmed.
    std::optional<int64_t> next_time;  // When the schedule starts the next one, in microseconds since 1970.
    std::array<int64_t, kOutcomeNames.size()> outcomes = {};
    double seconds = 0;  // How long the latest training took.
  };

  // All that is passed by reference must outlive this object. `held_position` returns how far the journal may be
  // trimmed.
  Retrainer(const ServeOptions& options, Recorder& recorder, VersionStore& versions, Reloader& models,
            std::function<uint64_t()> held_position);

  Status status() const;

  // Asks for a retraining, and does not wait for it. Throws FailedPrecondition if one is running, or if nothing is new
  // and it is not forced.
  void Request(bool is_forced);

  // Serves this version, or without a number the one that the current version replaced. Returns the version. It stops a
  // running training, and the schedule waits a whole interval from now.
  StoredVersion RollBack(std::optional<int64_t> number);

  // Removes the events that arrived from `first` to `last`, as far as the main model lacks them. It stops a running
  // training, which may have read them.
  Recorder::Discarded Discard(uint64_t first, uint64_t last);

 private:
  using Clock = std::chrono::steady_clock;

  struct Training {
    explicit Training(int64_t time) : start_time(time) {}

    const int64_t start_time;
    const Clock::time_point start = Clock::now();
    int64_t base = 0;  // The version that it started from.
    std::optional<ChildProcess> process;
  };

  bool HasNews() const;
  std::optional<bool> TakeRequest();
  void Tick();

  // These require the turn of `versions_`. An outcome means that the training is over.
  void Begin(bool is_forced);
  std::optional<Outcome> Watch();
  Outcome Conclude(const ChildProcess::Ending& ending);
  Outcome Fail(std::string_view reason);
  void Stop(std::string_view reason);
  void NoteRefusal(Judgement refusal);
  void End(Outcome outcome);
  void LookAfterFolder();

  const ServeOptions& options_;
  Recorder& recorder_;
  VersionStore& versions_;
  Reloader& models_;
  const std::function<uint64_t()> held_position_;

  // The turn guards these.
  std::optional<Training> training_;
  uint64_t trimmed_through_ = 0;
  Clock::time_point next_upkeep_;  // It lies ahead only after a failure.

  mutable std::mutex mutex_;
  Status status_;
  std::optional<bool> request_;  // Whether the retraining that has been asked for is forced.
  int64_t latest_attempt_ = 0;   // The index has this too, unless the attempt was skipped or the disk is full.

  Ticker ticker_;
};

}  // namespace walnut::serve
