#include "models/kinds/sequence/checkpoint.h"

#include <bit>
#include <cmath>

#include "core/errors.h"
#include "core/hash.h"
#include "walnut/training.h"

namespace walnut::models::sequence {
namespace {

constexpr const char* kFingerprintName = "training/fingerprint";

enum Column { kLoss, kSeconds, kIsScored, kHitRate, kNdcg, kColumns };

template <typename T>
uint64_t HashOf(std::span<const T> elements, uint64_t seed) {
  return Hash({reinterpret_cast<const char*>(elements.data()), elements.size_bytes()}, seed);
}

void WriteEpoch(const Epoch& epoch, std::span<double> row) {
  row[kLoss] = epoch.loss;
  row[kSeconds] = epoch.seconds;
  if (!epoch.held_out) return;
  row[kIsScored] = 1;
  row[kHitRate] = epoch.held_out->hit_rate;
  row[kNdcg] = epoch.held_out->ndcg;
}

Epoch ReadEpoch(std::span<const double> row) {
  Epoch epoch = {row[kLoss], row[kSeconds]};
  if (row[kIsScored] != 0) epoch.held_out = {row[kHitRate], row[kNdcg]};
  return epoch;
}

}  // namespace

// A separate graph reads the fingerprint, so that another training's file is reported as such, and not as having
// variables of the wrong shapes.
uint64_t FingerprintIn(const std::filesystem::path& file) {
  if (std::error_code error; !std::filesystem::exists(file, error)) {
    throw NotFound("there is no checkpoint {} to resume from; train without resuming", Quoted(file.string()));
  }
  Graph graph;
  const Value stored = graph.Variable(kFingerprintName, Tensor::Scalar<int64_t>(0));
  graph.Restore(file);
  return graph.Run({}, {stored})[0].Item<int64_t>();
}

uint64_t Fingerprint(const Histories& histories, int64_t items, int64_t event_types, const TrainSettings& settings) {
  const int64_t numbers[] = {items,
                             event_types,
                             settings.factors,
                             settings.epochs,
                             std::bit_cast<int64_t>(settings.learning_rate),
                             std::bit_cast<int64_t>(settings.dropout.value_or(-1)),
                             settings.history_length,
                             settings.batch_size,
                             static_cast<int64_t>(settings.softmax),
                             settings.negatives};
  // The general recipe adds nothing, so that the first release's checkpoints keep their fingerprints.
  const uint64_t recipe = settings.recipe == Recipe::kSmallDense ? 1 : 0;
  const uint64_t order = HashOf(histories.offsets, HashOf<int64_t>(numbers, settings.seed) + recipe);
  return HashOf(histories.times, HashOf(histories.types, HashOf(histories.items, order)));
}

Checkpointer::Checkpointer(Graph& graph, uint64_t fingerprint, int64_t most_epochs)
    : graph_(graph),
      fingerprint_(fingerprint),
      counters_(graph.Variable("training/counters", Tensor(DType::kInt64, {3}))),
      epochs_(graph.Variable("training/epochs", Tensor(DType::kFloat64, {most_epochs + 1, kColumns}))),
      new_counters_(graph.Input("", DType::kInt64)),
      new_epochs_(graph.Input("", DType::kFloat64)),
      assignments_{Assign(counters_, new_counters_), Assign(epochs_, new_epochs_)} {
  graph.Variable(kFingerprintName, Tensor::Scalar(static_cast<int64_t>(fingerprint)));
}

void Checkpointer::Save(const Position& position, const std::filesystem::path& file) {
  const int64_t done = std::ssize(position.epochs);
  Tensor epochs(DType::kFloat64, epochs_.shape());
  for (int64_t i = 0; i <= done; ++i) {
    WriteEpoch(i < done ? position.epochs[i] : position.current, epochs.Matrix<double>().Row(i));
  }
  const Tensor counters = Tensor::Vector({done, position.batch, position.steps});
  graph_.Run({{new_counters_, counters}, {new_epochs_, epochs}}, {}, assignments_);
  graph_.Save(file);
}

Position Checkpointer::Restore(const std::filesystem::path& file) {
  if (FingerprintIn(file) != fingerprint_) {
    throw FailedPrecondition(
        "the checkpoint {} comes from another log or other settings, perhaps another effort; give those, or train "
        "without resuming",
        Quoted(file.string()));
  }
  graph_.Restore(file);
  const std::vector<Tensor> stored = graph_.Run({}, {counters_, epochs_});
  const std::span counters = stored[0].Flat<int64_t>();
  const MatrixView epochs = stored[1].Matrix<double>();
  if (std::ranges::min(counters) < 0 || counters[0] >= epochs.rows()) {
    throw DataLoss("the checkpoint {} is damaged: its position is outside the training", Quoted(file.string()));
  }
  Position position = {.current = ReadEpoch(epochs.Row(counters[0])), .batch = counters[1], .steps = counters[2]};
  for (int64_t i = 0; i < counters[0]; ++i) position.epochs.push_back(ReadEpoch(epochs.Row(i)));
  return position;
}

}  // namespace walnut::models::sequence
