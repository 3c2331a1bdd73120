#include "models/kinds/dot_product_scorer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/copy.h"
#include "core/errors.h"
#include "core/memory.h"
#include "core/process_limits.h"
#include "kernels/dot.h"
#include "kernels/finite.h"
#include "models/model_data.h"

namespace walnut::models {
namespace {

// An int8 copy takes about as long to make as this many scans in float. Making it after that many therefore at most
// doubles a program's time, whenever the program stops asking.
constexpr int64_t kSingleListsToRepayInt8 = 16;

// A vector is all zeros where the fit had nothing to go on, as for a user whose items nobody else has.
Encoding EncodingOfFinite(std::vector<float> vector) {
  const bool is_informative = std::ranges::any_of(vector, [](float x) { return x != 0; });
  return {.state = std::move(vector), .is_informative = is_informative};
}

}  // namespace

FactorPair FactorPair::Keeping(const KeptRows& kept) const {
  return {Factors(GatherRows(users.view(), kept.users)), Factors(GatherRows(items.view(), kept.items))};
}

FactorPair LoadFactors(const ModelData& model, const PartReader& part, int64_t width) {
  // A small file can claim a width whose k x k systems, which a fold-in makes, would not fit.
  RequireMemory(4 * sizeof(float) * std::pow(width, 2), fmt::format("a model of {} factors", width));
  return {part.FiniteMatrix("user_factors", model.users.size(), width),
          part.FiniteMatrix("item_factors", model.items.size(), width)};
}

Encoding EncodingOfVector(std::vector<float> vector) {
  if (!kernels::AllFinite(vector)) throw InvalidArgument("the history's values are too large to fold in");
  return EncodingOfFinite(std::move(vector));
}

std::span<const float> VectorOf(const Encoding& encoding) {
  return std::any_cast<const std::vector<float>&>(encoding.state);
}

Encoding DotProductScorer::EncodeUser(const ModelData&, int32_t user) const {
  const std::span<const float> vector = factors_.users.Row(user);
  return EncodingOfFinite({vector.begin(), vector.end()});
}

Encoding DotProductScorer::EncodeHistory(const ModelData& model, std::span<const PastEvent> history) const {
  std::vector<float> vector(factors_.items.width());
  if (!history.empty()) FoldIn(model, history, vector);
  return EncodingOfVector(std::move(vector));
}

void DotProductScorer::Score(const ModelData&, const Encoding& user, std::span<const int32_t> items,
                             std::span<float> scores) const {
  for (size_t i = 0; i < items.size(); ++i) scores[i] = kernels::Dot(VectorOf(user), factors_.items.Row(items[i]));
}

void DotProductScorer::ScorePairs(const ModelData&, MatrixView<const int64_t> pairs, std::span<float> scores) const {
  kernels::MaskedProduct(factors_.users.view(), factors_.items.view(), pairs, scores);
}

std::vector<ItemList> DotProductScorer::TopItems(const ModelData& model, std::span<const ListQuery> queries,
                                                 const ListLimits& limits) const {
  Matrix<float> vectors(std::ssize(queries), factors_.items.width());
  std::vector<std::span<const int32_t>> hidden(queries.size());
  for (int64_t q = 0; q < vectors.rows(); ++q) {
    CopyElements(VectorOf(*queries[q].encoding), vectors.Row(q));
    hidden[q] = queries[q].hidden;
  }
  kernels::Catalogue catalogue = CatalogueOf(factors_.items.view(), model.items, limits);
  catalogue.int8_items = Int8ItemsFor(limits.expected_lists);
  return kernels::TopK(vectors.view(), catalogue, std::min<int64_t>(limits.n, model.items.size()), hidden);
}

std::string_view DotProductScorer::PrepareScan(int64_t expected_lists) const {
  return Int8ItemsFor(expected_lists) != nullptr ? "int8" : "float";
}

const kernels::Int8Items* DotProductScorer::Int8ItemsFor(int64_t expected_lists) const {
  if (expected_lists == kUnknownLists) return Int8ItemsForSingleList();
  const MatrixView<const float> items = factors_.items.view();
  if (expected_lists < ListsToRepayInt8() || !kernels::Int8Items::Suits(items)) return nullptr;
  return &int8_items_.Get([&] { return kernels::Int8Items(items); });
}

// Only one call makes the copy, and other threads scan in float meanwhile. Nobody has asked for the copy, so it is made
// only if there is ample room.
const kernels::Int8Items* DotProductScorer::Int8ItemsForSingleList() const {
  if (single_lists_.items == nullptr && single_lists_.count++ == kSingleListsToRepayInt8 &&
      kernels::Int8Items::Suits(factors_.items.view()) &&
      MemoryLeft() > static_cast<double>(factors_.items.elements().size_bytes())) {
    single_lists_.items = Int8ItemsFor(kEndlessLists);
  }
  return single_lists_.items;
}

Buffer<float> DotProductScorer::SimilarityScales(const ModelData&, Side side) const {
  return InverseNorms(Tastes(side));
}

std::vector<ItemList> DotProductScorer::Neighbours(const ModelData& model, Side side, std::span<const int32_t> rows,
                                                   const ListLimits& limits) const {
  const data::Ids& ids = model.ids(side);
  kernels::Catalogue catalogue = CatalogueOf(Tastes(side), ids, limits);
  catalogue.scales =
      (side == Side::kUsers ? user_scales_ : item_scales_).Get([&] { return SimilarityScales(model, side); });
  Matrix<float> queries = GatherRows(Tastes(side), rows);
  std::vector<std::span<const int32_t>> themselves;
  for (size_t i = 0; i < rows.size(); ++i) {
    for (float& x : queries.Row(i)) x *= catalogue.scales[rows[i]];
    themselves.push_back(rows.subspan(i, 1));
  }
  std::vector<ItemList> lists =
      kernels::TopK(queries.view(), catalogue, std::min<int64_t>(limits.n, ids.size()), themselves);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (catalogue.scales[rows[i]] == 0) lists[i].clear();
  }
  return lists;
}

void DotProductScorer::Save(PartWriter& part) const {
  part.AddMatrix("user_factors", factors_.users);
  part.AddMatrix("item_factors", factors_.items);
}

bool DotProductScorer::IsFinite() const {
  return kernels::AllFinite(factors_.users.elements()) && kernels::AllFinite(factors_.items.elements());
}

}  // namespace walnut::models
