// TensorFlow's buckets for keys that are out of a vocabulary.
#pragma once

#include <cstdint>

#include "walnut/tensor.h"

namespace walnut::tables {

// Returns `first + Fingerprint64(key) % buckets` for each key, as int64. An integer is hashed as its decimal text.
// Trained models depend on these ids, so the hash can never change.
Tensor OovIds(const Tensor& keys, int64_t first, int64_t buckets);

}  // namespace walnut::tables
