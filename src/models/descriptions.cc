#include "models/descriptions.h"

#include <string>
#include <vector>

namespace walnut::models {

Attributes WithoutErased(const Attributes& users, const data::EventLog& log) {
  std::vector<std::string> erased;
  for (const data::Source& source : log.sources) {
    if (!source.journal || source.journal->erasures.empty()) continue;
    for (int32_t row = 0; row < users.ids.size(); ++row) {
      if (source.journal->ErasureOf(users.ids.Key(row)) != nullptr) erased.emplace_back(users.ids.Key(row));
    }
  }
  return erased.empty() ? users : Without(users, erased);
}

Attributes WithFeatureColumns(const Attributes& users, const features::Space& space) {
  if (space.empty()) return {};
  std::vector<std::string> names;
  for (const features::Column& column : space.columns()) names.push_back(column.name);
  return WithColumns(users, names);
}

}  // namespace walnut::models
