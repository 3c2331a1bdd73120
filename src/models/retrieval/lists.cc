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

RowSpan HiddenFrom(const Query& query, const RowOptions& options) {
  return options.include_seen || options.only_seen ? RowSpan() : RowSpan(query.seen);
}

std::vector<ItemList> BestOwnItems(const Model& model, std::span<const Query> queries, const ListLimits& limits) {
  std::vector<ItemList> lists(queries.size());
  ParallelFor(std::ssize(queries), 1, [&](int64_t q, int64_t) {
    std::vector<int32_t> items = queries[q].own;
    std::erase_if(items, [&](int32_t item) { return !limits.Allows(item); });
    lists[q] = BestFirst(ScoresFor(model, queries[q], items), DataOf(model).items, limits.n);
  });
  return lists;
}

// Returns the best items for each query by score alone. `limits` stands in for those of the options.
std::vector<ItemList> BestItems(const Model& model, std::span<const Query> queries, const RowOptions& options,
                                const ListLimits& limits) {
  if (options.only_seen) return BestOwnItems(model, queries, limits);
  std::vector<ListQuery> for_scorer;
  std::vector<RowSpan> for_fallback;
  for (const Query& query : queries) {
    if (query.source == Source::kFallback) {
      for_fallback.push_back(HiddenFrom(query, options));
    } else {
      for_scorer.push_back({&query.encoding, HiddenFrom(query, options)});
    }
  }
  const ModelData& data = DataOf(model);
  std::vector<ItemList> personal = data.scorer->TopItems(data, for_scorer, limits);
  std::vector<ItemList> popular = TopByScore(data.fallback.elements(), data.items, for_fallback, limits);

  std::vector<ItemList> lists;
  lists.reserve(queries.size());
  auto next_personal = personal.begin();
  auto next_popular = popular.begin();
  for (const Query& query : queries) {
    lists.push_back(std::move(query.source == Source::kFallback ? *next_popular++ : *next_personal++));
  }
  return lists;
}

std::vector<int32_t> AllowedPins(const Arrangement& rules, const ListLimits& limits, RowSpan hidden) {
  std::vector<int32_t> pins = rules.pins;
  std::erase_if(pins, [&](int32_t pin) { return !limits.Allows(pin) || std::ranges::binary_search(hidden, pin); });
  return pins;
}

ItemList ArrangedFor(const Model& model, const Query& query, const RowOptions& options, ItemList first_round) {
  std::vector<int32_t> pins = AllowedPins(*options.arrangement, options.limits, HiddenFrom(query, options));
  if (options.only_seen) std::erase_if(pins, [&](int32_t pin) { return !std::ranges::binary_search(query.own, pin); });
  return Arranged(*options.arrangement, options.limits, ScoresFor(model, query, pins), std::move(first_round),
                  [&](const ListLimits& limits) { return BestItems(model, {&query, 1}, options, limits).front(); });
}

void AppendLists(const Model& model, std::span<const Query> queries, RowOptions options, Rankings& rankings) {
  options.limits = WithStock(DataOf(model), options.limits);
  std::vector<ItemList> lists = BestItems(model, queries, options, options.first_round());
  if (options.arrangement != nullptr) {
    ParallelFor(std::ssize(queries), 1,
                [&](int64_t q, int64_t) { lists[q] = ArrangedFor(model, queries[q], options, std::move(lists[q])); });
  }
  for (size_t q = 0; q < queries.size(); ++q) Append(lists[q], queries[q].source, rankings);
}

// For a question that can only list its rows, and not score given ones. `options` has the stock already.
ItemList ArrangedBy(const data::Ids& ids, const RowOptions& options, RowSpan hidden, ItemList first_round,
                    RowRanker best) {
  if (options.arrangement == nullptr) return first_round;
  ItemList pins;
  for (const int32_t pin : AllowedPins(*options.arrangement, options.limits, hidden)) pins.push_back({pin, 0});
  if (!pins.empty()) {
    ItemMask is_pinned(ids.size());
    for (const kernels::ScoredItem& pin : pins) is_pinned[pin.item] = 1;
    for (const kernels::ScoredItem& scored : best({.n = std::ssize(pins), .allowed = is_pinned})) {
      *std::ranges::find(pins, scored.item, &kernels::ScoredItem::item) = scored;
    }
  }
  return Arranged(*options.arrangement, options.limits, std::move(pins), std::move(first_round), best);
}

RowOptions OnSide(const ModelData& model, Side side, RowOptions options) {
  if (side == Side::kItems) options.limits = WithStock(model, options.limits);
  return options;
}

}  // namespace

Rankings ListsFor(const Model& model, std::span<const Query> queries, const RowOptions& options) {
  Rankings rankings;
  AppendLists(model, queries, options, rankings);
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
    AppendLists(model, queries, for_all, rankings);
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

Rankings NeighbourLists(const Model& model, RowSpan rows, const RowOptions& options) {
  const ModelData& data = DataOf(model);
  const RowOptions stocked = OnSide(data, Side::kItems, options);
  return InBatches(rows, data.items, options.limits, [&](RowSpan batch, Rankings& rankings) {
    std::vector<ItemList> lists = data.scorer->Neighbours(data, Side::kItems, batch, stocked.first_round());
    for (size_t i = 0; i < batch.size(); ++i) {
      const RowSpan itself = batch.subspan(i, 1);
      const auto best = [&](const ListLimits& limits) {
        return data.scorer->Neighbours(data, Side::kItems, itself, limits).front();
      };
      Append(ArrangedBy(data.items, stocked, itself, std::move(lists[i]), best), Source::kModel, rankings);
    }
  });
}

Rankings ListBy(const Model& model, Side side, const RowOptions& options, RowSpan hidden, RowRanker best,
                Source source) {
  const RowOptions stocked = OnSide(DataOf(model), side, options);
  Rankings rankings;
  Append(ArrangedBy(DataOf(model).ids(side), stocked, hidden, best(stocked.first_round()), best), source, rankings);
  return rankings;
}

ItemList ScoresFor(const Model& model, const Query& query, RowSpan items) {
  const ModelData& data = DataOf(model);
  const bool is_fallback = query.source == Source::kFallback;
  std::vector<float> scores(items.size());
  if (!is_fallback && !items.empty()) data.scorer->Score(data, query.encoding, items, scores);
  ItemList list(items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    list[i] = {items[i], is_fallback ? data.fallback.elements()[items[i]] : scores[i]};
  }
  return list;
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
