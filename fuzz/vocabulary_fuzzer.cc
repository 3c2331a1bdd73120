// The first four bytes choose the dtypes and the options; the rest is the file. Loading it must either fail cleanly or
// give a table that finds what it exports.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "walnut/error.h"
#include "walnut/table.h"

namespace walnut {
namespace {

constexpr std::array kDTypes = {DType::kString, DType::kInt64, DType::kInt32, DType::kFloat32, DType::kFloat64};
constexpr size_t kKeyDTypes = 3;
constexpr size_t kHeaderBytes = 4;

void Require(bool condition) {
  if (!condition) std::abort();
}

std::string FileWith(const uint8_t* data, size_t size) {
  static const int descriptor = memfd_create("vocabulary", 0);
  Require(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, data, size, 0) == static_cast<ssize_t>(size));
  return "/proc/self/fd/" + std::to_string(descriptor);
}

void Load(const uint8_t* header, const std::string& file) {
  Table table = Table::Static(kDTypes[header[0] % kKeyDTypes], kDTypes[header[0] / kKeyDTypes % kDTypes.size()]);
  const TextFileOptions options{.key_index = header[1] % 5 - 2,
                                .value_index = header[1] / 5 % 5 - 2,
                                .vocab_size = header[2] < 128 ? -1 : header[2] % 8,
                                .delimiter = static_cast<char>(header[3])};
  try {
    table.InitializeFromTextFile(file, options);
  } catch (const Error&) {
    Require(!table.initialized());
    return;
  }
  const auto [keys, values] = table.Export();
  Require(keys.size() > 0 && keys.size() == table.size());
  table.Initialize(keys, values);  // Throws unless the mapping is the same.
}

}  // namespace
}  // namespace walnut

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using walnut::kHeaderBytes;
  if (size >= kHeaderBytes) walnut::Load(data, walnut::FileWith(data + kHeaderBytes, size - kHeaderBytes));
  return 0;
}
