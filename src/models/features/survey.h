// Recognises what the columns of a table hold, so that nothing has to be declared.
#pragma once

#include <string>
#include <vector>

#include "models/catalogue/attributes.h"
#include "models/features/tokens.h"
#include "walnut/features.h"

namespace walnut::models::features {

inline constexpr int kMostColumns = 64;

struct SurveyedColumn {
  Column column;
  std::string left_out;  // As in a FeatureColumn. If it is not empty, only the column's name has a meaning.
};

// Returns a verdict on each column that the choice names, or on all of them under Auto. A column that is named is taken
// even if it looks like ids or URLs. Requires that the table has the named columns.
std::vector<SurveyedColumn> Survey(const Attributes& table, const FeatureChoice& choice);

}  // namespace walnut::models::features
