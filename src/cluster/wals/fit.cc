#include "cluster/wals/fit.h"

#include <fmt/core.h>

#include <utility>

#include "cluster/wals/factorization.h"
#include "core/stopwatch.h"
#include "models/kinds/alternating.h"
#include "models/kinds/ratings/ratings_kind.h"

namespace walnut::cluster {

WalsRecord FitWals(const World& world, models::ModelData& shard, const WalsOptions& options) {
  const Settings& settings = shard.settings();
  const bool is_ratings = settings.feedback == Feedback::kExplicit;
  if (is_ratings) models::SettleRatings(shard, world);
  const als::AnyObjective objective =
      is_ratings ? als::AnyObjective(models::RatingObjectiveOf(shard)) : models::ObjectiveOf(settings);

  // The ranks start from the same factors as one process would.
  const auto start = [&](als::Side side, int32_t first_row, MatrixView<float> rows) {
    if (!is_ratings) {
      models::Start(shard, side, {.first_row = first_row}, rows);
    } else if (side == als::Side::kItems) {
      models::StartRatedItems(shard, nullptr, rows, first_row);
    }
  };
  const models::WeightedPairs by_user(shard);
  Factorization factors(world, by_user.view(), shard.items.size(),
                        {.objective = objective,
                         .solver = settings.solver,
                         .factors = settings.factors,
                         .block_rows = options.block_rows},
                        start);

  std::vector<als::EpochRecord> resumed;
  if (options.resumed != nullptr) {
    resumed = options.resumed->Restore(shard, factors);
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
      SaveCheckpoint(world, shard, factors, epochs, options.checkpoint.path);
      unsaved = {};
    }
    options.say(fmt::format("epoch {} of {}: loss {:.7g} in {:.2f} s{}", epochs.size(), settings.epochs,
                            epochs.back().loss, epochs.back().seconds, saves ? ", checkpoint saved" : ""));
    bytes_before = world.bytes_sent();
  };
  record.epochs = als::RunEpochs(factors, settings.epochs, std::move(resumed), after_epoch);

  const int64_t width = factors.items().cols();
  shard.user_factors = models::Factors(std::move(factors.users()));
  shard.item_factors = {SharedArray(world.Gather<float>(std::move(factors.items()).Release()).elements), width};
  return record;
}

}  // namespace walnut::cluster
