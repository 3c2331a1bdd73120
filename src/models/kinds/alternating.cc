#include "models/kinds/alternating.h"

#include <algorithm>
#include <utility>

#include "als/factorize.h"
#include "core/errors.h"
#include "core/parallel.h"

namespace walnut::models {

// The users go first, so that a new item has factors to learn from even if all its users are new. They also go last,
// so that each one's factors are the fold-in of their history.
void AlternatingKind::Refresh(ModelData& model, const StaleRows& stale) const {
  if (stale.users.empty() && stale.items.empty()) return;
  Matrix<float> users = Extended(model.user_factors.view(), model.users.size());
  Matrix<float> items = Extended(model.item_factors.view(), model.items.size());
  const auto solve = [&](Side side, std::span<const int32_t> rows, const kernels::SparseView& entries) {
    if (rows.empty()) return;
    Matrix<float> solved(std::ssize(rows), users.cols());
    Solve(model, side, entries, (side == Side::kUsers ? items : users).view(), solved.view());
    ScatterRows(solved.view(), rows, (side == Side::kUsers ? users : items).view());
  };

  // A new item starts as one without pairs, whose vector need not be zero.
  const std::span<const int32_t> new_items =
      std::span(stale.items).last(items.rows() - model.item_factors.view().rows());
  solve(Side::kItems, new_items, {.offsets = Buffer<int64_t>(new_items.size() + 1, 0)});

  const WeightedPairs pairs(model);
  const als::SparseMatrix user_rows = als::SelectRows(pairs.view(), stale.users);
  solve(Side::kUsers, stale.users, user_rows.view());
  if (!stale.items.empty()) {
    const als::SparseMatrix item_rows = als::SelectRows(als::Transpose(pairs.view(), items.rows()).view(), stale.items);
    solve(Side::kItems, stale.items, item_rows.view());
    solve(Side::kUsers, stale.users, user_rows.view());
  }
  model.user_factors = Factors(std::move(users));
  model.item_factors = Factors(std::move(items));
}

WeightedPairs::WeightedPairs(const ModelData& model)
    : pairs_(model.pairs), weights_(data::PairWeights(model.pairs, model.settings())) {
  if (model.settings().feedback == Feedback::kExplicit) ratings_ = model.pairs.strengths.span();
}

als::SparseMatrix RowOfHistory(const ModelData& model, std::span<const PastEvent> history) {
  std::vector<PastEvent> events(history.begin(), history.end());
  std::ranges::stable_sort(events, {}, &PastEvent::item);
  const Settings& settings = model.settings();
  als::SparseMatrix row;
  for (auto event = events.begin(); event != events.end();) {
    const int32_t item = event->item;
    data::PairSum sum(settings);
    for (; event != events.end() && event->item == item; ++event) sum.Add(event->value, event->time);
    if (sum.cancelled()) continue;
    row.columns.push_back(item);
    row.weights.push_back(data::PairWeight(sum.strength(), model.pairs.latest_time - sum.latest(), settings));
    if (settings.feedback == Feedback::kExplicit) row.values.push_back(sum.strength());
  }
  row.offsets = {0, std::ssize(row.columns)};
  return row;
}

void RequireRoomToFit(const ModelData& model, int64_t width) {
  const int64_t users = model.users.size();
  const int64_t items = model.items.size();
  const auto k = static_cast<double>(width);
  const double factors = static_cast<double>(users + items) * k;
  const double systems = ThreadCount() * k * k;
  const double transpose = 2 * static_cast<double>(model.pairs.size());
  RequireMemory((factors + systems + transpose) * sizeof(float) + als::WorkspaceBytes(users, items, width),
                fmt::format("--factors {}, for {} users and {} items,", model.settings().factors, users, items));
}

als::Objective ObjectiveOf(const Settings& settings) {
  return {.unobserved_weight = settings.unobserved_weight,
          .regularization = settings.regularization,
          .frequency_scaling = settings.frequency_scaling};
}

void Start(const ModelData& model, Side side, const StartOptions& options, MatrixView<float> tastes) {
  // The seeds differ, so that a user and an item with one id do not start alike.
  const uint64_t seed = side == Side::kUsers ? model.settings().seed : ~model.settings().seed;
  MatrixView<const float> earlier;
  if (options.warm != nullptr) earlier = KindOf(model.settings()).Tastes(options.warm->factors(side).view());
  const int64_t kept = std::min(earlier.cols(), tastes.cols());
  ParallelFor(tastes.rows(), 2048, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const auto row = static_cast<int32_t>(options.first_row + i);
      als::StartingFactors(seed, model.ids(side).Key(row), tastes.Row(i));
      for (float& factor : tastes.Row(i)) factor *= static_cast<float>(options.scale);
      if (kept > 0) std::ranges::copy(earlier.Row(row).first(kept), tastes.Row(i).begin());
    }
  });
}

}  // namespace walnut::models
