// Estimates the memory that fitting and tuning take, so that both can stay within what the process may use.
#pragma once

#include <cstdint>

#include "models/tuning.h"

namespace walnut::models {

// Returns the bytes that one fit takes beyond its pairs, with `width` numbers for each user and item.
double FitBytes(const LogSize& size, int64_t width);

// Returns the same with the pairs and the pairs' weights, and a margin for what the estimate leaves out.
double TrainingBytes(const LogSize& size, int factors);

// Returns the bytes that a search at `factors` takes on a log of this size, with its held-out copy of the events.
double SearchBytes(const LogSize& size, int factors);

}  // namespace walnut::models
