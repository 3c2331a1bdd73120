#include "cluster/kinds.h"

#include <fmt/core.h>

#include <array>

#include "cluster/sequence/train.h"
#include "cluster/wals/fit.h"
#include "jobs/files.h"
#include "models/kinds/list.h"
#include "models/kinds/popular/popular.h"
#include "models/kinds/ratings/ratings.h"
#include "models/kinds/wals/wals.h"

namespace walnut::cluster {
namespace {

FittedShard FitPlan(const ShardFit& fit, const models::AlternatingPlan& plan) {
  WalsRecord record =
      FitWals(fit.world, fit.shard, plan, {fit.options.block_rows, fit.checkpoint, fit.resumed, fit.options.say});
  return {std::move(record.fitted), fit.world.Sum(record.epoch_bytes)};
}

FittedShard FitWalsShard(const ShardFit& fit) {
  return FitPlan(fit, models::PlanWals(fit.shard, fit.shard.settings(), nullptr));
}

FittedShard FitRatingsShard(const ShardFit& fit) {
  return FitPlan(fit, models::PlanRatings(fit.shard, fit.shard.settings(), nullptr, fit.world));
}

FittedShard FitSequenceShard(const ShardFit& fit) {
  return {FitSequence(fit.world, fit.shard, {fit.checkpoint, fit.options.delay_compensation})};
}

FittedShard FitPopularShard(const ShardFit& fit) {
  const Settings& settings = fit.shard.settings();
  return {
      {.scorer = models::MakePopularScorer(fit.shard, settings.half_life_seconds, fit.world), .settings = settings}};
}

}  // namespace

const ClusterKind& ClusterKindOf(const models::KindDef& kind) {
  static const auto kKinds = std::to_array<ClusterKind>({
      {.kind = &models::WalsKind(),
       .checkpoint_format = kWalsCheckpoint.name,
       .fits_by_blocks = true,
       .fit = FitWalsShard},
      {.kind = &models::RatingsKind(),
       .checkpoint_format = kWalsCheckpoint.name,
       .fits_by_blocks = true,
       .fit = FitRatingsShard},
      {.kind = &models::SequenceKind(),
       .checkpoint_format = jobs::kCheckpointFormat,
       .compensates_delay = true,
       .fit = FitSequenceShard},
      {.kind = &models::PopularKind(), .fit = FitPopularShard},
  });
  for (const ClusterKind& known : kKinds) {
    if (known.kind == &kind) return known;
  }
  throw jobs::UsageError(fmt::format("walnut-cluster cannot fit --model {}; use walnut train", kind.name));
}

}  // namespace walnut::cluster
