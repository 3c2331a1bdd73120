// The scorer of the next-item model. An item's vector is its row of the network, and a user's is the network's query
// after their latest visit.
#pragma once

#include <memory>
#include <span>

#include "core/lazy.h"
#include "models/kinds/dot_product_scorer.h"
#include "models/kinds/sequence/encoder.h"
#include "models/kinds/sequence/weights.h"

namespace walnut::models {

class SequenceScorer final : public DotProductScorer {
 public:
  static constexpr std::string_view kLayerPrefix = "network.";  // Starts the name of each layer in a model file.

  // `users` has the query of each user, as this network gives it in this precision.
  SequenceScorer(sequence::Weights weights, Precision precision, Factors users);

  // Returns a scorer for a network that has just been trained. The `untrained` items are placed as new items are.
  static std::shared_ptr<const SequenceScorer> Make(const ModelData& model, sequence::Weights weights,
                                                    Precision precision, std::span<const int32_t> untrained);

  const sequence::Weights& weights() const { return weights_; }

  // The encoder is made on first use, and lives as long as the scorer.
  const sequence::Encoder& encoder() const;

  // Returns the same network in float if this one is in int8, and the reverse. The first call encodes every user.
  std::shared_ptr<const Scorer> InOtherPrecision(const ModelData& model) const;

  std::shared_ptr<const Scorer> AfterUpdate(const ModelData& model, const StaleRows& stale) const override;
  std::shared_ptr<const Scorer> AfterForget(const ModelData& model, const KeptRows& kept) const override;
  ScoreParts Explain(const ModelData& model, std::span<const PastEvent> history, int32_t item) const override;
  std::unique_ptr<Follower> Follow() const override;
  void Save(PartWriter& part) const override;
  std::vector<std::pair<std::string, Factors>> ExtraArrays() const override;
  MatrixView<const float> Tastes(Side side) const override;

 private:
  void FoldIn(const ModelData& model, std::span<const PastEvent> history, std::span<float> vector) const override;

  // The large priors loosen the int8 screen's bounds, so a batch gains nothing. A server's single queries, which wait
  // on memory, still do.
  int64_t ListsToRepayInt8() const override { return kEndlessLists; }

  sequence::Weights weights_;
  Precision precision_;
  Lazy<sequence::Encoder> encoder_;
  Lazy<std::shared_ptr<const Scorer>> in_other_precision_;
};

// Advances the RNN by one event. A new visit first resets it, and a returned item is no step.
void Step(const sequence::Encoder& encoder, const PastEvent& event, sequence::State& state);

}  // namespace walnut::models
