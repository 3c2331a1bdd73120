#include "serve/reloader.h"

#include <sys/stat.h>

#include <chrono>
#include <utility>

#include "core/counted.h"
#include "core/errors.h"
#include "core/threads.h"
#include "models/history.h"
#include "serve/memory_budget.h"

namespace walnut::serve {

Reloader::Reloader(const ServeOptions& options, Recorder& recorder)
    : options_(options),
      recorder_(recorder),
      current_(Load(), recorder.live(), options),
      thread_(StartThread([this, threads = ThreadCount()] {
        const RunScope scope({.threads = threads});
        Watch();
      })) {}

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

Model Reloader::Load() {
  tried_ = StampOfFile();
  RequireRoomToLoad(options_);
  Model model = Model::Load(options_.model, LoadMode::kCopied);
  if (options_.precision) model = model.WithPrecision(*options_.precision);
  recorder_.SkipTo(models::JournalPosition(model, recorder_.live().origin()));
  return model;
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

void Reloader::Reload() {
  try {
    current_.Replace(Load());
    const std::shared_ptr<const ServedModel> served = current();
    const ModelInfo& info = served->model().info();
    const std::string facts = Counted(info.users, "user") + ", " + Counted(info.items, "item");
    {
      const std::lock_guard lock(mutex_);
      ++counts_.reloads;
    }
    options_.log(fmt::format("reloaded {}: {}", options_.model.string(), facts));
  } catch (const std::exception& error) {
    options_.log(fmt::format("keeping the old model: {}", error.what()));
    const std::lock_guard lock(mutex_);
    ++counts_.refusals;
  }
}

}  // namespace walnut::serve
