#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "serve/current_model.h"
#include "serve/measure/shared_ids.h"
#include "serve/model_identity.h"
#include "serve/options.h"
#include "serve/recorder.h"
#include "serve/retraining/version_store.h"
#include "serve/served_model.h"

namespace walnut::serve {

// Loads a private copy of the file, or throws.
LoadedModel LoadModelFile(const std::filesystem::path& file);

// Holds the current model. A background thread loads and checks a new one, and only then swaps it in.
class Reloader {
 public:
  struct Counts {
    int64_t reloads = 0;
    int64_t refusals = 0;
    SharedIds shared_ids;  // How many of the previous model's ids the current one has.
  };

  // Is called once a model has begun to answer, be it the first or a later one.
  using Switched = std::function<void(const ModelIdentity&)>;

  // Loads the model, or throws. All that is passed by reference or pointer must outlive this object.
  //
  // Once there are `versions`, it serves the current one. A given file that they do not know becomes that.
  Reloader(
      const ServeOptions& options, Recorder& recorder, Switched switched = [](const ModelIdentity&) {},
      VersionStore* versions = nullptr);
  ~Reloader();

  std::shared_ptr<const ServedModel> current() const { return current_.get(); }
  Counts counts() const;

  void Show(const std::vector<data::ItemChange>& changes, CurrentModel::Shown shown) {
    current_.Show(changes, std::move(shown));
  }

  // Asks the background thread to reload, and returns without waiting.
  void RequestReload();

  // These require the turn of the versions. The first stores the given file, and throws if that is no longer the model
  // that is served. The second commits `next` and serves its current version, which is `loaded`, or does neither.
  void KeepAsFirstVersion();
  void SwitchToVersion(const VersionIndex& next, const LoadedModel& loaded);

 private:
  // A file's device, inode, size and change time, which differ once it is written or replaced. All are zero if there is
  // no file.
  using Stamp = std::array<int64_t, 5>;

  Stamp StampOfFile() const;
  LoadedModel LoadGiven();
  LoadedModel LoadFirst();
  std::pair<VersionIndex, LoadedModel> ChooseVersion();
  LoadedModel Prepared(LoadedModel loaded);
  void Watch();
  void Reload();
  void SwitchTo(const LoadedModel& loaded);

  const ServeOptions& options_;
  Recorder& recorder_;
  const Switched switched_;
  VersionStore* const versions_;
  Stamp tried_ = {};  // The stamp of the file that was last loaded or refused.
  CurrentModel current_;

  // The fingerprint of the model that gave way to one with few of its ids. Going back to it ends the alarm.
  std::optional<uint64_t> displaced_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Counts counts_;
  bool is_requested_ = false;
  bool is_ending_ = false;

  std::thread thread_;
};

}  // namespace walnut::serve
