// Small logs and models for the tests of evaluation.
#pragma once

#include <cstdint>
#include <string_view>

#include "walnut/log.h"
#include "walnut/model.h"
#include "walnut/settings.h"

namespace walnut::test {

// From words such as "ann:a", "ann:a@3" (on day 3) and "ann:a=4.5" (a value).
Log Pairs(std::string_view words);

// 300 users with 12 events each, at random times. With more than one taste, a user picks only among the items of
// theirs; with one, the log is pure noise.
Log Listeners(int tastes, uint64_t seed);

Model Popular(const Log& log);
Model Wals(const Log& log, Feedback feedback = Feedback::kImplicit);

}  // namespace walnut::test
