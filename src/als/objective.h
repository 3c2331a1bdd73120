#pragma once

#include <cmath>
#include <cstdint>

namespace walnut::als {

// The WALS objective. Let V be the factors of the fixed side. A row has n entries, each with a weight w_e, a value a_e
// and a row v of V. The row's factors u solve
//
//   (w0 VᵀV + Ridge(n, rows of V) I + Σ w_e v vᵀ) u = Σ (w0 + w_e) a_e v
//
// Every cell's weight must be non-negative: w0 >= 0 and w0 + w_e >= 0.
struct Objective {
  double unobserved_weight = 0;  // w0
  double regularization = 0;
  double frequency_scaling = 0;  // Zero gives the same ridge to every row.

  double Ridge(int64_t entries, int64_t other_side_rows) const {
    if (frequency_scaling == 0) return regularization;
    const double mass = static_cast<double>(entries) + unobserved_weight * static_cast<double>(other_side_rows);
    return regularization * (frequency_scaling == 1 ? mass : std::pow(mass, frequency_scaling));
  }
};

}  // namespace walnut::als
