// Counts the tokens of a column, to find those worth learning.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "models/catalogue/attributes.h"
#include "models/features/tokens.h"

namespace walnut::models::features {

struct SharedToken {
  uint64_t token = 0;
  double share = 0;  // Of the table's rows, df / N.
};

struct ColumnVocabulary {
  std::vector<SharedToken> tokens;  // Those of at least two rows.
  bool is_cut = false;              // Whether a limit cut some cell short.
};

// A large column is counted on a sample of its rows, which bounds the memory.
ColumnVocabulary CountTokens(const Attributes& table, const Column& column);

// Returns each token's bytes, which are its key in a StringIndex. They point into `tokens`.
std::vector<std::string_view> KeysOf(std::span<const uint64_t> tokens);

}  // namespace walnut::models::features
