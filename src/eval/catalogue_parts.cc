#include "eval/catalogue_parts.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <optional>
#include <vector>

#include "core/progress.h"
#include "eval/metric_accumulator.h"
#include "eval/metrics.h"
#include "models/model_data.h"
#include "models/retrieval/lists.h"

namespace walnut::eval {
namespace {

constexpr int64_t kPartEntriesInBatch = 1 << 20;

std::optional<CataloguePart> ScorePart(const TestSet& test, const ContentNeighbours& content,
                                       std::span<const uint8_t> is_in_part, const EvaluateOptions& options) {
  const auto wanted_by = [&](int64_t user) {
    std::vector<int32_t> wanted;
    std::ranges::copy_if(test.Wanted(user), std::back_inserter(wanted),
                         [&](int32_t item) { return test.IsKnown(item) && is_in_part[item] != 0; });
    return wanted;
  };
  CataloguePart part = {.items = std::ranges::count(is_in_part, 1)};
  std::vector<int64_t> users;
  for (int64_t user = 0; user < test.size(); ++user) {
    const int64_t pairs = std::ssize(wanted_by(user));
    part.pairs += pairs;
    if (pairs > 0) users.push_back(user);
  }
  if (users.empty()) return std::nullopt;

  MetricMeans of_model(Blocks(std::ssize(users), options.seed));
  MetricMeans of_content = of_model;
  Stage stage("evaluating", std::ssize(users));
  const int64_t batch = std::max<int64_t>(kPartEntriesInBatch / std::min<int64_t>(options.k, part.items), 1);
  for (int64_t first = 0; first < std::ssize(users); first += batch) {
    const auto some = std::span(users).subspan(first, std::min(batch, std::ssize(users) - first));
    std::vector<int32_t> rows(some.size());
    std::ranges::transform(some, rows.begin(), [&](int64_t user) { return test.ModelRow(user); });
    const Rankings lists = models::ListsForUsers(
        test.model(), rows, {.limits = {.n = options.k, .allowed = is_in_part}, .include_seen = options.include_seen});
    const std::vector<std::vector<int32_t>> neighbours = content.Lists(some, is_in_part, options);
    for (int64_t i = 0; i < std::ssize(some); ++i) {
      const std::vector<int32_t> wanted = wanted_by(some[i]);
      const auto list = std::span(lists.rows).subspan(lists.offsets[i], lists.offsets[i + 1] - lists.offsets[i]);
      of_model.Add(first + i, MeasureList(list, wanted, options.k));
      of_content.Add(first + i, MeasureList(neighbours[i], wanted, options.k));
    }
    stage.Advance(std::ssize(some));
  }
  part.scores = of_model.Summary();
  part.content_neighbours = of_content.Summary();
  part.lead = of_model.ndcg().Over(of_content.ndcg());
  return part;
}

}  // namespace

void ScoreCatalogueParts(const TestSet& test, const ContentNeighbours& content, const EvaluateOptions& options,
                         Evaluation& evaluation) {
  const std::span<const uint8_t> is_cold = models::DataOf(test.model()).cold(models::Side::kItems);
  std::vector<uint8_t> is_warm(is_cold.size());
  std::ranges::transform(is_cold, is_warm.begin(), std::logical_not());
  evaluation.warm_items = ScorePart(test, content, is_warm, options);
  evaluation.cold_items = ScorePart(test, content, is_cold, options);
}

}  // namespace walnut::eval
