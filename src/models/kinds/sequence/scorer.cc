#include "models/kinds/sequence/scorer.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "core/copy.h"
#include "core/parallel.h"
#include "core/progress.h"
#include "kernels/dot.h"
#include "models/model_data.h"

namespace walnut::models {
namespace {

using sequence::Encoder;
using Events = std::span<const PastEvent>;

static_assert(data::kNoType == sequence::kNoType);

// A new item's embedding comes from the items within this many events of it.
constexpr int64_t kReach = 3;

// An explanation covers this many events. Its time grows with their square, and the RNN remembers little from before.
constexpr int64_t kExplainedEvents = 100;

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

// Returns the queries of all the model's users. Those of `stale` are computed, and the others come from `known`.
Factors EncodeUsers(const ModelData& model, const Encoder& encoder, std::span<const int32_t> stale,
                    const Factors& known) {
  Matrix<float> vectors(model.users.size(), encoder.width());
  CopyElements(known.elements(), std::span(vectors.view().data(), known.elements().size()));
  ParallelFor(std::ssize(stale), 64, [&](int64_t begin, int64_t end) {
    CheckCancelled();
    sequence::State state = encoder.Start();
    for (const int32_t user : stale.subspan(begin, end - begin)) {
      CopyElements(QueryAfter(encoder, HistoryOf(model, user), state), vectors.Row(user));
    }
  });
  return Factors(std::move(vectors));
}

// An item that the training never met gets the mean embedding of the trained items that come just before and after it,
// and its share of the events as its prior. Returns the users who have such an item.
std::vector<int32_t> PlaceItems(const ModelData& model, std::span<const int32_t> untrained, Factors& items) {
  if (untrained.empty()) return {};
  struct Tally {
    int64_t events = 0;
    int64_t neighbours = 0;
  };
  std::vector<bool> is_placed(model.items.size());
  std::vector<Tally> tallies(model.items.size());
  Matrix<float> rows = Extended(items.view(), model.items.size());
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
  items = Factors(std::move(rows));
  return users;
}

class SequenceFollower final : public Follower {
 public:
  explicit SequenceFollower(const Encoder& encoder) : encoder_(encoder), state_(encoder.Start()) {}

  void Add(const PastEvent& event) override { Step(encoder_, event, state_); }

  Encoding Encode() override {
    const std::span<const float> query = encoder_.Query(state_);
    return EncodingOfVector({query.begin(), query.end()});
  }

 private:
  const Encoder& encoder_;
  sequence::State state_;
};

}  // namespace

SequenceScorer::SequenceScorer(sequence::Weights weights, Precision precision, Factors users)
    : DotProductScorer({std::move(users), weights.items}), weights_(std::move(weights)), precision_(precision) {}

std::shared_ptr<const SequenceScorer> SequenceScorer::Make(const ModelData& model, sequence::Weights weights,
                                                           Precision precision, std::span<const int32_t> untrained) {
  PlaceItems(model, untrained, weights.items);
  std::vector<int32_t> everyone(model.users.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  Factors users = EncodeUsers(model, Encoder(weights, precision), everyone, {});
  return std::make_shared<SequenceScorer>(std::move(weights), precision, std::move(users));
}

const Encoder& SequenceScorer::encoder() const {
  return encoder_.Get([&] { return Encoder(weights_, precision_); });
}

std::shared_ptr<const Scorer> SequenceScorer::InOtherPrecision(const ModelData& model) const {
  return in_other_precision_.Get([&] {
    ModelData other = model;
    other.scorer = Make(model, weights_, precision_ == Precision::kInt8 ? Precision::kFloat : Precision::kInt8, {});
    RequireFinite(other);
    return other.scorer;
  });
}

std::shared_ptr<const Scorer> SequenceScorer::AfterUpdate(const ModelData& model, const StaleRows& stale) const {
  sequence::Weights weights = weights_;
  std::vector<int32_t> changed;
  std::ranges::set_union(stale.users, PlaceItems(model, stale.items, weights.items), std::back_inserter(changed));
  Factors users = EncodeUsers(model, Encoder(weights, precision_), changed, vectors().users);
  return std::make_shared<SequenceScorer>(std::move(weights), precision_, std::move(users));
}

std::shared_ptr<const Scorer> SequenceScorer::AfterForget(const ModelData&, const KeptRows& kept) const {
  FactorPair factors = vectors().Keeping(kept);
  sequence::Weights weights = weights_;
  weights.items = std::move(factors.items);
  return std::make_shared<SequenceScorer>(std::move(weights), precision_, std::move(factors.users));
}

void SequenceScorer::FoldIn(const ModelData&, Events history, std::span<float> vector) const {
  sequence::State state = encoder().Start();
  CopyElements(QueryAfter(encoder(), history, state), vector);
}

// The score is not a sum over events, but it telescopes. Going back from the latest event, each one's amount is what it
// adds to the score of the events after it. The base is the rest: the item's prior, and what still earlier events add.
ScoreParts SequenceScorer::Explain(const ModelData&, Events history, int32_t item) const {
  sequence::State state = encoder().Start();
  const auto score_after = [&](Events events) {
    return kernels::Dot(QueryAfter(encoder(), events, state), weights_.items.Row(item));
  };
  const Events visit = LatestVisit(history);
  const float prior = score_after({});
  float explained = prior;
  std::map<int32_t, float> amounts;
  for (int64_t count = 1; count <= std::min(std::ssize(visit), kExplainedEvents); ++count) {
    const float score = score_after(visit.last(count));
    amounts[visit.last(count).front().item] += score - std::exchange(explained, score);
  }
  ScoreParts parts = {.base = prior + (score_after(visit) - explained)};
  for (const auto& [row, amount] : amounts) {
    parts.items.push_back(row);
    parts.amounts.push_back(amount);
  }
  return parts;
}

std::unique_ptr<Follower> SequenceScorer::Follow() const { return std::make_unique<SequenceFollower>(encoder()); }

void SequenceScorer::Save(PartWriter& part) const {
  DotProductScorer::Save(part);
  for (const auto& [name, layer] : weights_.layers) part.Within(kLayerPrefix).AddMatrix(name, layer);
}

std::vector<std::pair<std::string, Factors>> SequenceScorer::ExtraArrays() const {
  return {weights_.layers.begin(), weights_.layers.end()};
}

// The last column is an item's prior, and a constant 1 for a user.
MatrixView<const float> SequenceScorer::Tastes(Side side) const {
  return vectors().of(side).view().Cols(0, weights_.architecture.factors);
}

void Step(const Encoder& encoder, const PastEvent& event, sequence::State& state) {
  if (event.starts_visit) encoder.Reset(state);
  if (event.value < 0) return;
  encoder.Advance(state, {event.item, event.type, event.is_timed ? event.time : sequence::kNoTime});
}

}  // namespace walnut::models
