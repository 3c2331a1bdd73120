#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <thread>
#include <vector>

#include "core/buffer.h"
#include "core/errors.h"
#include "core/parallel.h"
#include "core/progress.h"
#include "core/random.h"
#include "support/errors.h"
#include "walnut/runtime.h"

namespace walnut {
namespace {

using test::Fails;

TEST(ParallelFor, VisitsTheSameBlocksOnAnyNumberOfThreads) {
  for (const int threads : {1, 2, 8}) {
    const RunScope scope({.threads = threads});
    std::vector<int64_t> ends(4);
    ParallelFor(100, 32, [&](int64_t begin, int64_t end) { ends.at(begin / 32) = end; });
    EXPECT_THAT(ends, testing::ElementsAre(32, 64, 96, 100));
  }
}

TEST(ParallelFor, Nests) {
  const RunScope scope({.threads = 3});
  const auto length = [](int64_t begin, int64_t end) { return static_cast<double>(end - begin); };
  EXPECT_EQ(ParallelSum(20, 1, [&](int64_t, int64_t) { return ParallelSum(50, 7, length); }), 1000);
}

TEST(ParallelFor, RethrowsAnErrorFromAnyBlock) {
  const auto fail_late = [](int64_t begin, int64_t) {
    if (begin == 77) throw NotFound("block {}", begin);
  };
  EXPECT_TRUE(Fails([&] { ParallelFor(100, 1, fail_late); }, ErrorCode::kNotFound, {"block 77"}));
}

TEST(RunScope, RefusesANegativeThreadCount) {
  EXPECT_TRUE(Fails([] { const RunScope scope({.threads = -1}); }, ErrorCode::kInvalidArgument, {"threads"}));
}

TEST(Stage, ReportsOnlyTheOutermostAndCancelsFromWithin) {
  std::vector<std::string> stages;
  const RunScope scope({.progress = [&](const Progress& progress) {
    stages.emplace_back(progress.stage);
    return stages.size() < 2;
  }});
  const auto work = [] {
    const Stage outer("tuning", 1);
    Stage inner("training", 0);
    for (int step = 0; step < 10'000; ++step) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      inner.Advance();
    }
  };
  EXPECT_TRUE(Fails(work, ErrorCode::kCancelled, {"tuning"}));
  EXPECT_THAT(stages, testing::ElementsAre("tuning", "tuning"));
}

TEST(SimdTarget, RefusesAnUnknownNameAndListsTheChoices) {
  const std::string_view before = SimdTarget();
  EXPECT_TRUE(Fails([] { SetSimdTarget("mmx"); }, ErrorCode::kInvalidArgument, {"mmx", SimdTargets().back()}));
  EXPECT_EQ(SimdTarget(), before);
}

TEST(Buffer, IsAlignedAndRefusesWhatCannotFit) {
  EXPECT_EQ(reinterpret_cast<uintptr_t>(Buffer<char>(3).data()) % kAlignment, 0);
  EXPECT_TRUE(Fails([] { const Buffer<char> huge(size_t{1} << 50); }, ErrorCode::kResourceExhausted, {"TB"}));
}

TEST(Quoted, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(Quoted("é\x1b[2J\n"), R"("é\x1b[2J\n")");
  EXPECT_LT(Quoted(std::string(1000, 'x')).size(), 100);
}

TEST(Random, NormalHasZeroMeanAndUnitVariance) {
  constexpr int kDraws = 200'000;
  Random random(0);
  double sum = 0;
  double squares = 0;
  for (int draw = 0; draw < kDraws; ++draw) {
    const double x = random.Normal();
    sum += x;
    squares += x * x;
  }
  EXPECT_NEAR(sum / kDraws, 0, 0.01);
  EXPECT_NEAR(squares / kDraws, 1, 0.01);
}

}  // namespace
}  // namespace walnut
