#include "models/retrieval/query.h"

#include <algorithm>
#include <utility>

#include "models/kind.h"
#include "models/model_data.h"

namespace walnut::models {

Query QueryOfUser(const Model& model, int32_t user) {
  if (user == kUnknownRow) return {};
  const ModelData& data = DataOf(model);
  const std::span<const int32_t> seen = data.pairs.ItemsOf(user);
  Query query = {.encoding = data.scorer->EncodeUser(data, user), .seen = {seen.begin(), seen.end()}};
  if (!seen.empty() && query.encoding.is_informative) query.source = Source::kModel;
  return query;
}

Query QueryOfHistory(const Model& model, std::span<const PastEvent> history) {
  const ModelData& data = DataOf(model);
  return QueryOfEncoding(model, data.scorer->EncodeHistory(data, history), history);
}

Query QueryOfEncoding(const Model& model, Encoding encoding, std::span<const PastEvent> history) {
  Query query = {.encoding = std::move(encoding)};
  for (const PastEvent& event : history) query.seen.push_back(event.item);
  std::ranges::sort(query.seen);
  query.seen.erase(std::unique(query.seen.begin(), query.seen.end()), query.seen.end());
  if (!history.empty() && query.encoding.is_informative) {
    query.source = KindOf(model.info().settings).is_personal ? Source::kFoldIn : Source::kModel;
  }
  return query;
}

std::unique_ptr<Follower> Follow(const Model& model) { return DataOf(model).scorer->Follow(); }

}  // namespace walnut::models
