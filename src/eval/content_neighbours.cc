#include "eval/content_neighbours.h"

#include <utility>

#include "core/parallel.h"
#include "core/progress.h"
#include "models/model_data.h"

namespace walnut::eval {
namespace {

// Sums sparse rows of positive values. Emptying it takes no longer than filling it did.
class SumOfRows {
 public:
  explicit SumOfRows(int64_t width) : sums_(width) {}

  // Adds `factor` times the first `count` entries of the row.
  void Add(const kernels::SparseRow& row, int64_t count, float factor) {
    for (int64_t e = 0; e < count; ++e) {
      if (sums_[row.columns[e]] == 0) touched_.push_back(row.columns[e]);
      sums_[row.columns[e]] += factor * row.values[e];
    }
  }

  void Erase(int32_t column) { sums_[column] = 0; }

  // Visits each column whose sum is not zero, with that sum, and leaves all at zero.
  template <typename Visit>
  void Drain(const Visit& visit) {
    for (const int32_t column : touched_) {
      if (const float sum = std::exchange(sums_[column], 0); sum > 0) visit(column, sum);
    }
    touched_.clear();
  }

 private:
  std::vector<float> sums_;
  std::vector<int32_t> touched_;
};

}  // namespace

ContentNeighbours::ContentNeighbours(const TestSet& test) : test_(test) {
  const models::ModelData& model = models::DataOf(test.model());
  by_item_ = model.item_features.Rows(model.attributes, model.items);
  by_token_ = als::Transpose(by_item_.view(), model.item_features.width());
}

std::vector<std::vector<int32_t>> ContentNeighbours::Lists(std::span<const int64_t> users,
                                                           std::span<const uint8_t> allowed,
                                                           const EvaluateOptions& options) const {
  const models::ModelData& model = models::DataOf(test_.model());
  std::vector<std::vector<int32_t>> lists(users.size());
  ParallelFor(std::ssize(users), 128, [&](int64_t begin, int64_t end) {
    SumOfRows tokens(model.item_features.width());
    SumOfRows items(model.items.size());
    for (int64_t i = begin; i < end; ++i) {
      CheckCancelled();
      for (const int32_t item : test_.Learnt(users[i])) {
        const kernels::SparseRow row = by_item_.view().Row(item);
        tokens.Add(row, row.size() - 1, 1);  // The last entry is the constant.
      }
      tokens.Drain([&](int32_t token, float sum) {
        const kernels::SparseRow row = by_token_.view().Row(token);
        items.Add(row, row.size(), sum);
      });
      for (const int32_t item : options.include_seen ? std::span<const int32_t>() : test_.Seen(users[i]))
        items.Erase(item);
      models::ItemList scored;
      items.Drain([&](int32_t item, float score) {
        if ((allowed.empty() || allowed[item] != 0) && !model.blocks.Has(item)) scored.push_back({item, score});
      });
      for (const kernels::ScoredItem& one : models::BestFirst(std::move(scored), model.items, options.k))
        lists[i].push_back(one.item);
    }
  });
  return lists;
}

}  // namespace walnut::eval
