#include "models/retrieval/user_lists.h"

#include <algorithm>
#include <vector>

#include "core/errors.h"
#include "models/kind.h"
#include "models/model_data.h"
#include "models/retrieval/questions.h"

namespace walnut {
namespace models {
namespace {

// Returns the users whose lists leave the item out, in ascending order.
std::vector<int32_t> UsersWhoHaveSeen(const ModelData& model, int32_t item) {
  std::vector<int32_t> users;
  for (int32_t user = 0; user < model.users.size(); ++user) {
    const bool has_seen = MayHaveHiddenPairs(model, user) ? std::ranges::binary_search(AllSeenItems(model, user), item)
                                                          : std::ranges::binary_search(model.pairs.ItemsOf(user), item);
    if (has_seen) users.push_back(user);
  }
  return users;
}

// `admits` is too costly to ask about every row, so this asks for ever longer lists until enough are left.
ItemList BestAdmitted(const ListLimits& limits, FunctionRef<bool(int32_t)> admits, RowRanker best) {
  for (ListLimits longer = limits;; longer.n *= 4) {
    ItemList list = best(longer);
    const bool has_every_row = std::ssize(list) < longer.n;
    std::erase_if(list, [&](kernels::ScoredItem row) { return !admits(row.item); });
    if (!has_every_row && std::ssize(list) < limits.n) continue;
    list.resize(std::min(std::ssize(list), limits.n));
    return list;
  }
}

Ranking ListOfUsers(const Model& model, const ListOptions& options, std::span<const int32_t> hidden,
                    FunctionRef<bool(int32_t)> admits, RowRanker best) {
  const Filter filter(model, options, Side::kUsers);
  const auto admitted = [&](const ListLimits& limits) { return BestAdmitted(limits, admits, best); };
  return OnlyListOf(model, Side::kUsers, ListBy(model, Side::kUsers, filter.rows(), hidden, admitted), filter);
}

}  // namespace

Ranking SimilarUsersOf(const Model& model, std::string_view user, const ListOptions& options,
                       FunctionRef<bool(int32_t user)> admits) {
  const ModelData& data = DataOf(model);
  const int32_t row = RowForNeighbours(model, Side::kUsers, user);
  return ListOfUsers(model, options, {&row, 1}, admits, [&](const ListLimits& limits) {
    return data.scorer->Neighbours(data, Side::kUsers, {&row, 1}, limits).front();
  });
}

Ranking AudienceOf(const Model& model, std::string_view item, const ListOptions& options,
                   FunctionRef<bool(int32_t user)> admits) {
  RequireAbility(model, &KindDef::is_personal, "audience for an item");
  const ModelData& data = DataOf(model);
  const int32_t row = RequireRow(model, Side::kItems, item);
  const std::vector<int32_t> owners = options.include_seen ? std::vector<int32_t>() : UsersWhoHaveSeen(data, row);
  return ListOfUsers(model, options, owners, admits, [&](ListLimits limits) {
    std::vector<int32_t> excluded;
    std::ranges::set_union(limits.excluded, owners, std::back_inserter(excluded));
    limits.excluded = excluded;
    return data.scorer->Audience(data, row, limits);
  });
}

}  // namespace models

Ranking Model::SimilarUsers(std::string_view user, const ListOptions& options) const {
  return models::SimilarUsersOf(*this, user, options, [](int32_t) { return true; });
}

Ranking Model::Audience(std::string_view item, const ListOptions& options) const {
  return models::AudienceOf(*this, item, options, [](int32_t) { return true; });
}

}  // namespace walnut
