// The suite that every kind of model must pass, and the logs that it runs on.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "models/fit.h"
#include "support/errors.h"
#include "walnut/model.h"

namespace walnut::test {

using Strings = std::vector<std::string>;

inline constexpr int64_t kDay = int64_t{86'400} * 1'000'000;

// 90 users, u0 to u89, rate the items i0 to i59 on days 1 to 100. Those with one remainder by 3 go together: a user
// has mostly such items, and rates them higher.
std::vector<Event> TasteEvents();

// From text such as "ann:a ann:b bob:a". Each event has the value 4, and comes a day after the one before it.
Log LogOf(std::string_view pairs, int64_t first_day = 200);

Strings IdsOf(const Ranking& ranking);
Strings SeenBy(const Model& model, std::string_view user);

// List `index` of a batch, in the form of a single answer.
std::vector<Scored> ListOf(const Model& model, const Rankings& rankings, int64_t index);

struct KindCase {
  std::string name;
  Settings settings;

  friend void PrintTo(const KindCase& kind, std::ostream* out) { *out << kind.name; }
};

// A test of this fixture runs on each row of the table in kinds.cc.
class EveryKind : public testing::TestWithParam<KindCase> {
 protected:
  static const Settings& settings() { return GetParam().settings; }
  static Model Fit(const Log& log) { return models::Fit(log, settings()); }

  const Model model_ = Fit(Log::FromEvents(TasteEvents()));
};

// The kinds whose score is a dot product.
class EveryKindWithFactors : public EveryKind {};

// All kinds but popularity, which knows nothing of a user.
class EveryPersonalKind : public EveryKind {};

// The kinds that are in both of those sets.
class EveryPersonalKindWithFactors : public EveryKind {};

// The kinds that alternating least squares fits.
class EveryAlternatingKind : public EveryKind {};

}  // namespace walnut::test
