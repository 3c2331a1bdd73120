#include "core/dispatch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "core/errors.h"
#include "walnut/runtime.h"

namespace walnut {
namespace {

struct Target {
  Isa isa;
  std::string_view name;
  int64_t highway_bits;
};

// The target for a CPU with none of the others. Highway 1.0.3 has only plain C++ for it. Later releases compile for
// SSE2 in its place, which every x86-64 CPU has.
#ifdef HWY_SSE2
constexpr int64_t kPlainTargets = HWY_SSE2 | HWY_EMU128 | HWY_SCALAR;
#else
constexpr int64_t kPlainTargets = HWY_EMU128 | HWY_SCALAR;
#endif

constexpr std::array<Target, 6> kTargets = {{
    {Isa::kAvx512Vnni, "avx512vnni", HWY_AVX3},
    {Isa::kAvx512, "avx512", HWY_AVX3},
    {Isa::kAvx2, "avx2", HWY_AVX2},
    {Isa::kSse4, "sse4", HWY_SSE4},
    {Isa::kNeon, "neon", HWY_NEON | (HWY_ARCH_ARM ? HWY_STATIC_TARGET : 0)},
    {Isa::kScalar, "scalar", kPlainTargets& HWY_STATIC_TARGET},
}};

bool HasVnni() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512vnni");
#else
  return false;
#endif
}

bool IsAvailable(const Target& target) {
  // Asked before any is disabled. The compiler's own target always runs, although Highway denies NEON to a CPU without
  // AES, such as the Raspberry Pi 4's.
  static const int64_t supported = (hwy::SupportedTargets() | HWY_STATIC_TARGET) & HWY_TARGETS;
  return (target.highway_bits & supported) != 0 && (target.isa != Isa::kAvx512Vnni || HasVnni());
}

const Target* Activate(std::string_view name) {
  const auto* target = std::ranges::find(kTargets, name, &Target::name);
  if (target == kTargets.end() || !IsAvailable(*target)) {
    throw InvalidArgument("the SIMD target {} is not available here; WALNUT_ISA may be one of {}", Quoted(name),
                          fmt::join(SimdTargets(), ", "));
  }
  hwy::DisableTargets(~target->highway_bits);
  return target;
}

std::atomic<const Target*>& Active() {
  static std::atomic<const Target*> active = [] {
    const char* forced = std::getenv("WALNUT_ISA");
    return Activate(forced != nullptr && *forced != '\0' ? forced : SimdTargets().front());
  }();
  return active;
}

}  // namespace

Isa ActiveIsa() { return Active().load(std::memory_order_relaxed)->isa; }

std::vector<std::string_view> SimdTargets() {
  std::vector<std::string_view> names;
  for (const Target& target : kTargets) {
    if (IsAvailable(target)) names.push_back(target.name);
  }
  return names;
}

std::string_view SimdTarget() { return Active().load()->name; }

void SetSimdTarget(std::string_view target) {
  std::atomic<const Target*>& active = Active();  // First, or the choice at start-up would undo this one.
  active = Activate(target);
}

}  // namespace walnut
