// The blend's scorer. A list is the best of a few hundred candidates, and any item can be scored.
#pragma once

#include <memory>
#include <span>
#include <utility>

#include "models/kinds/blend/choose_ranker.h"
#include "models/kinds/blend/evidence.h"
#include "models/scorer.h"

namespace walnut::models::blend {

class BlendScorer final : public Scorer {
 public:
  BlendScorer(Parts parts, ChosenRanker chosen)
      : parts_(std::move(parts)), ranker_(std::move(chosen.ranker)), contest_(chosen.contest) {}

  static std::shared_ptr<const Scorer> Load(const ModelData& model, const Settings& settings, const PartReader& part);
  void Save(PartWriter& part) const override;

  Encoding EncodeUser(const ModelData& model, int32_t user) const override;
  Encoding EncodeHistory(const ModelData& model, std::span<const PastEvent> history) const override;
  Encoding EncodeDescribed(const ModelData& model, std::span<const PastEvent> history,
                           const kernels::SparseRow& features) const override;
  void Score(const ModelData& model, const Encoding& user, std::span<const int32_t> items,
             std::span<float> scores) const override;
  std::vector<ItemList> TopItems(const ModelData& model, std::span<const ListQuery> queries,
                                 const ListLimits& limits) const override;
  std::string_view PrepareScan(int64_t expected_lists) const override;

  // Users go by their factors. Items go by the mean of their factors' cosine and of the one's vote for the other, as a
  // share of its strongest vote.
  std::vector<ItemList> Neighbours(const ModelData& model, Side side, std::span<const int32_t> rows,
                                   const ListLimits& limits) const override;
  ScoreParts Explain(const ModelData& model, std::span<const PastEvent> history, int32_t item) const override;

  ScoreParts ExplainDescribed(const ModelData& model, std::span<const PastEvent> history,
                              const kernels::SparseRow& features, int32_t item) const override;

  // The ranker stays as it is.
  std::shared_ptr<const Scorer> AfterUpdate(const ModelData& model, const StaleRows& stale) const override;
  std::shared_ptr<const Scorer> AfterForget(const ModelData& model, const KeptRows& kept) const override;

  const Factors* factors(Side side) const override { return parts_.wals->factors(side); }
  bool IsFinite() const override;
  std::optional<RankerChoice> ranker_choice() const override { return contest_.Describe(parts_.traits); }

 private:
  Encoding EncodingOf(Profile profile) const;
  ScoreParts ExplainCold(const ModelData& model, std::span<const PastEvent> history, const Evidence& evidence,
                         int32_t item) const;
  void Rank(const ModelData& model, const Evidence& evidence, std::span<const int32_t> items,
            std::span<float> scores) const;
  ItemList WithLinks(const ModelData& model, int32_t item, ItemList by_factors, const ListLimits& limits) const;
  std::shared_ptr<const Scorer> WithParts(const ModelData& model, std::shared_ptr<const Scorer> wals,
                                          neighbours::ItemNeighbours item_neighbours,
                                          std::shared_ptr<const Scorer> sequence) const;

  Parts parts_;
  Ranker ranker_;
  Contest contest_;
};

}  // namespace walnut::models::blend
