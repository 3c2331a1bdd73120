#include "models/sequence/train.h"

#include <chrono>
#include <cmath>
#include <numeric>

#include "core/errors.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "core/progress.h"
#include "models/sequence/batches.h"
#include "models/sequence/checkpoint.h"
#include "models/sequence/held_out.h"
#include "models/sequence/network.h"
#include "models/sequence/schedule.h"
#include "walnut/training.h"

namespace walnut::models::sequence {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kMostGradientNorm = 5;

// Past this, the probability that a loss stands for is below the least that a double holds.
constexpr double kMostLoss = 745;

double SecondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

std::vector<int64_t> CountEvents(const Histories& histories, int64_t items, const HeldOut& held_out) {
  std::vector<int64_t> counts(items);
  for (int64_t h = 0; h < histories.size(); ++h) {
    for (const int32_t item : histories.items.subspan(histories.offsets[h], histories.Length(h))) ++counts[item];
  }
  for (const int32_t item : held_out.targets()) --counts[item];
  return counts;
}

// With these in its scores, the network needs no steps to know a rare item as rare.
std::vector<float> Priors(std::span<const int64_t> counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), static_cast<double>(counts.size()));
  std::vector<float> priors(counts.size());
  for (size_t item = 0; item < counts.size(); ++item) {
    priors[item] = static_cast<float>(std::log(static_cast<double>(counts[item] + 1) / total));
  }
  return priors;
}

// An item that is seldom drawn stands for the many like it that are not.
std::vector<float> Corrected(std::vector<float> priors, const CandidateSampler& sampler) {
  for (int64_t item = 0; item < std::ssize(priors); ++item) {
    priors[item] -= static_cast<float>(std::log(sampler.Chance(item)));
  }
  return priors;
}

class Trainer {
 public:
  Trainer(const Histories& histories, int64_t items, const Architecture& architecture, const TrainSettings& settings,
          Checkpoints checkpoints)
      : histories_(histories),
        architecture_(architecture),
        settings_(settings),
        checkpoints_(std::move(checkpoints)),
        held_out_(settings.epochs == 0 ? HeldOut(histories, settings.seed) : HeldOut()),
        schedule_(settings, CountTargets(histories), held_out_.size() > 0),
        counts_(CountEvents(histories, items, held_out_)),
        priors_(Priors(counts_)),
        sampler_(counts_, settings.softmax == Softmax::kFull ? items : settings.negatives),
        network_(architecture, Corrected(priors_, sampler_), settings.dropout.value_or(0), settings.seed),
        rate_(network_.graph().Input("learning_rate", DType::kFloat32, {})),
        updates_(Adam(ClipByGlobalNorm(network_.gradients(), kMostGradientNorm), rate_)),
        checkpointer_(network_.graph(), Fingerprint(histories, items, architecture.event_types, settings),
                      schedule_.most_epochs()) {}

  Training Run() {
    if (checkpoints_.resume) position_ = checkpointer_.Restore(checkpoints_.path);
    try {
      RunEpochs();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled && position_.steps > 0) {
        const RunScope past_cancelling({.threads = ThreadCount()});
        Save();
      }
      throw;
    }
    RequireConverged();
    Training training = {Export(), settings_, position_.epochs, held_out_.size()};
    // Untrained, the embeddings are noise. A gain of zero leaves the priors to rank the items.
    if (position_.steps == 0)
      training.weights.layers["output_norm/gain"] = Factors(Matrix<float>(1, settings_.factors, 0));
    training.settings.epochs = static_cast<int>(position_.epochs.size());
    return training;
  }

 private:
  // Wherever the user may cancel, `position_` agrees with the graph's variables.
  void RunEpochs() {
    constexpr int64_t kTicks = 1000;  // To an epoch.
    Stage stage("training", held_out_.size() > 0 ? 0 : kTicks * schedule_.most_epochs());
    int64_t ticks = 0;
    while (!schedule_.IsOver(position_.epochs)) {
      const bool is_searching = schedule_.IsSearching(position_.epochs);
      mark_ = Clock::now();
      const Batches batches = Deal(is_searching);
      while (position_.batch < batches.size()) {
        Step(batches);
        if (SecondsSince(saved_) >= checkpoints_.every_seconds) Save();
        const int64_t reached = kTicks * std::ssize(position_.epochs) + kTicks * position_.batch / batches.size();
        stage.Advance(reached - std::exchange(ticks, reached));
      }
      if (is_searching) position_.current.held_out = held_out_.Score(Export());
      position_.current.seconds += SecondsSince(mark_);
      position_.epochs.push_back(std::exchange(position_.current, {}));
      position_.batch = 0;
    }
  }

  Batches Deal(bool is_searching) const {
    const std::span withheld = is_searching ? held_out_.withheld() : std::span<const int32_t>();
    return {histories_,
            architecture_,
            sampler_,
            CutWindows(histories_, withheld, settings_.history_length),
            settings_.batch_size,
            Random(settings_.seed, position_.epochs.size()).Next()};
  }

  void Step(const Batches& batches) {
    const Batch batch = batches[position_.batch];
    const double fraction = static_cast<double>(position_.batch) / static_cast<double>(batches.size());
    const double rate = settings_.learning_rate * schedule_.RateAt(position_.epochs, fraction);
    std::vector<Feed> feeds = network_.Feeds(batch);
    feeds.push_back({rate_, Tensor::Scalar(static_cast<float>(rate))});
    const double loss = network_.graph().Run(feeds, {network_.loss()}, updates_)[0].Item<float>();
    ++position_.steps;
    if (!(loss < kMostLoss)) throw Overflow("loss");
    ++position_.batch;
    position_.current.loss += loss * static_cast<double>(batch.items.size()) / static_cast<double>(batches.events());
    position_.current.seconds += SecondsSince(std::exchange(mark_, Clock::now()));
  }

  Weights Export() const {
    Weights weights = network_.Export(priors_);
    const auto is_finite = [](const auto& layer) { return AllFinite(layer.second.elements()); };
    if (!AllFinite(weights.items.elements()) || !std::ranges::all_of(weights.layers, is_finite)) {
      throw Overflow("weights");
    }
    return weights;
  }

  // Guessing has a loss of log(items). Far above that, the lists would be confidently wrong.
  void RequireConverged() const {
    const double most = 10 + 2 * std::log(static_cast<double>(priors_.size()));
    if (position_.epochs.empty() || position_.epochs.back().loss <= most) return;
    throw InvalidArgument("the training diverged, to a loss of {:.1f} at step {}; use a learning rate below {}",
                          position_.epochs.back().loss, position_.steps, settings_.learning_rate);
  }

  Error Overflow(std::string_view what) const {
    return InvalidArgument("the {} overflowed at step {} of the training; use a learning rate below {}", what,
                           position_.steps, settings_.learning_rate);
  }

  void Save() {
    if (!checkpoints_.path.empty()) checkpointer_.Save(position_, checkpoints_.path);
    saved_ = Clock::now();
  }

  Histories histories_;
  Architecture architecture_;
  TrainSettings settings_;
  Checkpoints checkpoints_;
  HeldOut held_out_;
  Schedule schedule_;
  std::vector<int64_t> counts_;
  std::vector<float> priors_;
  CandidateSampler sampler_;
  Network network_;
  Value rate_;
  std::vector<Node> updates_;
  Checkpointer checkpointer_;
  Position position_;
  Clock::time_point mark_;  // Time up to here is in `position_`.
  Clock::time_point saved_ = Clock::now();
};

}  // namespace

Training Train(const Histories& histories, int64_t items, int64_t event_types, const TrainSettings& settings,
               const Checkpoints& checkpoints) {
  Validate(settings);
  const TrainSettings chosen = Chosen(settings, CountTargets(histories), items);
  const Architecture architecture = {chosen.factors, event_types, !histories.times.empty()};
  // The embeddings, Adam's two means and the exported copy; and for each candidate, the softmax's working memory.
  const int64_t candidates = chosen.softmax == Softmax::kFull ? items : std::min<int64_t>(chosen.negatives, items);
  RequireMemory(static_cast<double>(4 * items + 8 * candidates) * sizeof(float) * chosen.factors,
                fmt::format("training {} factors for {} items", chosen.factors, items));
  return Trainer(histories, items, architecture, chosen, checkpoints).Run();
}

}  // namespace walnut::models::sequence
