#include "data/read/columns/event_lists.h"

#include <optional>
#include <vector>

#include "data/read/columns/lookup.h"

namespace walnut::data {

void NameKeysOfList(const std::string& list, Layout& inner) {
  std::string singular = list.substr(list.rfind('.') + 1);
  if (singular.ends_with('s')) singular.pop_back();
  for (Column& key : inner.columns) {
    key.aliases = {key.name, singular + " " + key.name};
    key.name = list + "." + key.name;
  }
}

int CaseForList(const Layout& outer, const Layout& inner, const ReadOptions& options) {
  const auto best = [](const Layout& layout, Role role, const std::string& given) -> std::optional<NameMatch> {
    if (!given.empty()) return FindColumn(layout, given) ? std::optional(NameMatch::kUsual) : std::nullopt;
    const std::vector<Candidate> candidates = Candidates(layout, role);
    return candidates.empty() ? std::nullopt : std::optional(candidates[0].fit.match);
  };
  const auto supplies = [&](Role role, const std::string& given) {
    const std::optional<NameMatch> outside = best(outer, role, given);
    const std::optional<NameMatch> inside = best(inner, role, given);
    return inside && *inside < NameMatch::kStandIn && (!outside || *outside >= NameMatch::kStandIn);
  };
  if (supplies(Role::kItem, options.item_column)) return 3;
  if (!best(outer, Role::kUser, options.user_column) && supplies(Role::kUser, options.user_column)) return 2;
  if (best(outer, Role::kItem, options.item_column)) return 0;
  return outer.columns.size() - Candidates(outer, Role::kTime).size() < 2 || best(inner, Role::kTime, "") ? 1 : 0;
}

}  // namespace walnut::data
