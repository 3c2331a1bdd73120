#include "models/alternating.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "core/parallel.h"
#include "models/wals/factorize.h"

namespace walnut::models {
namespace {

wals::SparseMatrix SelectRows(const kernels::SparseView& matrix, std::span<const int32_t> rows) {
  wals::SparseMatrix selected;
  selected.offsets.push_back(0);
  for (const int32_t index : rows) {
    const kernels::SparseRow row = matrix.Row(index);
    selected.columns.insert(selected.columns.end(), row.columns.begin(), row.columns.end());
    selected.weights.insert(selected.weights.end(), row.weights.begin(), row.weights.end());
    selected.values.insert(selected.values.end(), row.values.begin(), row.values.end());
    selected.offsets.push_back(std::ssize(selected.columns));
  }
  return selected;
}

void StartSide(const data::Ids& ids, uint64_t seed, MatrixView<const float> earlier, MatrixView<float> factors) {
  const int64_t kept = std::min(earlier.cols(), factors.cols());
  ParallelFor(ids.size(), 2048, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      wals::StartingFactors(seed, ids.Key(static_cast<int32_t>(row)), factors.Row(row));
      if (kept > 0) std::ranges::copy(earlier.Row(row).first(kept), factors.Row(row).begin());
    }
  });
}

}  // namespace

// The users go first, so that a new item has factors to learn from even if all its users are new. They also go last,
// so that each one's factors are the fold-in of their history.
void AlternatingKind::Refresh(ModelData& model, const StaleRows& stale) const {
  if (stale.users.empty() && stale.items.empty()) return;
  const int64_t width = model.item_factors.width();
  const int64_t earlier_items = model.item_factors.view().rows();
  Matrix<float> users = Extended(model.user_factors.view(), model.users.size());
  Matrix<float> items = Extended(model.item_factors.view(), model.items.size());
  const Buffer<int64_t> no_entries(items.rows() - earlier_items + 1, 0);
  SolveItems(model, {.offsets = no_entries}, users.view(), items.view().Rows(earlier_items, items.rows()));

  const WeightedPairs pairs(model);
  const wals::SparseMatrix user_rows = SelectRows(pairs.view(), stale.users);
  const auto solve_users = [&] {
    Matrix<float> solved(std::ssize(stale.users), width);
    SolveUsers(model, user_rows.view(), items.view(), solved.view());
    ScatterRows(solved.view(), stale.users, users.view());
  };
  solve_users();
  if (!stale.items.empty()) {
    const wals::SparseMatrix item_rows = SelectRows(wals::Transpose(pairs.view(), items.rows()).view(), stale.items);
    Matrix<float> solved(std::ssize(stale.items), width);
    SolveItems(model, item_rows.view(), users.view(), solved.view());
    ScatterRows(solved.view(), stale.items, items.view());
    solve_users();
  }
  model.user_factors = Factors(std::move(users));
  model.item_factors = Factors(std::move(items));
}

wals::Objective ObjectiveOf(const Settings& settings) {
  return {.unobserved_weight = settings.unobserved_weight,
          .regularization = settings.regularization,
          .frequency_scaling = settings.frequency_scaling};
}

WeightedPairs::WeightedPairs(const ModelData& model)
    : pairs_(model.pairs), weights_(data::PairWeights(model.pairs, model.settings())) {
  if (model.settings().feedback == Feedback::kExplicit) ratings_ = model.pairs.strengths.span();
}

wals::SparseMatrix RowOfHistory(const ModelData& model, std::span<const PastEvent> history) {
  std::vector<PastEvent> events(history.begin(), history.end());
  std::ranges::stable_sort(events, {}, &PastEvent::item);
  const Settings& settings = model.settings();
  wals::SparseMatrix row;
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
  RequireMemory((factors + systems + transpose) * sizeof(float) + wals::WorkspaceBytes(users, items, width),
                fmt::format("--factors {}, for {} users and {} items,", model.settings().factors, users, items));
}

void Start(const ModelData& model, const ModelData* warm_start, MatrixView<float> users, MatrixView<float> items) {
  const auto earlier = [&](Factors ModelData::* side) {
    return warm_start == nullptr ? MatrixView<const float>()
                                 : KindOf(model.settings()).Tastes((warm_start->*side).view());
  };
  // The seeds differ, so that a user and an item with one id do not start alike.
  StartSide(model.users, model.settings().seed, earlier(&ModelData::user_factors), users);
  StartSide(model.items, ~model.settings().seed, earlier(&ModelData::item_factors), items);
}

}  // namespace walnut::models
