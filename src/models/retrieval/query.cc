#include "models/retrieval/query.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "models/cold.h"
#include "models/kind.h"
#include "models/model_data.h"

namespace walnut::models {

bool IsColdUser(const Model& model, int32_t user) {
  return user != kUnknownRow && DataOf(model).IsCold(Side::kUsers, user) && TellsAnything(FeaturesOf(model, user));
}

UserFeatures FeaturesOf(const Model& model, int32_t user) { return FeaturesOfUser(DataOf(model), user); }

UserFeatures FeaturesOf(const Model& model, std::span<const Feature> given, std::vector<std::string>& unknown) {
  if (std::ssize(given) > kMostGivenFeatures) {
    throw InvalidArgument("a visitor may have at most {} features, got {}", kMostGivenFeatures, given.size());
  }
  return given.empty() ? UserFeatures() : DataOf(model).user_features.RowOf(given, unknown);
}

Query QueryOfUser(const Model& model, int32_t user) {
  if (user == kUnknownRow) return {};
  const ModelData& data = DataOf(model);
  const std::span<const int32_t> own = data.pairs.ItemsOf(user);
  Query query = {.encoding = data.scorer->EncodeUser(data, user),
                 .seen = AllSeenItems(data, user),
                 .own = {own.begin(), own.end()}};
  if (!query.encoding.is_informative) return query;
  if (!own.empty()) query.source = Source::kModel;
  if (data.IsCold(Side::kUsers, user)) query.source = Source::kFeatures;
  return query;
}

Query QueryOfHistory(const Model& model, std::span<const PastEvent> history, const UserFeatures& features) {
  const ModelData& data = DataOf(model);
  const std::vector<PastEvent> learnt = LearntHistory(model, kUnknownRow, history);
  const bool is_described = TellsAnything(features);
  Query query = QueryOfEncoding(model,
                                is_described ? data.scorer->EncodeDescribed(data, learnt, features.view().Row(0))
                                             : data.scorer->EncodeHistory(data, learnt),
                                learnt);
  if (is_described && learnt.empty() && query.encoding.is_informative) query.source = Source::kFeatures;
  AlsoHide(model, kUnknownRow, history, query);
  return query;
}

void AlsoHide(const Model& model, int32_t user, std::span<const PastEvent> events, Query& query) {
  std::vector<int32_t> more = AllSeenItems(DataOf(model), user);
  for (const PastEvent& event : events) more.push_back(event.item);
  if (!std::ranges::is_sorted(more)) std::ranges::sort(more);
  const auto added = query.seen.insert(query.seen.end(), more.begin(), more.end());
  std::inplace_merge(query.seen.begin(), added, query.seen.end());
  query.seen.erase(std::unique(query.seen.begin(), query.seen.end()), query.seen.end());
}

Query QueryOfEncoding(const Model& model, Encoding encoding, std::span<const PastEvent> history) {
  Query query = {.encoding = std::move(encoding)};
  AlsoHide(model, kUnknownRow, history, query);
  query.own = query.seen;
  if (!history.empty() && query.encoding.is_informative) {
    query.source = KindOf(model.info().settings).is_personal ? Source::kFoldIn : Source::kModel;
  }
  return query;
}

std::unique_ptr<Follower> Follow(const Model& model) { return DataOf(model).scorer->Follow(); }

}  // namespace walnut::models
