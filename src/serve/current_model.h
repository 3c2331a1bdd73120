// Keeps the model that answers in step with the live catalogue.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "data/event_log.h"
#include "serve/live_state.h"
#include "serve/options.h"
#include "serve/served_model.h"
#include "serve/workers.h"

namespace walnut::serve {

// Most changes to items are laid over the current model at once. Any other needs a rebuild, which runs on a thread of
// its own and serves all the changes that came before it began. Any thread may call any method.
class CurrentModel {
 public:
  // Is called with a model that shows the changes, or with null if none could be made. It must not throw.
  using Shown = std::function<void(const ServedModel*)>;

  // `live` and `options` must outlive this object.
  CurrentModel(const LoadedModel& loaded, const LiveState& live, const ServeOptions& options);

  std::shared_ptr<const ServedModel> get() const;

  // Switches to this model, with the live changes that it lacks. If this throws, the old model stays.
  void Replace(const LoadedModel& loaded);

  // Requires the live catalogue to have the changes already. Calls must come in the order of their positions.
  void Show(const std::vector<data::ItemChange>& changes, Shown shown);

 private:
  // A model whose own table has the live changes up to a position.
  struct Built {
    Model model;
    uint64_t position = 0;
    ModelIdentity identity;
  };

  // A build that is under way.
  struct Building {
    Model start;
    std::vector<data::ItemChange> missed;  // The changes since it began, which it must not undo.
  };

  bool ShowAtOnce(const std::vector<data::ItemChange>& changes);  // This requires `changes_mutex_`.
  void Rebuild();
  void BuildOn(const Built& start);  // This requires `build_mutex_`.
  std::shared_ptr<const ServedModel> Publish(std::shared_ptr<const ServedModel> served);

  const LiveState& live_;
  const ServeOptions& options_;

  // The locks are taken in the order in which they are declared. Only the first is held for long.
  std::mutex build_mutex_;
  std::optional<Built> built_;

  std::mutex changes_mutex_;
  std::optional<Building> building_;
  std::vector<Shown> waiting_;  // For the next rebuild.

  mutable std::mutex current_mutex_;
  std::shared_ptr<const ServedModel> current_;

  Workers builder_{1};
};

}  // namespace walnut::serve
