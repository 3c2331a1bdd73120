#include "formats/numpy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <string_view>

#include "core/arithmetic.h"
#include "core/buffer.h"
#include "io/atomic_file.h"

namespace walnut::formats {

// Version 1.0 of the format has a magic string, the length of a Python dict, that dict padded to a line, and the
// elements.
void WriteNumpy(const std::filesystem::path& path, const Tensor& tensor) {
  constexpr std::string_view kMagic("\x93NUMPY\x01\x00", 8);
  constexpr int64_t kPreambleBytes = kMagic.size() + 2;
  std::string dict = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 IsFloat(tensor.dtype()) ? 'f' : 'i', SizeOf(tensor.dtype()),
                                 fmt::join(tensor.shape().sizes(), ", "), tensor.rank() == 1 ? "," : "");
  dict.resize(RoundUp(kPreambleBytes + std::ssize(dict) + 1, kAlignment) - kPreambleBytes, ' ');
  dict.back() = '\n';

  io::AtomicFile file(path);
  file.Write(std::string(kMagic) + static_cast<char>(dict.size()) + '\0' + dict);
  file.Write({static_cast<const char*>(tensor.data()), tensor.bytes()});
  file.Commit();
}

}  // namespace walnut::formats
