// The next-item model. An item's vector is its row of the network, and a user's the query after their latest visit.

#include "models/kinds/sequence/sequence_kind.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "core/copy.h"
#include "core/errors.h"
#include "core/parallel.h"
#include "core/progress.h"
#include "kernels/dot.h"
#include "models/popularity.h"

namespace walnut::models {
namespace {

using sequence::Encoder;
using Events = std::span<const PastEvent>;

static_assert(data::kNoType == sequence::kNoType);

// A new item's embedding comes from the items within this many events of it.
constexpr int64_t kReach = 3;

// An explanation takes time in the square of this, and the RNN remembers next to nothing from before.
constexpr int64_t kExplainedEvents = 100;

Encoder MakeEncoder(const ModelData& model) {
  return {{ArchitectureOf(model), model.item_factors, model.layers}, model.settings().sequence.precision};
}

Events LatestVisit(Events history) {
  size_t start = history.size();
  while (start > 0) {
    if (history[--start].starts_visit) break;
  }
  return history.subspan(start);
}

std::span<const float> QueryAfter(const Encoder& encoder, Events history, sequence::State& state) {
  encoder.Reset(state);
  for (const PastEvent& event : LatestVisit(history)) Step(encoder, event, state);
  return encoder.Query(state);
}

std::vector<int32_t> AllUsers(const ModelData& model) {
  std::vector<int32_t> users(model.users.size());
  std::iota(users.begin(), users.end(), 0);
  return users;
}

void EncodeUsers(std::span<const int32_t> users, ModelData& model) {
  const Encoder encoder = MakeEncoder(model);
  Matrix<float> vectors(model.users.size(), encoder.width());
  CopyElements(model.user_factors.elements(), std::span(vectors.view().data(), model.user_factors.elements().size()));
  ParallelFor(std::ssize(users), 64, [&](int64_t begin, int64_t end) {
    CheckCancelled();
    sequence::State state = encoder.Start();
    for (const int32_t user : users.subspan(begin, end - begin)) {
      CopyElements(QueryAfter(encoder, TimelineOf(model, user), state), vectors.Row(user));
    }
  });
  model.user_factors = Factors(std::move(vectors));
}

// An item that the training never met gets the mean embedding of the trained items that come just before and after it,
// and its share of the events as its prior. Returns the users who have such an item.
std::vector<int32_t> PlaceItems(std::span<const int32_t> untrained, ModelData& model) {
  if (untrained.empty()) return {};
  struct Tally {
    int64_t events = 0;
    int64_t neighbours = 0;
  };
  std::vector<bool> is_placed(model.items.size());
  std::vector<Tally> tallies(model.items.size());
  Matrix<float> rows = Extended(model.item_factors.view(), model.items.size());
  for (const int32_t item : untrained) {
    is_placed[item] = true;
    std::ranges::fill(rows.Row(item), 0.0F);
  }

  const Timelines& timelines = model.timelines;
  std::vector<int32_t> users;
  for (int32_t user = 0; user < model.users.size(); ++user) {
    const int64_t begin = timelines.offsets[user];
    const int64_t end = timelines.offsets[user + 1];
    for (int64_t event = begin; event < end; ++event) {
      const int32_t item = timelines.items[event];
      if (!is_placed[item]) continue;
      if (users.empty() || users.back() != user) users.push_back(user);
      ++tallies[item].events;
      for (int64_t near = std::max(begin, event - kReach); near < std::min(end, event + kReach + 1); ++near) {
        const int32_t other = timelines.items[near];
        if (is_placed[other] || other >= model.trained_items) continue;
        std::ranges::transform(rows.Row(item), rows.Row(other), rows.Row(item).begin(), std::plus());
        ++tallies[item].neighbours;
      }
    }
  }
  const auto all_events = static_cast<double>(std::ssize(timelines.items) + model.items.size());
  for (const int32_t item : untrained) {
    const auto [events, neighbours] = tallies[item];
    for (float& x : rows.Row(item)) x /= static_cast<float>(std::max<int64_t>(neighbours, 1));
    rows.Row(item).back() = static_cast<float>(std::log(static_cast<double>(events + 1) / all_events));
  }
  model.item_factors = Factors(std::move(rows));
  return users;
}

std::vector<int32_t> ItemsWithoutEvents(const ModelData& model) {
  const Buffer<float> users = Popularity(model.pairs);
  std::vector<int32_t> items;
  for (int32_t item = 0; item < model.items.size(); ++item) {
    if (users[item] == 0) items.push_back(item);
  }
  return items;
}

// The epochs stay as they were given: to stop by itself is not the same as to run that many on all events.
void KeepChoices(const sequence::TrainSettings& chosen, SequenceSettings& settings) {
  settings = {.learning_rate = chosen.learning_rate,
              .dropout = chosen.dropout,
              .history_length = chosen.history_length,
              .batch_size = chosen.batch_size,
              .softmax = chosen.softmax,
              .negatives = chosen.negatives,
              .precision = settings.precision};
}

class SequenceFollower final : public Follower {
 public:
  explicit SequenceFollower(const Encoder& encoder) : encoder_(encoder), state_(encoder.Start()) {}

  void Add(const PastEvent& event) override { Step(encoder_, event, state_); }
  void Vector(std::span<float> out) override { CopyElements(encoder_.Query(state_), out); }

 private:
  const Encoder& encoder_;
  sequence::State state_;
};

class Sequence final : public Kind {
 public:
  int64_t Width(const Settings& settings) const override { return int64_t{settings.factors} + 1; }

  MatrixView<const float> Tastes(MatrixView<const float> factors) const override {
    return factors.Cols(0, factors.cols() - 1);
  }

  std::vector<als::EpochRecord> Fit(ModelData& model, const FitContext& context) const override {
    if (context.warm_start != nullptr) throw InvalidArgument("the sequence model has no warm start");
    RequireMemoryForUsers(model);
    const Buffer<int64_t> visits = model.timelines.VisitOffsets();
    return Adopt(sequence::Train(HistoriesOf(model.timelines, visits), model.items.size(), model.event_types.size(),
                                 TrainSettingsOf(model.settings()), context.checkpoint),
                 ItemsWithoutEvents(model), model);
  }

  void Refresh(ModelData& model, const StaleRows& stale) const override {
    std::vector<int32_t> users;
    std::ranges::set_union(stale.users, PlaceItems(stale.items, model), std::back_inserter(users));
    if (!users.empty()) EncodeUsers(users, model);
  }

  void FoldIn(const ModelData& model, Events history, std::span<float> vector) const override {
    sequence::State state = EncoderOf(model).Start();
    CopyElements(QueryAfter(EncoderOf(model), history, state), vector);
  }

  std::unique_ptr<Follower> Follow(const ModelData& model) const override {
    return std::make_unique<SequenceFollower>(EncoderOf(model));
  }

  // The score is no sum over events, but it telescopes. Going back from the latest, an event's share is what it adds to
  // the score of those after it. The base is the rest: the item's prior, and what events too early to count add.
  Shares Explain(const ModelData& model, Events history, int32_t item) const override {
    const Encoder& encoder = EncoderOf(model);
    sequence::State state = encoder.Start();
    const auto score_after = [&](Events events) {
      return kernels::Dot(QueryAfter(encoder, events, state), model.item_factors.Row(item));
    };
    const Events visit = LatestVisit(history);
    const float prior = score_after({});
    float explained = prior;
    std::map<int32_t, float> amounts;
    for (int64_t count = 1; count <= std::min(std::ssize(visit), kExplainedEvents); ++count) {
      const float score = score_after(visit.last(count));
      amounts[visit.last(count).front().item] += score - std::exchange(explained, score);
    }
    Shares shares = {.base = prior + (score_after(visit) - explained)};
    for (const auto& [row, amount] : amounts) {
      shares.items.push_back(row);
      shares.amounts.push_back(amount);
    }
    return shares;
  }
};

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

sequence::Architecture ArchitectureOf(const ModelData& model) {
  return {.factors = model.settings().factors,
          .event_types = model.event_types.size(),
          .has_times = model.info.latest_time.has_value()};
}

sequence::Histories HistoriesOf(const Timelines& timelines, std::span<const int64_t> visits) {
  return {visits, timelines.items.span(), timelines.types.span(), timelines.times.span()};
}

void RequireMemoryForUsers(const ModelData& model) {
  RequireMemory(sizeof(float) * static_cast<double>(ArchitectureOf(model).width()) * model.users.size(),
                fmt::format("--factors {} for {} users", model.settings().factors, model.users.size()));
}

std::vector<als::EpochRecord> Adopt(sequence::Training training, std::span<const int32_t> untrained, ModelData& model) {
  KeepChoices(training.settings, model.info.settings.sequence);
  model.item_factors = std::move(training.weights.items);
  model.layers = std::move(training.weights.layers);
  PlaceItems(untrained, model);
  EncodeUsers(AllUsers(model), model);

  std::vector<als::EpochRecord> epochs;
  epochs.reserve(training.epochs.size());
  for (const sequence::Epoch& epoch : training.epochs) epochs.push_back({.seconds = epoch.seconds, .loss = epoch.loss});
  return epochs;
}

const Encoder& EncoderOf(const ModelData& model) {
  return *model.encoder.Get([&] { return std::make_shared<const Encoder>(MakeEncoder(model)); });
}

std::vector<PastEvent> TimelineOf(const ModelData& model, int32_t user) {
  const Timelines& timelines = model.timelines;
  std::vector<PastEvent> history;
  for (int64_t event = timelines.offsets[user]; event < timelines.offsets[user + 1]; ++event) {
    history.push_back({.item = timelines.items[event],
                       .time = timelines.times.empty() ? 0 : timelines.times[event],
                       .type = timelines.types.empty() ? data::kNoType : timelines.types[event],
                       .starts_visit = !history.empty() && timelines.StartsVisit(event)});
  }
  return history;
}

void Step(const Encoder& encoder, const PastEvent& event, sequence::State& state) {
  if (event.starts_visit) encoder.Reset(state);
  if (event.value < 0) return;
  encoder.Advance(state, {event.item, event.type, event.is_timed ? event.time : sequence::kNoTime});
}

const Kind& SequenceKind() {
  static const Sequence kind;
  return kind;
}

}  // namespace walnut::models

walnut::Model walnut::Model::WithPrecision(Precision precision) const {
  if (!data_->is_sequence()) {
    throw FailedPrecondition("--precision is that of the sequence model's RNN, and this model has none");
  }
  if (precision == info().settings.sequence.precision) return *this;
  return data_->in_other_precision.Get([&] {
    models::ModelData model = *data_;
    model.info.settings.sequence.precision = precision;
    models::EncodeUsers(models::AllUsers(model), model);
    RequireFinite(model);
    return MakeModel(std::move(model));
  });
}
