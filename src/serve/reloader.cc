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

}  // namespace

Reloader::Reloader(const ServeOptions& options, Recorder& recorder, Switched switched)
    : options_(options),
      recorder_(recorder),
      switched_(std::move(switched)),
      current_(Load(), recorder.live(), options) {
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

LoadedModel Reloader::Load() {
  tried_ = StampOfFile();
  RequireRoomToLoad(options_);
  const int64_t written = ModificationTime(options_.model);
  auto [model, fingerprint] = models::LoadWithFingerprint(options_.model);
  if (options_.precision) model = model.WithPrecision(*options_.precision);
  recorder_.SkipTo(models::JournalPosition(model, recorder_.live().origin()));
  return {std::move(model), {fingerprint, written}};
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
  const bool is_same = loaded.identity.fingerprint == current()->identity().fingerprint;
  const SharedIds shared = is_same ? counts().shared_ids : SharedIdsOf(current()->model(), loaded.model);
  current_.Replace(loaded);
  switched_(loaded.identity);
  if (!is_same && shared.are_few()) {
    options_.log(fmt::format("warning: the new model has only {} of the old one; is {} the right file?",
                             shared.Describe(), options_.model.string()));
  }
  const std::lock_guard lock(mutex_);
  ++counts_.reloads;
  counts_.shared_ids = shared;
}

void Reloader::Reload() {
  try {
    SwitchTo(Load());
    const std::shared_ptr<const ServedModel> served = current();
    const ModelInfo& info = served->model().info();
    options_.log(fmt::format("reloaded {}: {}, {}, fingerprint {}", options_.model.string(),
                             Counted(info.users, "user"), Counted(info.items, "item"), served->fingerprint()));
  } catch (const std::exception& error) {
    options_.log(fmt::format("keeping the old model: {}", error.what()));
    const std::lock_guard lock(mutex_);
    ++counts_.refusals;
  }
}

}  // namespace walnut::serve
