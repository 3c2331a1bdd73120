#include "models/kinds/blend/content.h"

#include <utility>

#include "als/sparse_matrix.h"
#include "models/kinds/neighbours/best_rows.h"

namespace walnut::models::blend {
namespace {

// These bound the work of an answer.
constexpr int64_t kTokensOfItem = 32;
constexpr int64_t kItemsOfToken = 64;

}  // namespace

Content Content::Fit(const ModelData& model, const ItemFacts& facts) {
  const int32_t tokens = model.item_features.constant();
  const als::SparseMatrix by_item = model.item_features.Rows(model.attributes, model.items);
  const auto tokens_of = [&](int32_t item) {
    const kernels::SparseRow row = by_item.view().Row(item);
    neighbours::BestRows best(kTokensOfItem);
    for (int64_t e = 0; e + 1 < row.size(); ++e) best.Offer(row.columns[e], row.value(e));
    return std::move(best).Take();
  };
  const als::SparseMatrix by_token = als::Transpose(by_item.view(), tokens + 1);
  const auto items_of = [&](int32_t token) {
    const kernels::SparseRow row = by_token.view().Row(token);
    neighbours::BestRows best(kItemsOfToken);
    for (int32_t e = 0; e < row.size(); ++e) {
      if (const float inverse = facts.Get(row.columns[e], Fact::kInverseNorm); inverse > 0)
        best.Offer(e, row.value(e) / inverse);
    }
    ItemList links = std::move(best).Take();
    for (kernels::ScoredItem& link : links) link = {row.columns[link.item], row.value(link.item)};
    return links;
  };
  return {{model.items.size(), tokens_of}, {tokens, items_of}};
}

Content Content::Load(const ModelData& model, const PartReader& part) {
  const int32_t tokens = model.item_features.constant();
  return {neighbours::LinkTable::Load(part.Within("tokens."), model.items.size(), tokens),
          neighbours::LinkTable::Load(part.Within("items."), tokens, model.items.size())};
}

void Content::Save(const PartWriter& part) const {
  tokens_of_items.Save(part.Within("tokens."));
  items_of_tokens.Save(part.Within("items."));
}

float Content::Likeness(int32_t item, int32_t other) const {
  const neighbours::Links own = tokens_of_items.Of(item);
  float sum = 0;
  for (int64_t link = 0; link < own.size(); ++link)
    sum += own.weight(link) * tokens_of_items.Of(other).WeightTo(own.targets[link]);
  return sum;
}

}  // namespace walnut::models::blend
