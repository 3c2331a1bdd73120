// The fastest that this machine does each kind of work that bounds a benchmark, on the SIMD target in use.
#include <algorithm>
#include <atomic>

#include "contestant.h"
#include "core/buffer.h"
#include "core/dispatch.h"
#include "core/parallel.h"
#include "core/prefetch.h"
#include "core/random.h"
#include "core/stopwatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/ceilings.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/int8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace walnut::bench::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace simd = kernels::HWY_NAMESPACE;
using simd::kQuads;

std::atomic<int32_t> sink;  // Results go here, and operands come from here, so that the compiler can drop no work.

// Runs `step` in enough independent chains to hide its latency, and returns how many lanes it worked on.
template <class D, typename Step>
HWY_INLINE double RunChains(D d, const Step& step) {
  constexpr int kChains = 12;
  constexpr int kSteps = 1 << 20;
  hn::Vec<D> chains[kChains];
  WALNUT_UNROLL for (auto& chain : chains) chain = hn::Set(d, static_cast<hn::TFromD<D>>(sink % 2));
  for (int i = 0; i < kSteps; ++i) {
    WALNUT_UNROLL for (auto& chain : chains) chain = step(chain);
  }
  WALNUT_UNROLL for (const auto& chain : chains) sink = hn::GetLane(hn::BitCast(kQuads, chain));
  return static_cast<double>(kChains * hn::Lanes(d)) * kSteps;
}

// These return how much work they did. A product and its sum are two operations.
double MultiplyFloats() {
  const hn::ScalableTag<float> d;
  const auto half = hn::Set(d, 0.5F);
  return 2 * RunChains(d, [&](auto x) HWY_ATTR { return hn::MulAdd(x, half, half); });
}

double MultiplyBytes() {
  const simd::Quads fixed = hn::Set(kQuads, sink.load());
  const auto run = [](const auto& step) HWY_ATTR { return 2 * 4 * RunChains(kQuads, step); };
  // The operand that a multiplier prepares stays fixed, as a tile shares that work.
  if (simd::HasDotMultiplier()) return run([&](auto x) HWY_ATTR { return simd::DotMultiplier{fixed}.AddTo(x, x); });
  return run([&](auto x) HWY_ATTR {
    using Base = simd::BaseMultiplier;
    return Base::kIsBiased ? Base{x}.AddTo(x, fixed) : Base{fixed}.AddTo(x, x);
  });
}

// Reads four streams at once, which keeps more requests in flight than one does.
double Stream(std::span<const int32_t> words, int passes) {
  constexpr int kStreams = 4;
  const size_t length = words.size() / kStreams / 16 * 16;
  simd::Quads sums[kStreams];
  WALNUT_UNROLL for (auto& sum : sums) sum = hn::Zero(kQuads);
  for (int pass = 0; pass < passes; ++pass) {
    for (size_t i = 0; i < length; i += hn::Lanes(kQuads)) {
      WALNUT_UNROLL for (int s = 0; s < kStreams; ++s) {
        sums[s] = hn::Add(sums[s], hn::LoadU(kQuads, &words[s * length + i]));
      }
    }
  }
  WALNUT_UNROLL for (const auto& sum : sums) sink = hn::GetLane(hn::SumOfLanes(kQuads, sum));
  return static_cast<double>(sizeof(int32_t) * kStreams * length) * passes;
}

// Reads words at random, each prefetched well ahead.
double Gather(std::span<const int32_t> words) {
  constexpr int kReads = 1 << 20;
  constexpr int kAhead = 64;
  Random random(sink);
  const int32_t* pending[kAhead];
  std::ranges::fill(pending, words.data());
  int32_t total = 0;
  for (int i = 0; i < kReads; ++i) {
    total += *pending[i % kAhead];
    Prefetch(pending[i % kAhead] = &words[random.Below(std::ssize(words))]);
  }
  sink = total ^ static_cast<int32_t>(random.Next());
  return kReads;
}

}  // namespace
}  // namespace walnut::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace walnut::bench {
namespace {

HWY_EXPORT(MultiplyFloats);
HWY_EXPORT(MultiplyBytes);
HWY_EXPORT(Stream);
HWY_EXPORT(Gather);

}  // namespace

// The kinds take turns and the best turn counts, because a virtual machine has its cores to itself only at times.
std::map<std::string, double> MeasureCeilings(double budget) {
  constexpr int64_t kMegabyte = (1 << 20) / sizeof(int32_t);
  const Buffer<int32_t> words(512 * kMegabyte, 1);
  std::map<std::string, double> best;
  const auto time = [&](const std::string& kind, FunctionRef<double(int64_t, int64_t)> work_of_thread) {
    const Stopwatch watch;
    const double amount = ParallelSum(ThreadCount(), 1, work_of_thread);
    best[kind] = std::max(best[kind], amount / watch.seconds());
  };
  const auto time_stream = [&](const std::string& kind, int64_t words_each, int passes) {
    time(kind, [&](int64_t thread, int64_t) {
      return WALNUT_DISPATCH(Stream)(std::span(words).subspan(thread * words_each, words_each), passes);
    });
  };
  for (const Stopwatch all; best.empty() || all.seconds() < budget;) {
    time("flops", [](int64_t, int64_t) { return WALNUT_DISPATCH(MultiplyFloats)(); });
    time("int8_ops", [](int64_t, int64_t) { return WALNUT_DISPATCH(MultiplyBytes)(); });
    time_stream("l2_bytes", kMegabyte / 4, 2048);
    time_stream("l3_bytes", 8 * kMegabyte / ThreadCount(), 64);
    time_stream("memory_bytes", std::ssize(words) / ThreadCount(), 1);
    time("misses", [&](int64_t, int64_t) { return WALNUT_DISPATCH(Gather)(words); });
  }
  return best;
}

}  // namespace walnut::bench
#endif
