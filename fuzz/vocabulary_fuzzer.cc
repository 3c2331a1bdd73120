// The first four bytes choose the dtypes and the options; the rest is the file. Loading it must either fail cleanly or
// give a table that finds what it exports.
#include <algorithm>
#include <array>

#include "fuzzing.h"
#include "walnut/error.h"
#include "walnut/table.h"

namespace walnut::fuzz {
namespace {

constexpr std::array kDTypes = {DType::kString, DType::kInt64, DType::kInt32, DType::kFloat32, DType::kFloat64};
constexpr size_t kKeyDTypes = 3;
constexpr size_t kHeaderBytes = 4;

void Load(std::span<const uint8_t> header, std::span<const uint8_t> text) {
  Table table = Table::Static(kDTypes[header[0] % kKeyDTypes], kDTypes[header[0] / kKeyDTypes % kDTypes.size()]);
  const TextFileOptions options{.key_index = header[1] % 5 - 2,
                                .value_index = header[1] / 5 % 5 - 2,
                                .vocab_size = header[2] < 128 ? -1 : header[2] % 8,
                                .delimiter = static_cast<char>(header[3])};
  try {
    table.InitializeFromTextFile(FileOf(text), options);
  } catch (const Error&) {
    Require(!table.initialized());
    return;
  }
  const auto [keys, values] = table.Export();
  Require(keys.size() > 0 && keys.size() == table.size());
  Require(keys.size() <= std::ranges::count(text, '\n') + 1);
  table.Initialize(keys, values);  // Throws unless the mapping is the same.
}

}  // namespace
}  // namespace walnut::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using walnut::fuzz::kHeaderBytes;
  if (size >= kHeaderBytes) walnut::fuzz::Load({data, kHeaderBytes}, {data + kHeaderBytes, size - kHeaderBytes});
  return 0;
}
