// What every exact solver does with a singular system.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/symmetric.h"

namespace walnut::als {

// Solves the system that set_up() makes, and returns whether it is regular. Rounding can leave a sum of too few terms
// with positive pivots, so a caller who knows of that says so.
//
// A singular one gets a slight ridge, and so nearly its shortest solution. Dropping the dependent unknowns would solve
// it too, but what remains is often so ill-conditioned that a real direction goes with them, and later sweeps never
// regain that rank.
template <typename SetUp>
bool SolveEvenIfSingular(kernels::SymmetricSystem& system, bool has_too_few_terms, const SetUp& set_up) {
  constexpr float kRidge = 1e-5F;  // As a share of the largest diagonal element: well above float32's rounding.
  if (!has_too_few_terms) {
    set_up();
    if (system.Solve()) return true;
  }
  set_up();
  float largest = 0;
  for (int64_t i = 0; i < system.size(); ++i) largest = std::max(largest, system.lhs()(i, i));
  for (int64_t i = 0; i < system.size(); ++i) system.lhs()(i, i) += kRidge * largest;
  system.Solve();
  return false;
}

// The same for a system that is set up already, at the cost of a copy.
inline bool SolveEvenIfSingular(kernels::SymmetricSystem& system) {
  const kernels::SymmetricSystem given = system;
  return SolveEvenIfSingular(system, false, [&] { system = given; });
}

}  // namespace walnut::als
