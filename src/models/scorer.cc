#include "models/scorer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/errors.h"
#include "core/parallel.h"
#include "core/progress.h"
#include "models/model_data.h"

namespace walnut::models {

Encoding Scorer::EncodeUser(const ModelData& model, int32_t user) const {
  return EncodeHistory(model, HistoryOf(model, user));
}

std::vector<ItemList> Scorer::TopItems(const ModelData& model, std::span<const ListQuery> queries,
                                       const ListLimits& limits) const {
  std::vector<int32_t> items(model.items.size());
  std::iota(items.begin(), items.end(), 0);
  std::vector<ItemList> lists(queries.size());
  ParallelFor(std::ssize(queries), 1, [&](int64_t q, int64_t) {
    std::vector<float> scores(items.size());
    Score(model, *queries[q].encoding, items, scores);
    lists[q] = std::move(TopByScore(scores, model.items, {&queries[q].hidden, 1}, limits).front());
  });
  return lists;
}

void Scorer::ScorePairs(const ModelData& model, MatrixView<const int64_t> pairs, std::span<float> scores) const {
  std::vector<int32_t> items;
  for (int64_t first = 0; first < pairs.rows(); first += std::ssize(items)) {
    const int64_t user = pairs(first, 0);
    items.clear();
    for (int64_t i = first; i < pairs.rows() && pairs(i, 0) == user; ++i) {
      items.push_back(static_cast<int32_t>(pairs(i, 1)));
    }
    Score(model, EncodeUser(model, static_cast<int32_t>(user)), items, scores.subspan(first, items.size()));
  }
}

ItemList Scorer::Audience(const ModelData& model, int32_t item, const ListLimits& limits) const {
  if (const Factors* users = factors(Side::kUsers)) {
    return kernels::TopK(factors(Side::kItems)->view().Rows(item, item + 1),
                         CatalogueOf(users->view(), model.users, limits), limits.n)
        .front();
  }
  std::vector<float> scores(model.users.size());
  ParallelFor(model.users.size(), 256, [&](int64_t begin, int64_t end) {
    CheckCancelled();
    for (auto user = static_cast<int32_t>(begin); user < end; ++user) {
      if (limits.Allows(user)) Score(model, EncodeUser(model, user), {&item, 1}, {&scores[user], 1});
    }
  });
  const std::span<const int32_t> nobody;
  return TopByScore(scores, model.users, {&nobody, 1}, limits).front();
}

std::vector<ItemList> Scorer::Neighbours(const ModelData&, Side, std::span<const int32_t>, const ListLimits&) const {
  throw Unimplemented("this kind of model sets has_neighbours, and its scorer lacks Neighbours");
}

ScoreParts Scorer::Explain(const ModelData&, std::span<const PastEvent>, int32_t) const {
  throw Unimplemented("this kind of model sets has_explanations, and its scorer lacks Explain");
}

ScoreParts Scorer::ExplainDescribed(const ModelData& model, std::span<const PastEvent> history,
                                    const kernels::SparseRow& features, int32_t item) const {
  ScoreParts parts = Explain(model, history, item);
  Score(model, EncodeDescribed(model, history, features), {&item, 1}, {&parts.base, 1});
  parts.base -= std::accumulate(parts.amounts.begin(), parts.amounts.end(), 0.0F);
  return parts;
}

kernels::Catalogue CatalogueOf(MatrixView<const float> vectors, const data::Ids& ids, const ListLimits& limits) {
  return {.items = vectors,
          .allowed = limits.allowed,
          .before = [&ids](int32_t a, int32_t b) { return ids.Key(a) < ids.Key(b); },
          .also_allowed = limits.in_stock,
          .excluded = limits.excluded};
}

ItemList BestFirst(ItemList rows, const data::Ids& ids, int64_t n) {
  using kernels::ScoredItem;
  std::erase_if(rows, [](ScoredItem row) { return std::isnan(row.score); });
  const auto end = rows.begin() + std::min(n, std::ssize(rows));
  std::ranges::partial_sort(rows, end, [&](ScoredItem a, ScoredItem b) {
    return a.score != b.score ? a.score > b.score : ids.Key(a.item) < ids.Key(b.item);
  });
  return {rows.begin(), end};
}

std::vector<ItemList> TopByScore(std::span<const float> scores, const data::Ids& ids,
                                 std::span<const std::span<const int32_t>> hidden, const ListLimits& limits) {
  const Matrix<float> ones(std::ssize(hidden), 1, 1);
  return kernels::TopK(ones.view(), CatalogueOf({scores.data(), std::ssize(scores), 1}, ids, limits),
                       std::min<int64_t>(limits.n, ids.size()), hidden);
}

}  // namespace walnut::models
