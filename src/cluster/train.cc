#include "cluster/train.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <utility>

#include "cluster/files.h"
#include "cluster/kinds.h"
#include "cluster/shard.h"
#include "core/parallel.h"
#include "core/run_scope.h"
#include "core/stopwatch.h"
#include "data/strays.h"
#include "eval/fallback.h"
#include "eval/report/page.h"
#include "eval/search.h"
#include "eval/validation.h"
#include "eval/wording.h"
#include "jobs/files.h"
#include "jobs/kinds.h"
#include "jobs/train.h"
#include "jobs/training_job.h"
#include "jobs/warnings.h"
#include "models/fit.h"
#include "models/item_changes.h"
#include "models/popularity.h"

namespace walnut::cluster {
namespace {

RunOptions WithThreads(int threads) {
  RunOptions options = CurrentRunOptions() != nullptr ? *CurrentRunOptions() : RunOptions();
  options.threads = threads;
  return options;
}

int64_t PeakBytes() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * int64_t{1024};
}

// What the first rank decides for all.
struct Decisions {
  std::optional<Settings> choice;
  double fallback_window_seconds = 0;
};

class ClusterTraining {
 public:
  ClusterTraining(const World& world, const jobs::Options& options, const ClusterOptions& cluster)
      : world_(world),
        options_(options),
        cluster_(cluster),
        train_(options.train),
        model_(jobs::ModelOf(train_)),
        kind_(ClusterKindOf(jobs::KindFor(model_, train_))) {}

  jobs::Summary Run(std::span<const std::filesystem::path> paths) {
    const RunScope scope(WithThreads(options_.threads > 0 ? options_.threads : world_.ThreadShare()));
    Plan();
    Save(Fit(Prepare(paths)));
    facts_.cluster->threads = ThreadCount();
    const int64_t peak = PeakBytes();
    const Buffer<int64_t> peaks = world_.AllGather(std::span(&peak, 1)).elements;
    facts_.cluster->peak_bytes = {peaks.begin(), peaks.end()};
    facts_.seconds = watch_.seconds();
    return jobs::Summarize(facts_, std::move(warnings_));
  }

 private:
  // Checks all that can be checked before the log is read.
  void Plan() {
    if (cluster_.delay_compensation && !kind_.compensates_delay) {
      throw jobs::UsageError("--delay-compensation goes with --model sequence");
    }
    if (cluster_.block_rows > 0 && !kind_.fits_by_blocks) throw jobs::UsageError("--block-rows goes with --model wals");
    if (kind_.checkpoint_format.empty() && (checkpoint_.resume || !checkpoint_.path.empty())) {
      throw jobs::UsageError(fmt::format("--model {} has no epochs, and so no checkpoint", kind_.kind->name));
    }
    const bool inherits_features = options_.items && train_.settings_from && train_.settings_from->features.of_items;
    if (options_.users || !train_.item_features.value_or(FeatureChoice{.is_auto = inherits_features}).is_none()) {
      throw jobs::UsageError("the cluster cannot learn from --item-features or --users; walnut train can");
    }
    if (jobs::NamesBaskets(options_.read)) {
      throw jobs::UsageError("the cluster fits no model that uses --basket-column; walnut train does");
    }
    if (!kind_.kind->has_checkpoints) train_.checkpoint = {};  // A single process would refuse the flags.
    settings_ = jobs::GivenSettings(train_, options_.read);
    warnings_ = jobs::WarnOfIdleSettings(train_, {&model_, 1});
    jobs::RequireOneKind(options_);
    if (world_.is_first()) {
      jobs::RequireOutputs(options_);
      jobs::RequireItemFile(options_);
      if (!kind_.checkpoint_format.empty()) checkpoint_ = jobs::ChooseCheckpoint(options_, kind_.checkpoint_format);
      if (!checkpoint_.resume && std::filesystem::exists(checkpoint_.path)) {
        cluster_.say(
            fmt::format("starting afresh, which replaces {}; --resume goes on from it", checkpoint_.path.string()));
      }
    }
    checkpoint_.path = world_.AllGather({checkpoint_.path.string()}).front().front();
    if (!kind_.fits_by_blocks || !checkpoint_.resume) return;
    train_.settings_from = resumed_.emplace(world_, checkpoint_.path).settings();
    settings_ = jobs::GivenSettings(train_);
  }

  models::ModelData Prepare(std::span<const std::filesystem::path> paths) {
    const auto source = [&](const ReadOptions& read) { return ReadShard(world_, paths, read); };
    Log log = jobs::ReadBesideOutputs(source, jobs::ReadOptionsForTraining(options_), options_);
    if (world_.is_first()) ReadItems(log);
    report_.log = facts_.log = jobs::SummaryForTraining(log, options_, world_);
    log = data::WithoutStrays(std::move(log), settings_, warnings_, {}, world_);
    const auto [choice, fallback_window_seconds] = world_.Broadcast(Decide(log));
    if (choice && choice->half_life_seconds != settings_.half_life_seconds) {
      log = data::WithoutStrays(std::move(log), *choice, warnings_, {}, world_);
    }
    models::TrainingData data = models::Prepare(Log(std::move(log)), choice.value_or(settings_), world_);
    if (choice) settings_ = kind_.kind->tuner->Resolve(*choice, data.pairs, train_, world_);
    return models::Unfitted(std::move(data), settings_, fallback_window_seconds, world_);
  }

  void ReadItems(const Log& log) {
    items_ = jobs::ReadItemTable(options_, &log);
    const std::vector<data::ItemChange> changes = models::ItemChangesAfter(data::EventsOf(log), {});
    if (changes.empty()) return;
    items_ = models::TableWithChanges(std::move(items_).value_or(ItemTable()), {}, changes, warnings_);
  }

  // Tunes on the same sample of the users as one process would. The other ranks sleep, so the first takes their cores.
  Decisions Decide(const Log& log) {
    const models::LogSize whole = models::SizeOf(data::EventsOf(log), world_);
    const std::string reason =
        resumed_ ? "The settings are those of the checkpoint." : jobs::ReasonNotToTune(settings_, train_);
    // The fallback's window alone needs few events, and none of a log without times.
    const double share = reason.empty() || !options_.report.empty() ? eval::SampleShare(whole.pairs, train_.effort)
                         : log.summary().latest_time                ? eval::SampleShare(whole.pairs, Effort::kQuick)
                                                                    : 0;
    data::EventLog sample = GatherSample(world_, data::EventsOf(log), share, settings_.seed);
    if (!world_.is_first()) return {};
    const RunScope scope(WithThreads(options_.threads));

    const Stopwatch watch;
    models::SearchResult search = {.record = {.note = reason}};
    if (reason.empty()) search = eval::SearchSample(sample, whole, settings_, train_, world_.size());
    facts_.record = {.tuning = std::move(search.record), .tuning_seconds = watch.seconds()};

    const data::Interactions pairs = data::BuildInteractions(sample, search.choice.value_or(settings_));
    if (!options_.report.empty()) ScoreStandIn(data::MakeLog(std::move(sample), log.options()), share);
    return {.choice = search.choice, .fallback_window_seconds = eval::ChooseFallbackWindow(pairs)};
  }

  void ScoreStandIn(const Log& sample, double share) {
    jobs::Options options = options_;
    options.train.checkpoint = {};
    jobs::ScoreStandIn(sample, options, report_, warnings_);
    if (share == 1) return;
    std::string& remark = report_.evaluation ? report_.evaluation_note : warnings_.back();
    remark += fmt::format(" On many ranks the scores come from a sample of the users, here {} of them.",
                          eval::Percent(share));
  }

  // Returns a model of this rank's users.
  Model Fit(models::ModelData shard) {
    auto [fitted, epoch_bytes] = kind_.fit({world_, shard, cluster_, checkpoint_, resumed_ ? &*resumed_ : nullptr});
    facts_.cluster->epoch_bytes = epoch_bytes;
    return models::Finish(std::move(shard), std::move(fitted), &facts_.record.epoch_seconds);
  }

  void Save(Model model) {
    const int64_t users = world_.Sum(model.info().users);
    const int64_t pairs = world_.Sum(model.info().pairs);
    const bool has_sessions = world_.Any(model.info().has_sessions);
    if (items_) {
      model = model.UpdateItems(*items_).model;
      facts_.items = jobs::MatchItems(*items_, model, warnings_);
    }
    facts_.model = model.info();
    facts_.model.users = users;
    facts_.model.pairs = pairs;
    facts_.model.has_sessions = has_sessions;
    facts_.written = {.file = options_.output, .report = options_.report};
    jobs::WarnOfWeakModel(facts_, warnings_);

    const models::ModelData& own = models::DataOf(model);
    const eval::Census census = {facts_.model, models::Popularity(own.pairs, {}, world_)};
    SaveModel(world_, own, options_.output);
    if (!world_.is_first()) return;
    std::error_code never_written;
    std::filesystem::remove(checkpoint_.path, never_written);
    report_.tuning = facts_.record.tuning;
    jobs::SaveReport(model, std::move(report_), options_, &census);
  }

  const World& world_;
  const jobs::Options& options_;
  const ClusterOptions& cluster_;
  Stopwatch watch_;
  TrainOptions train_;
  ModelKind model_;
  const ClusterKind& kind_;
  Settings settings_;
  CheckpointOptions checkpoint_ = options_.train.checkpoint;
  std::optional<Checkpoint> resumed_;

  // Only the first rank uses these.
  std::optional<ItemTable> items_;
  jobs::TrainingFacts facts_ = {.cluster = jobs::ClusterFacts()};
  jobs::Warnings warnings_;
  ReportOptions report_;
};

}  // namespace

jobs::Summary TrainModel(const World& world, std::span<const std::filesystem::path> log, const jobs::Options& options,
                         const ClusterOptions& cluster) {
  return ClusterTraining(world, options, cluster).Run(log);
}

}  // namespace walnut::cluster
