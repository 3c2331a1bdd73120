#include "serve/retraining/retrainer.h"

#include <algorithm>
#include <exception>
#include <filesystem>
#include <utility>

#include "core/counted.h"
#include "core/errors.h"
#include "core/parallel.h"
#include "jobs/parse.h"

namespace walnut::serve {
namespace {

constexpr std::chrono::milliseconds kTickEvery(50);
constexpr std::chrono::seconds kPauseAfterFailedUpkeep(30);
constexpr int kRefusedStatus = 3;  // The exit status of `walnut retrain` when its gate refuses.

std::vector<std::string> TrainingCommand(const ServeOptions& options, const std::filesystem::path& model,
                                         const std::filesystem::path& journal, const std::filesystem::path& output,
                                         bool is_forced) {
  std::vector<std::string> words = options.retraining.own_command;
  if (words.empty()) throw FailedPrecondition("this program cannot run `walnut retrain`");
  words.insert(words.end(), {"retrain", model.string(), std::filesystem::absolute(journal).string(), "-o",
                             output.string(), "--json", "--threads", std::to_string(ThreadCount())});
  if (is_forced) words.emplace_back("--force");
  return words;
}

void LogLinesOf(std::string_view text, const Logger& log) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    log(fmt::format("retraining: {}", line));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
}

}  // namespace

// The training and all the work here get half of the threads. The other cores go on answering.
Retrainer::Retrainer(const ServeOptions& options, Recorder& recorder, VersionStore& versions, Reloader& models,
                     std::function<uint64_t()> held_position)
    : options_(options),
      recorder_(recorder),
      versions_(versions),
      models_(models),
      held_position_(std::move(held_position)),
      ticker_(kTickEvery, [this, threads = std::max(1, ThreadCount() / 2)] {
        try {
          const RunScope scope({.threads = threads});
          Tick();
        } catch (const std::bad_alloc&) {
          options_.log("retraining: out of memory");
        }
      }) {}

Retrainer::Status Retrainer::status() const {
  const int64_t stored_start = versions_.index().interval_start;
  const std::lock_guard lock(mutex_);
  Status status = status_;
  if (const std::optional<std::chrono::microseconds> interval = options_.retraining.interval) {
    // A start that lies ahead comes from a clock that was wrong, and must not put retraining off for good.
    const int64_t now = Now();
    const auto if_past = [now](int64_t time) { return time <= now ? time : 0; };
    status.next_time = std::max(now, std::max(if_past(stored_start), if_past(latest_attempt_)) + interval->count());
  }
  return status;
}

bool Retrainer::HasNews() const { return recorder_.stored_position() > models_.current()->position(); }

void Retrainer::Request(bool is_forced) {
  const std::lock_guard lock(mutex_);
  if (status_.is_running) throw FailedPrecondition("a retraining is running already; /v1/versions shows when it ends");
  if (!is_forced && !HasNews()) {
    ++status_.outcomes[static_cast<size_t>(Outcome::kSkipped)];
    throw FailedPrecondition("there is nothing new to learn from: the model holds the whole journal");
  }
  status_.is_running = true;
  request_ = is_forced;
}

// Returns whether to force the training, if one should begin now.
std::optional<bool> Retrainer::TakeRequest() {
  const std::optional<int64_t> next_time = status().next_time;
  const std::lock_guard lock(mutex_);
  if (!request_ && next_time && *next_time <= Now()) {
    latest_attempt_ = Now();
    if (HasNews()) {
      status_.is_running = true;
      return false;
    }
    ++status_.outcomes[static_cast<size_t>(Outcome::kSkipped)];
  }
  return std::exchange(request_, std::nullopt);
}

void Retrainer::Tick() {
  const std::unique_lock turn = versions_.TakeTurn();
  std::optional<Outcome> outcome;
  try {
    if (training_) {
      outcome = Watch();
    } else if (const std::optional<bool> is_forced = TakeRequest()) {
      Begin(*is_forced);
    }
  } catch (const std::exception& error) {
    if (training_) outcome = Fail(error.what());
  }
  LookAfterFolder();
  if (outcome) End(*outcome);
}

void Retrainer::Begin(bool is_forced) {
  Training& training = training_.emplace(Now());
  if (versions_.empty()) models_.KeepAsFirstVersion();
  training.base = versions_.index().current;
  std::filesystem::create_directory(versions_.TrainedFile().parent_path());
  training.process.emplace(TrainingCommand(options_, versions_.FileOf(training.base), recorder_.journal_path(),
                                           versions_.TrainedFile(), is_forced),
                           options_.retraining.niceness);
  options_.log(fmt::format("retraining version {}", training.base));
}

std::optional<Retrainer::Outcome> Retrainer::Watch() {
  if (versions_.index().current != training_->base) {
    Stop("another model was given");
    return std::nullopt;
  }
  if (const std::optional<ChildProcess::Ending> ending = training_->process.value().Poll()) return Conclude(*ending);
  const std::chrono::duration<double> limit = options_.retraining.time_limit;
  if (Clock::now() - training_->start < limit) return std::nullopt;
  return Fail(fmt::format("the training took over {}; raise --retrain-timeout, or lower --retrain-nice",
                          jobs::SpellDuration(limit.count())));
}

// The child's messages may name users, so they go to the log and not into the index.
Retrainer::Outcome Retrainer::Conclude(const ChildProcess::Ending& ending) {
  LogLinesOf(ending.errors, options_.log);
  if (ending.status != 0 && ending.status != kRefusedStatus) return Fail("the training " + ending.description);
  Judgement judgement = ParseJudgement(ending.output);
  judgement.time = Now();
  if (ending.status == kRefusedStatus) {
    options_.log(
        fmt::format("the gate refused the new model, so version {} stays. {}", training_->base, judgement.reason));
    NoteRefusal(std::move(judgement));
    return Outcome::kRefused;
  }
  if (judgement.verdict == "refused") judgement.verdict = "forced";
  const LoadedModel trained = LoadModelFile(versions_.TrainedFile());
  VersionIndex next = versions_.WithTrained(trained, std::move(judgement));
  next.interval_start = training_->start_time;
  models_.SwitchToVersion(next, trained);
  const StoredVersion& version = next.At(next.current);
  options_.log(fmt::format("serving version {} ({}): {}, {}. {}", version.number, version.judgement.verdict,
                           Counted(version.users, "user"), Counted(version.items, "item"), version.judgement.reason));
  return Outcome::kAccepted;
}

Retrainer::Outcome Retrainer::Fail(std::string_view reason) {
  training_->process.reset();
  versions_.ClearTraining();  // The disk may be full.
  options_.log(fmt::format("the retraining failed, so the model stays: {}", reason));
  NoteRefusal({.time = Now(), .verdict = "failed", .reason = std::string(reason)});
  return Outcome::kFailed;
}

void Retrainer::Stop(std::string_view reason) {
  if (!training_) return;
  options_.log(fmt::format("stopped the retraining, because {}", reason));
  End(Outcome::kSkipped);
}

void Retrainer::NoteRefusal(Judgement refusal) {
  try {
    VersionIndex next = versions_.index();
    next.interval_start = training_->start_time;
    next.AddRefusal(std::move(refusal));
    versions_.Commit(std::move(next));
  } catch (const std::exception& error) {
    options_.log(fmt::format("cannot record that: {}", error.what()));
  }
}

void Retrainer::End(Outcome outcome) {
  const int64_t start_time = training_->start_time;
  const std::chrono::duration<double> taken = Clock::now() - training_->start;
  training_.reset();
  versions_.ClearTraining();
  const std::lock_guard lock(mutex_);
  latest_attempt_ = start_time;
  status_.is_running = false;
  ++status_.outcomes[static_cast<size_t>(outcome)];
  if (outcome != Outcome::kSkipped) status_.seconds = taken.count();
}

// The trim comes first, since it makes room on the disk.
void Retrainer::LookAfterFolder() {
  if (versions_.empty() || Clock::now() < next_upkeep_) return;
  const auto attempt = [&](std::string_view consequence, const auto& work) {
    try {
      work();
    } catch (const std::exception& error) {
      options_.log(fmt::format("{} for now: {}", consequence, error.what()));
      next_upkeep_ = Clock::now() + kPauseAfterFailedUpkeep;
    }
  };
  attempt("the journal stays untrimmed", [&] {
    const uint64_t position = held_position_();
    if (position <= trimmed_through_) return;
    recorder_.TrimWhileServing(position);
    trimmed_through_ = position;
  });
  attempt("an erased user stays in a stored version", [&] {
    if (versions_.has_erasures_to_apply()) versions_.ApplyErasures();
  });
}

StoredVersion Retrainer::RollBack(std::optional<int64_t> number) {
  const std::unique_lock turn = versions_.TakeTurn();
  VersionIndex next = versions_.index();
  if (next.versions.empty()) throw FailedPrecondition("there are no versions yet; the first retraining makes them");
  const int64_t previous = next.At(next.current).previous;
  if (!number && std::ranges::count(next.versions, previous, &StoredVersion::number) == 0) {
    throw FailedPrecondition("no version from before version {} is kept; name one that /v1/versions lists",
                             next.current);
  }
  StoredVersion version = next.At(number.value_or(previous));
  if (version.number == next.current) return version;
  next.current = version.number;
  next.interval_start = Now();
  models_.SwitchToVersion(next, LoadModelFile(versions_.FileOf(version.number)));
  Stop("of a rollback");
  options_.log(fmt::format("rolled back to version {}", version.number));
  return version;
}

Recorder::Discarded Retrainer::Discard(uint64_t first, uint64_t last) {
  const std::unique_lock turn = versions_.TakeTurn();
  const Recorder::Discarded result = recorder_.Discard(first, last, models_.current()->position());
  if (result.events == 0) return result;
  Stop("events were discarded");
  options_.log(fmt::format("discarded {}", Counted(result.events, "event")));
  return result;
}

}  // namespace walnut::serve
