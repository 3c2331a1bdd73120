#include "models/retrieval/retrieval.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "core/errors.h"
#include "core/parallel.h"
#include "core/progress.h"
#include "kernels/dot.h"
#include "kernels/finite.h"
#include "kernels/int8_screen.h"
#include "models/popularity.h"

namespace walnut::models {
namespace {

using List = std::vector<kernels::ScoredItem>;
using Rows = std::span<const int32_t>;

// Enough to keep every thread's scan at full speed, and few enough that progress shows.
int64_t QueriesPerBatch() { return int64_t{512} * ThreadCount(); }

kernels::Catalogue CatalogueOf(MatrixView<const float> vectors, const data::Ids& ids, const RowOptions& options) {
  return {.items = vectors, .allowed = options.allowed, .before = [&ids](int32_t a, int32_t b) {
            return ids.Key(a) < ids.Key(b);
          }};
}

void Append(const List& list, Source source, Rankings& rankings) {
  for (const kernels::ScoredItem& entry : list) {
    rankings.rows.push_back(entry.item);
    rankings.scores.push_back(entry.score);
  }
  rankings.offsets.push_back(std::ssize(rankings.rows));
  rankings.sources.push_back(source);
}

// `answer` appends the lists of one batch of the queries.
Rankings InBatches(Rows queries, int64_t list_length, FunctionRef<void(Rows, Rankings&)> answer) {
  const int64_t count = std::ssize(queries);
  const int64_t batch = QueriesPerBatch();
  RequireMemory(static_cast<double>(count) * list_length * sizeof(kernels::ScoredItem), "these lists");
  Rankings rankings;
  if (count <= batch) {
    answer(queries, rankings);
    return rankings;
  }
  rankings.rows.reserve(count * list_length);
  rankings.scores.reserve(count * list_length);
  Stage stage("ranking", count);
  for (int64_t begin = 0; begin < count; begin += batch) {
    const Rows part = queries.subspan(begin, std::min(batch, count - begin));
    answer(part, rankings);
    stage.Advance(std::ssize(part));
  }
  return rankings;
}

int64_t ListLength(const RowOptions& options, const data::Ids& ids) { return std::min<int64_t>(options.n, ids.size()); }

std::vector<Rows> SeenBy(const ModelData& model, Rows users, const RowOptions& options) {
  std::vector<Rows> seen(users.size());
  for (size_t i = 0; i < users.size() && !options.include_seen; ++i) {
    if (users[i] != kUnknownRow) seen[i] = model.pairs.ItemsOf(users[i]);
  }
  return seen;
}

// Both give one list for each of `seen`.
std::vector<List> Rank(const ModelData& model, MatrixView<const float> queries, std::span<const Rows> seen,
                       const RowOptions& options) {
  kernels::Catalogue catalogue = CatalogueOf(model.item_factors.view(), model.items, options);
  catalogue.int8_items = options.int8_items;
  return kernels::TopK(queries, catalogue, ListLength(options, model.items), seen);
}

std::vector<List> RankByScore(const ModelData& model, std::span<const float> scores, std::span<const Rows> seen,
                              const RowOptions& options) {
  const Matrix<float> ones(std::ssize(seen), 1, 1);
  return kernels::TopK(ones.view(), CatalogueOf({scores.data(), std::ssize(scores), 1}, model.items, options),
                       ListLength(options, model.items), seen);
}

bool IsZero(std::span<const float> vector) {
  return std::ranges::all_of(vector, [](float x) { return x == 0; });
}

void AppendLists(const ModelData& model, std::span<const Query> queries, const RowOptions& options,
                 Rankings& rankings) {
  Matrix<float> vectors(std::ssize(queries), model.item_factors.width());
  std::vector<Rows> personal_seen;
  std::vector<Rows> popular_seen;
  for (const Query& query : queries) {
    const bool is_personal = query.source != Source::kFallback;
    if (is_personal) std::copy_n(query.vector.data(), vectors.cols(), &vectors(std::ssize(personal_seen), 0));
    (is_personal ? personal_seen : popular_seen).push_back(options.include_seen ? Rows() : Rows(query.seen));
  }
  const auto personal = Rank(model, vectors.view().Rows(0, std::ssize(personal_seen)), personal_seen, options);
  const auto popular = RankByScore(model, model.fallback.elements(), popular_seen, options);

  auto next_personal = personal.begin();
  auto next_popular = popular.begin();
  for (const Query& query : queries) {
    Append(query.source != Source::kFallback ? *next_personal++ : *next_popular++, query.source, rankings);
  }
}

// What turns dot products into similarities. Nothing pulls on an unrated pair, so an item with one rating points just
// where its rater does, and would be everyone's neighbour. Such a direction is trusted less.
Buffer<float> NeighbourScales(const ModelData& model, Side side, MatrixView<const float> vectors) {
  constexpr float kDoubt = 25;  // In ratings.
  Buffer<float> scales = InverseNorms(vectors);
  if (model.settings().feedback != Feedback::kExplicit) return scales;
  const Buffer<float> raters = Popularity(model.pairs);
  for (int32_t row = 0; row < std::ssize(scales); ++row) {
    const float ratings = side == Side::kItems ? raters[row] : static_cast<float>(model.pairs.ItemsOf(row).size());
    scales[row] *= std::sqrt(ratings / (ratings + kDoubt));
  }
  return scales;
}

}  // namespace

// A user who has only new items, which only such users have, is left with a vector of zeros.
Query QueryOfUser(const ModelData& model, int32_t user) {
  if (user == kUnknownRow) return {};
  const std::span<const float> vector = model.user_factors.Row(user);
  const Rows seen = model.pairs.ItemsOf(user);
  return {.vector = {vector.begin(), vector.end()},
          .seen = {seen.begin(), seen.end()},
          .source = seen.empty() || IsZero(vector) ? Source::kFallback : Source::kModel};
}

Query QueryOfHistory(const ModelData& model, std::span<const PastEvent> history) {
  std::vector<float> vector(model.item_factors.width());
  if (!history.empty()) KindOf(model.settings()).FoldIn(model, history, vector);
  return QueryOfVector(model, std::move(vector), history);
}

Query QueryOfVector(const ModelData& model, std::vector<float> vector, std::span<const PastEvent> history) {
  if (!kernels::AllFinite(vector)) throw InvalidArgument("the history's values are too large to fold in");
  Query query = {.vector = std::move(vector)};
  for (const PastEvent& event : history) query.seen.push_back(event.item);
  std::ranges::sort(query.seen);
  query.seen.erase(std::unique(query.seen.begin(), query.seen.end()), query.seen.end());
  if (!IsZero(query.vector)) query.source = KindOf(model.settings()).is_personal() ? Source::kFoldIn : Source::kModel;
  return query;
}

Rankings TopItemsFor(const ModelData& model, std::span<const Query> queries, const RowOptions& options) {
  Rankings rankings;
  AppendLists(model, queries, options, rankings);
  return rankings;
}

Rankings TopItems(const ModelData& model, Rows users, const RowOptions& options) {
  constexpr size_t kUsersToRepayCopy = 4096;
  RowOptions scan = options;
  std::optional<kernels::Int8Items> copy;
  if (options.int8_items == nullptr && users.size() >= kUsersToRepayCopy && !model.is_sequence() &&
      kernels::Int8Items::Suits(model.item_factors.view())) {  // A sequence model's large priors loosen the bounds.
    scan.int8_items = &copy.emplace(model.item_factors.view());
  }
  return InBatches(users, ListLength(options, model.items), [&](Rows batch, Rankings& rankings) {
    std::vector<Query> queries;
    queries.reserve(batch.size());
    for (const int32_t user : batch) queries.push_back(QueryOfUser(model, user));
    AppendLists(model, queries, scan, rankings);
  });
}

Rankings TopItemsByScore(const ModelData& model, std::span<const float> scores, Rows users, const RowOptions& options) {
  return InBatches(users, ListLength(options, model.items), [&](Rows batch, Rankings& rankings) {
    for (const List& list : RankByScore(model, scores, SeenBy(model, batch, options), options)) {
      Append(list, Source::kFallback, rankings);
    }
  });
}

Rankings TopItemsForHistory(const ModelData& model, std::span<const PastEvent> history, const RowOptions& options) {
  const Query query = QueryOfHistory(model, history);
  return TopItemsFor(model, {&query, 1}, options);
}

Rankings Neighbours(const ModelData& model, Side side, Rows rows, const RowOptions& options) {
  const data::Ids& ids = model.ids(side);
  const MatrixView<const float> vectors = KindOf(model.settings()).Tastes(model.factors(side).view());
  const auto& inverse_norms = side == Side::kUsers ? model.inverse_user_norms : model.inverse_item_norms;
  kernels::Catalogue catalogue = CatalogueOf(vectors, ids, options);
  catalogue.scales = inverse_norms.Get([&] { return NeighbourScales(model, side, vectors); });

  return InBatches(rows, ListLength(options, ids), [&](Rows batch, Rankings& rankings) {
    Matrix<float> queries = GatherRows(vectors, batch);
    std::vector<Rows> themselves;
    for (size_t i = 0; i < batch.size(); ++i) {
      for (float& x : queries.Row(i)) x *= catalogue.scales[batch[i]];
      themselves.push_back(batch.subspan(i, 1));
    }
    std::vector<List> lists = kernels::TopK(queries.view(), catalogue, ListLength(options, ids), themselves);
    for (size_t i = 0; i < batch.size(); ++i) {
      if (catalogue.scales[batch[i]] == 0) lists[i].clear();
      Append(lists[i], Source::kModel, rankings);
    }
  });
}

std::vector<float> ScorePairs(const ModelData& model, Rows users, Rows items) {
  std::vector<float> scores(users.size(), std::numeric_limits<float>::quiet_NaN());
  ParallelFor(std::ssize(users), 4096, [&](int64_t begin, int64_t end) {
    Matrix<int64_t> mask(end - begin, 2);
    std::vector<int64_t> places;
    for (int64_t i = begin; i < end; ++i) {
      if (users[i] == kUnknownRow || items[i] == kUnknownRow) continue;
      mask(std::ssize(places), 0) = users[i];
      mask(std::ssize(places), 1) = items[i];
      places.push_back(i);
    }
    std::vector<float> products(places.size());
    kernels::MaskedProduct(model.user_factors.view(), model.item_factors.view(),
                           mask.view().Rows(0, std::ssize(places)), products);
    for (size_t e = 0; e < places.size(); ++e) scores[places[e]] = products[e];
  });
  return scores;
}

}  // namespace walnut::models
