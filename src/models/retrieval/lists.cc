#include "models/retrieval/lists.h"

#include <algorithm>
#include <limits>

#include "core/errors.h"
#include "core/parallel.h"
#include "core/progress.h"
#include "models/model_data.h"

namespace walnut::models {
namespace {

using RowSpan = std::span<const int32_t>;

// A batch is large enough to keep every thread's scan at full speed, and small enough that progress shows.
int64_t QueriesPerBatch() { return int64_t{512} * ThreadCount(); }

void Append(const ItemList& list, Source source, Rankings& rankings) {
  for (const kernels::ScoredItem& entry : list) {
    rankings.rows.push_back(entry.item);
    rankings.scores.push_back(entry.score);
  }
  rankings.offsets.push_back(std::ssize(rankings.rows));
  rankings.sources.push_back(source);
}

// A server gives a stock of its own, since it may have lifted some of the model's blocks.
ListLimits WithStock(const ModelData& model, ListLimits limits) {
  if (limits.in_stock.empty()) limits.in_stock = model.blocks.in_stock.span();
  return limits;
}

// `answer` appends the lists for one batch of the rows. The lists hold rows of `listed`.
Rankings InBatches(RowSpan rows, const data::Ids& listed, const ListLimits& limits,
                   FunctionRef<void(RowSpan, Rankings&)> answer) {
  const int64_t count = std::ssize(rows);
  const int64_t batch = QueriesPerBatch();
  const int64_t list_length = std::min<int64_t>(limits.n, listed.size());
  RequireMemory(static_cast<double>(count) * list_length * sizeof(kernels::ScoredItem), "these lists");
  Rankings rankings;
  if (count <= batch) {
    answer(rows, rankings);
    return rankings;
  }
  rankings.rows.reserve(count * list_length);
  rankings.scores.reserve(count * list_length);
  Stage stage("ranking", count);
  for (int64_t begin = 0; begin < count; begin += batch) {
    const RowSpan part = rows.subspan(begin, std::min(batch, count - begin));
    answer(part, rankings);
    stage.Advance(std::ssize(part));
  }
  return rankings;
}

void AppendLists(const ModelData& model, std::span<const Query> queries, const RowOptions& options,
                 Rankings& rankings) {
  std::vector<ListQuery> for_scorer;
  std::vector<RowSpan> for_fallback;
  for (const Query& query : queries) {
    const RowSpan hidden = options.include_seen ? RowSpan() : RowSpan(query.seen);
    if (query.source == Source::kFallback) {
      for_fallback.push_back(hidden);
    } else {
      for_scorer.push_back({&query.encoding, hidden});
    }
  }
  const ListLimits limits = WithStock(model, options.limits);
  const std::vector<ItemList> personal = model.scorer->TopItems(model, for_scorer, limits);
  const std::vector<ItemList> popular = TopByScore(model.fallback.elements(), model.items, for_fallback, limits);

  auto next_personal = personal.begin();
  auto next_popular = popular.begin();
  for (const Query& query : queries) {
    Append(query.source == Source::kFallback ? *next_popular++ : *next_personal++, query.source, rankings);
  }
}

}  // namespace

Rankings ListsFor(const Model& model, std::span<const Query> queries, const RowOptions& options) {
  Rankings rankings;
  AppendLists(DataOf(model), queries, options, rankings);
  return rankings;
}

Rankings ListsForUsers(const Model& model, RowSpan users, const RowOptions& options) {
  RowOptions for_all = options;
  for_all.limits.expected_lists = std::max(options.limits.expected_lists, std::ssize(users));
  return InBatches(users, DataOf(model).items, options.limits, [&](RowSpan batch, Rankings& rankings) {
    std::vector<Query> queries(batch.size());
    ParallelFor(std::ssize(batch), 128, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) queries[i] = QueryOfUser(model, batch[i]);
    });
    AppendLists(DataOf(model), queries, for_all, rankings);
  });
}

Rankings ListsByScore(const Model& model, std::span<const float> scores, RowSpan users, const RowOptions& options) {
  const ModelData& data = DataOf(model);
  return InBatches(users, data.items, options.limits, [&](RowSpan batch, Rankings& rankings) {
    std::vector<std::vector<int32_t>> seen(batch.size());
    std::vector<RowSpan> hidden(batch.size());
    for (size_t i = 0; i < batch.size() && !options.include_seen; ++i) {
      hidden[i] = seen[i] = AllSeenItems(data, batch[i]);
    }
    for (const ItemList& list : TopByScore(scores, data.items, hidden, WithStock(data, options.limits))) {
      Append(list, Source::kFallback, rankings);
    }
  });
}

Rankings NeighbourLists(const Model& model, Side side, RowSpan rows, const ListLimits& limits) {
  const ModelData& data = DataOf(model);
  return InBatches(rows, data.ids(side), limits, [&](RowSpan batch, Rankings& rankings) {
    for (const ItemList& list :
         data.scorer->Neighbours(data, side, batch, side == Side::kItems ? WithStock(data, limits) : limits)) {
      Append(list, Source::kModel, rankings);
    }
  });
}

std::string_view PrepareScan(const Model& model, int64_t expected_lists) {
  return DataOf(model).scorer->PrepareScan(expected_lists);
}

std::vector<float> ScorePairs(const Model& model, RowSpan users, RowSpan items) {
  const ModelData& data = DataOf(model);
  std::vector<float> scores(users.size(), std::numeric_limits<float>::quiet_NaN());
  ParallelFor(std::ssize(users), 4096, [&](int64_t begin, int64_t end) {
    Matrix<int64_t> known(end - begin, 2);
    std::vector<int64_t> places;
    for (int64_t i = begin; i < end; ++i) {
      if (users[i] == kUnknownRow || items[i] == kUnknownRow) continue;
      known(std::ssize(places), 0) = users[i];
      known(std::ssize(places), 1) = items[i];
      places.push_back(i);
    }
    std::vector<float> known_scores(places.size());
    data.scorer->ScorePairs(data, known.view().Rows(0, std::ssize(places)), known_scores);
    for (size_t e = 0; e < places.size(); ++e) scores[places[e]] = known_scores[e];
  });
  return scores;
}

float ScoreItem(const Model& model, const Query& query, int32_t item) {
  const ModelData& data = DataOf(model);
  float score = 0;
  data.scorer->Score(data, query.encoding, {&item, 1}, {&score, 1});
  return score;
}

}  // namespace walnut::models
