// Run-time choice of the SIMD target. A kernel's source includes this before any Highway header:
//
//   #include "core/dispatch.h"
//   #undef HWY_TARGET_INCLUDE
//   #define HWY_TARGET_INCLUDE "kernels/example.cc"
//   #include <hwy/foreach_target.h>
//   #include <hwy/highway.h>
#pragma once

// SSSE3 is not worth its build time. The bits below HWY_AVX3 are its later variants, of which Highway 1.0.3's AVX3_DL
// checks for one VNNI extension and emits another. SVE's vectors have no size, so they cannot form the arrays that
// hold a kernel's tile; those CPUs run NEON.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | (HWY_AVX3 - 1) | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

// Selects the version of `function` that was compiled for the active target. Give `function` to HWY_EXPORT first.
#define WALNUT_DISPATCH(function) (::walnut::ActiveIsa(), HWY_DYNAMIC_DISPATCH(function))

namespace walnut {

enum class Isa { kAvx512Vnni, kAvx512, kAvx2, kSse4, kNeon, kScalar };

// Returns the active SIMD target. The first call reads WALNUT_ISA, and throws if this CPU lacks the target named there.
Isa ActiveIsa();

}  // namespace walnut
