// The next-item model as a kind: its definition, its fit and its loader.

#include "models/kinds/sequence/sequence.h"

#include <utility>

#include "core/counted.h"
#include "core/errors.h"
#include "core/memory.h"
#include "models/kinds/list.h"
#include "models/kinds/sequence/effort.h"
#include "models/kinds/sequence/scorer.h"
#include "models/kinds/sequence/settings.h"
#include "models/popularity.h"
#include "models/settings.h"

namespace walnut::models {
namespace {

std::vector<int32_t> ItemsWithoutEvents(const ModelData& model) {
  const Buffer<float> users = Popularity(model.pairs);
  std::vector<int32_t> items;
  for (int32_t item = 0; item < model.items.size(); ++item) {
    if (users[item] == 0) items.push_back(item);
  }
  return items;
}

FittedScorer FitSequence(const ModelData& model, const Settings& settings, const FitContext& context) {
  if (context.warm_start != nullptr) throw InvalidArgument("the sequence model has no warm start");
  RequireMemoryForUsers(model, settings);
  const Buffer<int64_t> visits = model.timelines.VisitOffsets();
  sequence::Training training =
      sequence::Train(HistoriesOf(model.timelines, visits), model.items.size(), model.event_types.size(),
                      TrainSettingsOf(settings), context.checkpoint);
  return Adopt(model, settings, std::move(training), ItemsWithoutEvents(model));
}

std::shared_ptr<const Scorer> LoadSequence(const ModelData& model, const Settings& settings, const PartReader& part) {
  sequence::Weights weights = {.architecture = ArchitectureOf(model, settings)};
  FactorPair factors = LoadFactors(model, part, weights.architecture.width());
  weights.items = std::move(factors.items);
  for (const auto& [name, rows, cols] : LayerShapes(weights.architecture)) {
    weights.layers[name] = part.Within(SequenceScorer::kLayerPrefix).FiniteMatrix(name, rows, cols);
  }
  return std::make_shared<SequenceScorer>(std::move(weights), settings.sequence.precision, std::move(factors.users));
}

}  // namespace

sequence::TrainSettings TrainSettingsOf(const Settings& settings) {
  const SequenceSettings& given = settings.sequence;
  sequence::TrainSettings train = {.factors = settings.factors,
                                   .epochs = settings.epochs,
                                   .dropout = given.dropout,
                                   .batch_size = given.batch_size,
                                   .softmax = given.softmax,
                                   .negatives = given.negatives,
                                   .seed = settings.seed};
  if (given.learning_rate != 0) train.learning_rate = given.learning_rate;
  if (given.history_length != 0) train.history_length = given.history_length;
  return train;
}

sequence::Architecture ArchitectureOf(const ModelData& model, const Settings& settings) {
  return {.factors = settings.factors,
          .event_types = model.event_types.size(),
          .has_times = model.info.latest_time.has_value()};
}

sequence::Histories HistoriesOf(const Timelines& timelines, std::span<const int64_t> visits) {
  return {visits, timelines.items.span(), timelines.types.span(), timelines.times.span()};
}

void RequireMemoryForUsers(const ModelData& model, const Settings& settings) {
  RequireMemory(sizeof(float) * static_cast<double>(ArchitectureOf(model, settings).width()) * model.users.size(),
                fmt::format("--factors {} for {} users", settings.factors, model.users.size()));
}

FittedScorer Adopt(const ModelData& model, const Settings& given, sequence::Training training,
                   std::span<const int32_t> untrained) {
  const Precision precision = given.sequence.precision;
  FittedScorer fitted = {.scorer = SequenceScorer::Make(model, std::move(training.weights), precision, untrained),
                         .settings = given};
  // The epochs stay as they were given, because stopping early is not the same as running that many on all events.
  const sequence::TrainSettings& chosen = training.settings;
  fitted.settings.sequence = {.learning_rate = chosen.learning_rate,
                              .dropout = chosen.dropout,
                              .history_length = chosen.history_length,
                              .batch_size = chosen.batch_size,
                              .softmax = chosen.softmax,
                              .negatives = chosen.negatives,
                              .precision = precision};
  for (const sequence::Epoch& epoch : training.epochs) {
    fitted.epochs.push_back({.seconds = epoch.seconds, .loss = epoch.loss});
  }
  return fitted;
}

const KindDef& SequenceKind() {
  using enum KindSetting::Role;
  constexpr sequence::TrainSettings kNetworkDefaults;
  static const KindDef kind = {
      .name = "sequence",
      .help = "what comes next in a visit",
      .defaults = {.model = ModelKind::kSequence,
                   .factors = kNetworkDefaults.factors,
                   .epochs = kNetworkDefaults.epochs},
      .settings = {{&kFactors, kMain},
                   {&kEpochs, kMinor},
                   {&kLearningRate, kReported},
                   {&kDropout, kReported},
                   {&kHistoryLength, kMinor},
                   {&kBatchSize, kMinor},
                   {&kSoftmax, kReported},
                   {&kNegatives, kMinor},
                   {&kPrecision, kReported}},
      .needs_timelines = true,
      .reads_sequences = true,
      .has_checkpoints = true,
      .shows_no_tune = false,
      .has_neighbours = true,
      .has_explanations = true,
      .explanation_base = "its popularity",
      .describe =
          [](const Settings& settings) { return "a sequence model with " + Counted(settings.factors, "factor"); },
      .validate = [](const Settings& settings) { sequence::Validate(TrainSettingsOf(settings)); },
      .tuner = &SequenceTuner(),
      .fit = FitSequence,
      .load = LoadSequence};
  return kind;
}

}  // namespace walnut::models

walnut::Model walnut::Model::WithPrecision(Precision precision) const {
  const auto* scorer = dynamic_cast<const models::SequenceScorer*>(data_->scorer.get());
  if (scorer == nullptr) {
    throw FailedPrecondition("--precision is that of the sequence model's RNN, and this model has none");
  }
  if (precision == info().settings.sequence.precision) return *this;
  models::ModelData model = *data_;
  model.info.settings.sequence.precision = precision;
  model.scorer = scorer->InOtherPrecision(*data_);
  // Python calls this for each question. MakeModel would link the ids again, and discard the index of the attributes.
  return Model(std::make_shared<const models::ModelData>(std::move(model)));
}
