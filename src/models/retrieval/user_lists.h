// The questions that list users. A server narrows them to the users whom it may name.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/function_ref.h"
#include "walnut/model.h"

namespace walnut::models {

// These do what Model::SimilarUsers and Model::Audience do, among the users for whose rows `admits` is true. It is
// asked only about the best.
Ranking SimilarUsersOf(const Model& model, std::string_view user, const ListOptions& options,
                       FunctionRef<bool(int32_t user)> admits);
Ranking AudienceOf(const Model& model, std::string_view item, const ListOptions& options,
                   FunctionRef<bool(int32_t user)> admits);

}  // namespace walnut::models
