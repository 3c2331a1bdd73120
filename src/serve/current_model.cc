#include "serve/current_model.h"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "models/history.h"
#include "models/item_changes.h"
#include "serve/memory_reserve.h"

namespace walnut::serve {

CurrentModel::CurrentModel(const LoadedModel& loaded, const LiveState& live, const ServeOptions& options)
    : live_(live), options_(options) {
  Replace(loaded);
}

std::shared_ptr<const ServedModel> CurrentModel::get() const {
  const std::lock_guard lock(current_mutex_);
  return current_;
}

// Returns the old model, for the caller to free outside the locks.
std::shared_ptr<const ServedModel> CurrentModel::Publish(std::shared_ptr<const ServedModel> served) {
  const std::lock_guard lock(current_mutex_);
  return std::exchange(current_, std::move(served));
}

void CurrentModel::Replace(const LoadedModel& loaded) {
  const std::lock_guard lock(build_mutex_);
  BuildOn({loaded.model, models::JournalPosition(loaded.model, live_.origin()), loaded.identity});
}

void CurrentModel::Show(const std::vector<data::ItemChange>& changes, Shown shown) {
  std::unique_lock lock(changes_mutex_);
  if (ShowAtOnce(changes)) {
    lock.unlock();
    return shown(get().get());
  }
  if (waiting_.empty()) builder_.Post([this] { Rebuild(); });
  waiting_.push_back(std::move(shown));
}

// Returns whether the changes need nothing more, in the current model and in any that is about to replace it. Those
// that do still show as far as they can, so that a later change to the same cell is not overtaken.
bool CurrentModel::ShowAtOnce(const std::vector<data::ItemChange>& changes) {
  try {
    if (building_) building_->missed.insert(building_->missed.end(), changes.begin(), changes.end());
    const std::shared_ptr<const ServedModel> served = get();
    const bool needs_rebuild = models::AnyNeedsRebuild(served->model(), changes) ||
                               (building_ && models::AnyNeedsRebuild(building_->start, changes));
    Publish(served->WithCellsOf(models::WithChangedCells(served->model(), changes)));
    return !needs_rebuild;
  } catch (const std::exception&) {
    return false;  // Memory has run out. The rebuild takes the changes from the live catalogue.
  }
}

void CurrentModel::Rebuild() {
  std::vector<Shown> waiting;
  std::shared_ptr<const ServedModel> served;
  try {
    const std::lock_guard build_lock(build_mutex_);
    {
      const std::lock_guard lock(changes_mutex_);
      waiting.swap(waiting_);
    }
    const RunScope scope({.threads = std::max(1, ThreadCount() / 2)});  // The other cores go on answering.
    BuildOn(*built_);
    served = get();
  } catch (const std::exception& error) {
    options_.log(fmt::format("the model cannot take in the changes to its items: {}", error.what()));
  }
  const VitalWork answering;
  for (const Shown& shown : waiting) shown(served.get());
}

// A change that the live catalogue lacks when it is read here reaches Show later, and so is among the missed ones.
void CurrentModel::BuildOn(const Built& start) {
  std::shared_ptr<const ServedModel> old;
  std::unique_lock lock(changes_mutex_);
  building_ = {.start = start.model};
  lock.unlock();
  try {
    const std::vector<data::ItemChange> changes = live_.catalogue().ChangesAfter(start.position);
    Built built = {models::RebuiltWithChanges(start.model, changes),
                   changes.empty() ? start.position : changes.back().position, start.identity};
    const ServedModel served(built.model, built.identity, live_, options_.exact);
    lock.lock();
    old = Publish(served.WithCellsOf(models::WithChangedCells(built.model, building_->missed)));
    building_.reset();
    lock.unlock();
    built_ = std::move(built);
  } catch (...) {
    if (!lock) lock.lock();
    building_.reset();
    throw;
  }
}

}  // namespace walnut::serve
