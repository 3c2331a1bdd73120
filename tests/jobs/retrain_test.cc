#include "walnut/retrain.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "core/random.h"

namespace walnut {
namespace {

// Each of 60 users takes `each` items from their own group's 30, whose ids start with `prefix`.
Log GroupedEvents(int64_t first_time, int each, const std::string& prefix = "") {
  Random random(first_time);
  std::vector<Event> events;
  for (int64_t user = 0; user < 60; ++user) {
    for (int i = 0; i < each; ++i) {
      events.push_back({.user = std::to_string(user),
                        .item = prefix + std::to_string(user % 3 * 30 + random.Below(30)),
                        .time = first_time + i});
    }
  }
  return Log::FromEvents(events);
}

Model SmallModelToRetrain() { return Train(GroupedEvents(0, 15), {.factors = 4, .epochs = 3, .tune = false}); }

TEST(Retrain, WithoutEventsItIsUndecidedAndRepeatsTheModel) {
  const Model old = SmallModelToRetrain();
  const Retrained result = Retrain(old);
  EXPECT_EQ(result.gate.verdict, GateVerdict::kUndecided);
  EXPECT_TRUE(result.model.has_value());
  EXPECT_EQ(result.model.value_or(old).ToBytes(), old.ToBytes());
}

TEST(Retrain, TheNewModelHoldsTheJudgedEventsToo) {
  const Model old = SmallModelToRetrain();
  const Retrained result = Retrain(old, GroupedEvents(100, 9));
  EXPECT_EQ(result.gate.verdict, GateVerdict::kPassed) << result.gate.reason;
  EXPECT_GT(result.gate.judged_pairs, 60);
  EXPECT_EQ(result.model.value_or(old).info().events, 60 * (15 + 9));
}

TEST(Retrain, ARefusalGivesNoModelUnlessItIsForced) {
  const Model old = SmallModelToRetrain();
  const Log renamed = GroupedEvents(100, 9, "sku-");
  const Retrained refused = Retrain(old, renamed);
  EXPECT_FALSE(refused.model.has_value());
  EXPECT_THAT(refused.gate.objections, testing::Contains(testing::Field(&GateFinding::check, "unknown_items")));
  EXPECT_TRUE(Retrain(old, renamed, {.force = true}).model.has_value());
}

}  // namespace
}  // namespace walnut
