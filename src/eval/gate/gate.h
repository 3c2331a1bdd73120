// Decides whether a retrained model may replace the old one. docs/retraining.md has the method.
#pragma once

#include <cstdint>

#include "core/function_ref.h"
#include "walnut/retrain.h"

namespace walnut::eval::gate {

// `log` may be null, and may repeat events that `old` holds. `retrain` is called at most once, with a part of the log,
// and must return a model that is trained afresh on that part and on all of `old`.
Gate Decide(const Model& old, const Log* log, uint64_t seed, FunctionRef<Model(const Log&)> retrain);

}  // namespace walnut::eval::gate
