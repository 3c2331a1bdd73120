#include "formats/numpy.h"

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "core/arithmetic.h"
#include "core/buffer.h"
#include "io/atomic_file.h"

namespace walnut::formats {

// Version 1.0 of the format has a magic string, the length of a Python dict, that dict padded to a line, and the
// elements.
void WriteNumpy(const std::filesystem::path& path, std::span<const float> elements, int64_t rows, int64_t cols) {
  constexpr std::string_view kMagic("\x93NUMPY\x01\x00", 8);
  constexpr int64_t kPreambleBytes = kMagic.size() + 2;
  std::string dict = fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", rows, cols);
  dict.resize(RoundUp(kPreambleBytes + std::ssize(dict) + 1, kAlignment) - kPreambleBytes, ' ');
  dict.back() = '\n';

  io::AtomicFile file(path);
  file.Write(std::string(kMagic) + static_cast<char>(dict.size()) + '\0' + dict);
  file.Write({reinterpret_cast<const char*>(elements.data()), elements.size_bytes()});
  file.Commit();
}

}  // namespace walnut::formats
