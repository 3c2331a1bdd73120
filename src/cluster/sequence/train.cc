#include "cluster/sequence/train.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "cluster/sequence/checkpoint.h"
#include "cluster/sequence/exchange.h"
#include "cluster/sequence/whole_log.h"
#include "core/errors.h"
#include "core/progress.h"
#include "core/stopwatch.h"
#include "models/kinds/sequence/sequence.h"

namespace walnut::cluster {
namespace {

namespace sequence = models::sequence;
using sequence::Batches;
using sequence::Course;

// The ranks run freely, and meet only at the end of an epoch or for a checkpoint. What lies between is a round.
class Trainer {
 public:
  Trainer(const World& world, Course& course, double compensation, uint64_t fingerprint,
          const CheckpointOptions& options)
      : world_(world),
        course_(course),
        options_(options),
        replica_(course, world.size()),
        server_(replica_.Stripe(world.rank()), world.size(), compensation),
        exchange_(world, server_),
        checkpoint_{world, server_, replica_.striping(), options.path, fingerprint, course.schedule().most_epochs()} {}

  // As in one process, an item without events ends with an embedding of zeros.
  sequence::Training Run(std::span<const int32_t> unmet_items) {
    if (options_.resume) position_ = checkpoint_.Restore();
    since_saving_ = {};
    while (!course_.schedule().IsOver(position_.epochs)) RunEpoch();
    UpdateReplica();
    for (const int32_t item : unmet_items) std::ranges::fill(replica_.Row(item), 0.0F);
    return course_.Finish(position_);
  }

 private:
  // What this rank's steps have added up to in a round.
  struct Tally {
    int64_t events = 0;
    double loss = 0;  // Summed over them.
  };

  void RunEpoch() {
    Stopwatch uncounted;
    const Batches batches = course_.Deal(position_, world_.rank());
    // On resuming, every rank skips the share of its batches that the ranks of that time had done between them.
    const int64_t events = world_.Sum(batches.events());
    int64_t next = batches.size() * std::min(position_.batch, events) / events;
    for (bool is_over = false; !is_over;) {
      Tally tally;
      exchange_.RunRound([&] {
        while (next < batches.size() && (tally.events == 0 || !IsCheckpointDue())) Step(batches, next++, tally);
      });
      position_.steps = server_.steps();
      position_.batch += world_.Sum(tally.events);
      position_.current.loss += world_.Sum(tally.loss);
      is_over = world_.All(next == batches.size());
      if (is_over && course_.schedule().IsSearching(position_.epochs)) {
        UpdateReplica();
        position_.current.held_out = Score(world_, course_.held_out(), course_.Export(position_));
      }
      position_.current.seconds += world_.Max(std::exchange(uncounted, {}).seconds());
      if (is_over) {
        position_.current.loss /= static_cast<double>(std::exchange(position_.batch, 0));
        position_.epochs.push_back(std::exchange(position_.current, {}));
      }
      if (world_.Any(IsCheckpointDue())) {
        checkpoint_.Save(position_);
        since_saving_ = {};
      }
    }
  }

  void Step(const Batches& batches, int64_t index, Tally& tally) {
    const sequence::Batch batch = batches[index];
    const Parts places = replica_.PlacesFor(batch);
    const Parts weights = exchange_.Pull(places);
    Replica::Step step;
    exchange_.ServeDuring([&] { step = replica_.Differentiate(batch, places, weights); });
    course_.CheckLoss(step.loss, server_.steps() + 1);
    exchange_.Push(step.gradient, course_.RateAt(position_, batches, index));

    tally.events += batch.items.size();
    tally.loss += step.loss * static_cast<double>(batch.items.size());
    const int64_t reached = Course::TicksAt(position_, batches, index + 1);
    stage_.Advance(reached - std::exchange(ticks_, reached));
  }

  bool IsCheckpointDue() const { return !options_.path.empty() && since_saving_.seconds() >= options_.every_seconds; }

  void UpdateReplica() {
    const Received<float> stripes = world_.AllGather<float>(server_.weights().Flat<float>());
    for (int rank = 0; rank < world_.size(); ++rank) replica_.striping().Write(stripes.From(rank), rank, replica_);
  }

  const World& world_;
  Course& course_;
  CheckpointOptions options_;
  Replica replica_;
  ParameterServer server_;
  Exchange exchange_;
  ServerCheckpoint checkpoint_;

  // The same on every rank. Batches differ with the number of ranks, so `batch` counts the events that the epoch has
  // trained on, and the current loss is their sum.
  sequence::Position position_;

  Stopwatch since_saving_;
  Stage stage_{"training", course_.total_ticks()};
  int64_t ticks_ = 0;
};

std::vector<int32_t> ItemsWithoutEvents(const sequence::Census& census) {
  std::vector<int32_t> items;
  for (int32_t item = 0; item < std::ssize(census.counts); ++item) {
    if (census.counts[item] == 0) items.push_back(item);
  }
  return items;
}

// Only the first rank's host needs the file.
uint64_t StoredFingerprint(const World& world, const std::filesystem::path& checkpoint) {
  return world.Broadcast(world.is_first() ? sequence::FingerprintIn(checkpoint) : 0);
}

sequence::Training Train(const World& world, const models::ModelData& shard, const SequenceOptions& options) {
  const Buffer<int64_t> visits = shard.timelines.VisitOffsets();
  const sequence::Histories histories = HistoriesOf(shard.timelines, visits);
  const int64_t items = shard.items.size();
  sequence::HeldOut held_out(histories);
  const sequence::Census all = Summed(world, {histories, items, held_out});
  const sequence::LogShape shape = {all.targets, world.Sum(ShapeOf(histories, items).histories), items};

  const std::vector<uint64_t> hashes = HashHistories(shard, histories);
  const uint64_t log_hash = world.Sum(std::accumulate(hashes.begin(), hashes.end(), uint64_t{0}));
  const auto fingerprint_of = [&](const sequence::TrainSettings& settings) {
    return Fingerprint({}, items, shard.event_types.size(), settings) + log_hash;
  };
  const sequence::TrainSettings given = models::TrainSettingsOf(shard.settings());
  const sequence::TrainSettings chosen =
      options.checkpoint.resume
          ? ChosenToResume(given, shape, StoredFingerprint(world, options.checkpoint.path), fingerprint_of)
          : Chosen(given, shape);

  // The replica, its exported copy and a stripe of three tables; or for a checkpoint, those tables whole and their
  // file.
  const bool holds_checkpoint = world.is_first() && !options.checkpoint.path.empty();
  RequireMemoryFor(chosen, items, (holds_checkpoint ? 7 : 2) + 3.0 / world.size());

  if (chosen.stops_early == true) held_out = HoldOut(world, histories, hashes, all.targets, chosen.seed);
  Course course(histories, ArchitectureOf(shard, shard.settings()), chosen, held_out,
                Summed(world, {histories, items, held_out}));
  const double compensation = options.delay_compensation.value_or(DefaultCompensation(chosen.batch_size));
  return Trainer(world, course, compensation, fingerprint_of(chosen), options.checkpoint).Run(ItemsWithoutEvents(all));
}

}  // namespace

models::FittedScorer FitSequence(const World& world, const models::ModelData& shard, const SequenceOptions& options) {
  if (const double given = options.delay_compensation.value_or(0); !(given >= 0 && std::isfinite(given))) {
    throw InvalidArgument("expected a delay compensation of 0 or more, got {}", given);
  }
  Validate(models::TrainSettingsOf(shard.settings()));
  RequireMemoryForUsers(shard, shard.settings());
  return Adopt(shard, shard.settings(), Train(world, shard, options), {});
}

}  // namespace walnut::cluster
