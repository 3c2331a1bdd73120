#include "tables/oov_buckets.h"

#include <farmhash.h>

#include <algorithm>
#include <string>

namespace walnut::tables {

Tensor OovIds(const Tensor& keys, int64_t first, int64_t buckets) {
  const auto of_text = [=](const std::string& key) {
    return first + static_cast<int64_t>(util::Fingerprint64(key.data(), key.size()) % static_cast<uint64_t>(buckets));
  };
  const auto of_integer = [&](int64_t key) { return of_text(std::to_string(key)); };

  Tensor ids = Tensor::Uninitialized(DType::kInt64, keys.shape());
  const auto out = ids.Flat<int64_t>().begin();
  if (keys.dtype() == DType::kString) {
    std::ranges::transform(keys.Flat<std::string>(), out, of_text);
  } else if (keys.dtype() == DType::kInt64) {
    std::ranges::transform(keys.Flat<int64_t>(), out, of_integer);
  } else {
    std::ranges::transform(keys.Flat<int32_t>(), out, of_integer);
  }
  return ids;
}

}  // namespace walnut::tables
