#include "cluster/wals/fit.h"

#include <fmt/core.h>

#include <utility>

#include "cluster/wals/factorization.h"
#include "core/stopwatch.h"
#include "models/kinds/ratings/ratings_kind.h"

namespace walnut::cluster {

WalsRecord FitWals(const World& world, models::ModelData& shard, const WalsOptions& options) {
  if (shard.settings().feedback == Feedback::kExplicit) models::SettleRatings(shard, world);
  Factorization factors(world, shard, options.block_rows);
  WalsRecord record;
  std::vector<als::EpochRecord>& epochs = record.epochs;
  const int all_epochs = shard.settings().epochs;
  if (options.resumed != nullptr) {
    epochs = options.resumed->Restore(shard, factors);
    options.say(fmt::format("resuming after epoch {} of {}", epochs.size(), all_epochs));
  }

  Stage stage("training", 2 * shard.pairs.size() * (all_epochs - std::ssize(epochs)));
  world.RollCall();
  for (Stopwatch unsaved; std::ssize(epochs) < all_epochs;) {
    const Stopwatch watch;
    const int64_t bytes_before = world.bytes_sent();
    const double loss = factors.RunEpoch(stage);
    epochs.push_back({.seconds = watch.seconds(), .loss = loss});
    record.epoch_bytes = world.bytes_sent() - bytes_before;

    const bool saves =
        world.Broadcast(!options.checkpoint.path.empty() && unsaved.seconds() >= options.checkpoint.every_seconds);
    if (saves) {
      SaveCheckpoint(world, shard, factors, epochs, options.checkpoint.path);
      unsaved = {};
    }
    options.say(fmt::format("epoch {} of {}: loss {:.7g} in {:.2f} s{}", epochs.size(), all_epochs, loss,
                            epochs.back().seconds, saves ? ", checkpoint saved" : ""));
  }

  const int64_t width = factors.items().cols();
  shard.user_factors = models::Factors(std::move(factors.users()));
  shard.item_factors = {SharedArray(world.Gather<float>(std::move(factors.items()).Release()).elements), width};
  return record;
}

}  // namespace walnut::cluster
