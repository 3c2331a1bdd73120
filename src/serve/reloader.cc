#include "serve/reloader.h"

#include <sys/stat.h>

#include <chrono>
#include <utility>

#include "core/counted.h"
#include "core/errors.h"
#include "core/threads.h"
#include "models/history.h"
#include "models/model_file.h"
#include "serve/memory_budget.h"

namespace walnut::serve {
namespace {

// Returns microseconds since 1970, or the current time if the file is gone.
int64_t ModificationTime(const std::filesystem::path& path) {
  struct stat file = {};
  return stat(path.c_str(), &file) == 0 ? file.st_mtim.tv_sec * 1'000'000 + file.st_mtim.tv_nsec / 1000 : Now();
}

// A version keeps the identity that it arrived with, although erasures rewrite its file.
LoadedModel AsCurrentVersion(const VersionIndex& index, const Model& model) {
  const StoredVersion& version = index.At(index.current);
  return {model, {version.fingerprint, version.written}};
}

}  // namespace

LoadedModel LoadModelFile(const std::filesystem::path& file) {
  RequireRoomToLoad(file);
  const int64_t written = ModificationTime(file);
  auto [model, fingerprint] = models::LoadWithFingerprint(file);
  return {std::move(model), {fingerprint, written}};
}

Reloader::Reloader(const ServeOptions& options, Recorder& recorder, Switched switched, VersionStore* versions)
    : options_(options),
      recorder_(recorder),
      switched_(std::move(switched)),
      versions_(versions),
      current_(Prepared(LoadFirst()), recorder.live(), options) {
  switched_(current()->identity());
  thread_ = StartThread([this, threads = ThreadCount()] {
    const RunScope scope({.threads = threads});
    Watch();
  });
}

Reloader::~Reloader() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

Reloader::Counts Reloader::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

void Reloader::RequestReload() {
  const std::lock_guard lock(mutex_);
  is_requested_ = true;
  changed_.notify_one();
}

Reloader::Stamp Reloader::StampOfFile() const {
  struct stat file = {};
  if (stat(options_.model.c_str(), &file) != 0) return {};
  return {static_cast<int64_t>(file.st_dev), static_cast<int64_t>(file.st_ino), file.st_size, file.st_ctim.tv_sec,
          file.st_ctim.tv_nsec};
}

LoadedModel Reloader::LoadGiven() {
  tried_ = StampOfFile();
  return LoadModelFile(options_.model);
}

LoadedModel Reloader::LoadFirst() {
  if (versions_ == nullptr || (versions_->empty() && !options_.retraining.interval)) return LoadGiven();
  const auto [next, loaded] = ChooseVersion();
  versions_->Commit(next);
  versions_->Tidy();
  options_.log(fmt::format("starting with version {} from {}", next.current, options_.state.string()));
  return AsCurrentVersion(next, loaded.model);
}

// Returns the index to commit, and its current version's model.
std::pair<VersionIndex, LoadedModel> Reloader::ChooseVersion() {
  VersionIndex index = versions_->index();
  if (LoadedModel given = LoadGiven(); !index.Recognize(given.identity.fingerprint)) {
    VersionIndex next = versions_->WithGiven(given);
    return {std::move(next), std::move(given)};
  }
  LoadedModel stored = LoadModelFile(versions_->FileOf(index.current));
  return {std::move(index), std::move(stored)};
}

LoadedModel Reloader::Prepared(LoadedModel loaded) {
  if (options_.precision) loaded.model = loaded.model.WithPrecision(*options_.precision);
  const uint64_t position = models::JournalPosition(loaded.model, recorder_.live().origin());
  recorder_.SkipTo(position);
  if (position < recorder_.live().latest_trimmed()) {
    options_.log("warning: the journal has been trimmed of events that this model has not read from it");
  }
  return loaded;
}

void Reloader::KeepAsFirstVersion() {
  const LoadedModel given = LoadModelFile(options_.model);
  if (given.identity.fingerprint != current()->identity().fingerprint) {
    throw FailedPrecondition("{} has changed since it was loaded; reload it with SIGHUP first",
                             options_.model.string());
  }
  versions_->Commit(versions_->WithGiven(given));
  versions_->Tidy();
}

void Reloader::SwitchToVersion(const VersionIndex& next, const LoadedModel& loaded) {
  const VersionIndex earlier = versions_->index();
  try {
    versions_->Commit(next);
    SwitchTo(AsCurrentVersion(next, loaded.model));
  } catch (...) {
    versions_->Commit(earlier);
    versions_->Tidy();
    throw;
  }
  versions_->Tidy();
}

// A file that is still changing is left until it has stood still for one look.
void Reloader::Watch() {
  constexpr std::chrono::milliseconds kLookEvery(250);
  for (Stamp last = tried_;;) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kLookEvery, [this] { return is_requested_ || is_ending_; });
    if (is_ending_) return;
    bool reloads = std::exchange(is_requested_, false);
    lock.unlock();
    if (options_.watches) {
      const Stamp now = StampOfFile();
      reloads |= std::exchange(last, now) == now && now != tried_;
    }
    if (reloads) Reload();
  }
}

void Reloader::SwitchTo(const LoadedModel& loaded) {
  // Loading the same file again says nothing new, and must not end an alert.
  const uint64_t earlier = current()->identity().fingerprint;
  const bool is_same = loaded.identity.fingerprint == earlier;
  SharedIds shared = is_same ? counts().shared_ids : SharedIdsOf(current()->model(), loaded.model);
  if (loaded.identity.fingerprint == displaced_) shared = {};
  current_.Replace(Prepared(loaded));
  switched_(loaded.identity);
  displaced_ = shared.are_few() ? std::optional(displaced_.value_or(earlier)) : std::nullopt;
  if (!is_same && shared.are_few()) {
    options_.log(
        fmt::format("warning: the new model has only {} of the old one; is it the right model?", shared.Describe()));
  }
  const std::lock_guard lock(mutex_);
  ++counts_.reloads;
  counts_.shared_ids = shared;
}

void Reloader::Reload() {
  try {
    const std::unique_lock turn = versions_ != nullptr ? versions_->TakeTurn() : std::unique_lock<std::mutex>();
    std::string name = options_.model.string();
    if (versions_ == nullptr || versions_->empty()) {
      SwitchTo(LoadGiven());
    } else {
      const auto [next, loaded] = ChooseVersion();
      name = next.next_number() == versions_->index().next_number()
                 ? fmt::format("version {}, since {} is not new", next.current, name)
                 : fmt::format("{} as version {}", name, next.current);
      SwitchToVersion(next, loaded);
    }
    const std::shared_ptr<const ServedModel> served = current();
    const ModelInfo& info = served->model().info();
    options_.log(fmt::format("reloaded {}: {}, {}, fingerprint {}", name, Counted(info.users, "user"),
                             Counted(info.items, "item"), served->fingerprint()));
  } catch (const std::exception& error) {
    options_.log(fmt::format("keeping the old model: {}", error.what()));
    const std::lock_guard lock(mutex_);
    ++counts_.refusals;
  }
}

}  // namespace walnut::serve
