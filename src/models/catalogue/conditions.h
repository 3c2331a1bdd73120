// Translates a caller's condition into a term of the index.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/catalogue/attribute_index.h"
#include "walnut/model.h"

namespace walnut::models {

// Reads text such as "genre=jazz", "price<=20" or "same:brand". The first operator divides it, so a value may have any
// character. Returns nothing if the text is not a condition. Spell gives the text back.
std::optional<Condition> ReadCondition(std::string_view text);
std::string Spell(const Condition& condition);

inline bool NamesTheItem(const Condition& condition) {
  return condition.relation == Relation::kSameAsItem || condition.relation == Relation::kOtherThanItem;
}

// `subjects` are the items that the question is about, or nothing if it is not about items. Throws InvalidArgument for
// a column that the table lacks, and for a comparison that does not suit the column's type.
Term TermOf(const AttributeIndex& index, const Condition& given, std::optional<std::span<const int32_t>> subjects);

// Returns, in the form "genre=jaz", each text that the term rules out though no item has it. It is probably misspelt.
std::vector<std::string> UnknownExclusions(const AttributeIndex& index, const Term& term);

}  // namespace walnut::models
