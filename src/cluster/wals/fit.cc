#include "cluster/wals/fit.h"

#include <fmt/core.h>

#include <utility>

#include "cluster/wals/factorization.h"
#include "core/stopwatch.h"
#include "models/kinds/alternating/pairs.h"

namespace walnut::cluster {

WalsRecord FitWals(const World& world, const models::ModelData& shard, const models::AlternatingPlan& plan,
                   const WalsOptions& options) {
  const Settings& settings = plan.settings;
  models::ModelData settled = shard;
  settled.info.settings = settings;  // A checkpoint records these, and compares them on resuming.
  const models::WeightedPairs by_user(shard.pairs, settings);
  Factorization factors(world, by_user.view(), shard.items.size(),
                        {.objective = plan.objective,
                         .solver = settings.solver,
                         .factors = settings.factors,
                         .block_rows = options.block_rows},
                        plan.start);

  std::vector<als::EpochRecord> resumed;
  if (options.resumed != nullptr) {
    resumed = options.resumed->Restore(settled, factors);
    options.say(fmt::format("resuming after epoch {} of {}", resumed.size(), settings.epochs));
  }

  world.RollCall();
  WalsRecord record;
  Stopwatch unsaved;
  int64_t bytes_before = world.bytes_sent();
  const auto after_epoch = [&](const std::vector<als::EpochRecord>& epochs) {
    record.epoch_bytes = world.bytes_sent() - bytes_before;
    const bool saves =
        world.Broadcast(!options.checkpoint.path.empty() && unsaved.seconds() >= options.checkpoint.every_seconds);
    if (saves) {
      SaveCheckpoint(world, settled, factors, epochs, options.checkpoint.path);
      unsaved = {};
    }
    options.say(fmt::format("epoch {} of {}: loss {:.7g} in {:.2f} s{}", epochs.size(), settings.epochs,
                            epochs.back().loss, epochs.back().seconds, saves ? ", checkpoint saved" : ""));
    bytes_before = world.bytes_sent();
  };
  record.fitted.epochs = als::RunEpochs(factors, settings.epochs, std::move(resumed), after_epoch);

  const int64_t width = factors.items().cols();
  SharedArray<float> all_items(world.Gather<float>(std::move(factors.items()).Release()).elements);
  record.fitted.scorer = plan.make_scorer({models::Factors(std::move(factors.users())), {std::move(all_items), width}});
  record.fitted.settings = settings;
  return record;
}

}  // namespace walnut::cluster
