// The scorer of every kind in which a score is the dot product of a user's vector and an item's.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/lazy.h"
#include "kernels/int8_items.h"
#include "models/scorer.h"

namespace walnut::models {

// The vectors of both sides, which have the same width.
struct FactorPair {
  Factors users;
  Factors items;

  const Factors& of(Side side) const { return side == Side::kUsers ? users : items; }

  // Returns a copy of the rows that are kept.
  FactorPair Keeping(const KeptRows& kept) const;
};

// Reads what DotProductScorer::Save wrote. Throws ResourceExhausted if a fold-in at this width would not fit in memory.
FactorPair LoadFactors(const ModelData& model, const PartReader& part, int64_t width);

// Returns the encoding that a DotProductScorer reads. Throws InvalidArgument if the vector has overflowed.
Encoding EncodingOfVector(std::vector<float> vector);

// Returns the vector in such an encoding.
std::span<const float> VectorOf(const Encoding& encoding);

// A subclass says how a history becomes a vector, and how the factors follow a change.
class DotProductScorer : public Scorer {
 public:
  explicit DotProductScorer(FactorPair factors) : factors_(std::move(factors)) {}

  Encoding EncodeUser(const ModelData& model, int32_t user) const final;
  Encoding EncodeHistory(const ModelData& model, std::span<const PastEvent> history) const final;
  void Score(const ModelData& model, const Encoding& user, std::span<const int32_t> items,
             std::span<float> scores) const final;
  void ScorePairs(const ModelData& model, MatrixView<const int64_t> pairs, std::span<float> scores) const final;
  std::vector<ItemList> TopItems(const ModelData& model, std::span<const ListQuery> queries,
                                 const ListLimits& limits) const final;
  std::string_view PrepareScan(int64_t expected_lists) const final;

  // Ranks by the cosine of the tastes. A row whose tastes are all zero has no neighbours.
  std::vector<ItemList> Neighbours(const ModelData& model, Side side, std::span<const int32_t> rows,
                                   const ListLimits& limits) const final;

  void Save(PartWriter& part) const override;
  const Factors* factors(Side side) const final { return &factors_.of(side); }
  bool IsFinite() const final;

  // Returns the columns of one side's factors by which rows are alike, without any biases or priors.
  virtual MatrixView<const float> Tastes(Side side) const { return factors_.of(side).view(); }

 protected:
  const FactorPair& vectors() const { return factors_; }

  // Sets `vector` to that of a user with this history, which is not empty.
  virtual void FoldIn(const ModelData& model, std::span<const PastEvent> history, std::span<float> vector) const = 0;

  // Returns the number by which each row's tastes are multiplied to make a dot product a similarity.
  virtual Buffer<float> SimilarityScales(const ModelData& model, Side side) const;

  // Returns how many lists it takes for an int8 copy of the items to save more time than it takes to make.
  virtual int64_t ListsToRepayInt8() const { return 4096; }

 private:
  // Tells when single lists have been asked for often enough to repay an int8 copy. Like a Lazy, its copy starts anew.
  struct SingleLists {
    SingleLists() = default;
    SingleLists(const SingleLists&) {}

    std::atomic<int64_t> count = 0;
    std::atomic<const kernels::Int8Items*> items = nullptr;
  };

  // Returns null if the items are better scanned in float.
  const kernels::Int8Items* Int8ItemsFor(int64_t expected_lists) const;
  const kernels::Int8Items* Int8ItemsForSingleList() const;

  FactorPair factors_;
  mutable SingleLists single_lists_;
  Lazy<kernels::Int8Items> int8_items_;
  Lazy<Buffer<float>> user_scales_;
  Lazy<Buffer<float>> item_scales_;
};

}  // namespace walnut::models
