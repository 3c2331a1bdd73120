// Keeps the versions of a server's model in its state folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>

#include "serve/live_state.h"
#include "serve/model_identity.h"
#include "serve/options.h"
#include "serve/retraining/version_index.h"

namespace walnut::serve {

// The index says which versions exist. A model's file is written before the index lists it, and removed after the index
// has dropped it, so a crash at any moment leaves every listed version whole.
//
// Any thread may call the const methods. All the others require the turn.
class VersionStore {
 public:
  // Reads the index, if there is one, and clears away what a crash has left. The state folder must be locked already.
  // Both arguments must outlive this object.
  VersionStore(const ServeOptions& options, const LiveState& live);

  // Whoever changes the versions, or the model that is served, holds this from the decision until the end.
  [[nodiscard]] std::unique_lock<std::mutex> TakeTurn() { return std::unique_lock(turn_); }

  VersionIndex index() const;
  bool empty() const { return index().versions.empty(); }
  std::filesystem::path FileOf(int64_t version) const;

  // Whether a version may still have a user who has been erased.
  bool has_erasures_to_apply() const;

  // A training writes here. The folder is emptied by ClearTraining, and when the server starts.
  std::filesystem::path TrainedFile() const;
  void ClearTraining();

  // Each stores a model's file, without the erased users, and returns an index in which it is the current version.
  // Nothing changes until that index is committed. The second takes over TrainedFile, from which `trained` must come.
  VersionIndex WithGiven(const LoadedModel& given);
  VersionIndex WithTrained(const LoadedModel& trained, Judgement judgement);

  // Replaces the index on disk and in memory, or throws and changes neither.
  void Commit(VersionIndex index);

  // Points current.walnut at the current version, and removes the files of versions that the index does not list. It
  // logs a failure, and does not throw.
  void Tidy();

  // Rewrites each version that has an erased user, and takes those users out of the index. If a version fails, the
  // others are still done before this throws.
  void ApplyErasures();

 private:
  VersionIndex With(const LoadedModel& loaded, Judgement judgement, const std::filesystem::path& finished_file);
  std::vector<std::string> ErasedUsersOf(const Model& model) const;
  void DropErasedIds(Judgement& judgement) const;

  const ServeOptions& options_;
  const LiveState& live_;
  const std::filesystem::path folder_;

  std::mutex turn_;
  mutable std::mutex index_mutex_;  // It is never held for long.
  VersionIndex index_;
};

}  // namespace walnut::serve
