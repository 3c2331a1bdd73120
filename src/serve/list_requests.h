// Reads what the routes that answer with lists have in common: the rules, and who is asking.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/retrieval/filter.h"
#include "serve/routes.h"

namespace walnut::serve {

// Each throws InvalidArgument for a rule that is malformed, and NotFound for one on a column that the model lacks.
ListOptions ListOptionsOf(const Argument& given);
models::Filter FilterOf(const RequestContext& context, std::optional<std::span<const int32_t>> subjects = std::nullopt);
std::vector<std::string> ShownColumnsOf(const RequestContext& context);

// These read the rules for another model than the request's own, as a batch needs to in a trial.
models::Filter FilterOf(const Argument& given, const Model& model,
                        std::optional<std::span<const int32_t>> subjects = std::nullopt);
std::vector<std::string> ShownColumnsOf(const Argument& given, const Model& model);

// Returns the request's user, if it names one, with the request's history added to their events. Whatever the model
// lacks of the history and the features is added to `unknown`.
Visitor VisitorOf(const RequestContext& context, std::vector<std::string>& unknown);

// Returns the error for a request about a user whom the server does not know.
Error NoUser(const RequestContext& context);

}  // namespace walnut::serve
