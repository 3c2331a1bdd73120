#include "walnut/dtype.h"

#include <array>

#include "core/errors.h"

namespace walnut {
namespace {

struct Traits {
  std::string_view name;
  size_t size;
};

// In the order of the enumerators.
constexpr std::array<Traits, 8> kTraits = {{{"bool", sizeof(bool)},
                                            {"int8", sizeof(int8_t)},
                                            {"int32", sizeof(int32_t)},
                                            {"int64", sizeof(int64_t)},
                                            {"float32", sizeof(float)},
                                            {"float64", sizeof(double)},
                                            {"string", sizeof(std::string)},
                                            {"resource", sizeof(ResourceHandle)}}};

const Traits& TraitsOf(DType dtype) {
  const auto index = static_cast<size_t>(dtype);
  if (index >= kTraits.size()) throw InvalidArgument("{} is not the number of a dtype", static_cast<int>(dtype));
  return kTraits[index];
}

}  // namespace

std::string_view Name(DType dtype) { return TraitsOf(dtype).name; }

size_t SizeOf(DType dtype) { return TraitsOf(dtype).size; }

DType ParseDType(std::string_view name) {
  std::string known;
  for (size_t index = 0; index < kTraits.size(); ++index) {
    if (kTraits[index].name == name) return static_cast<DType>(index);
    known.append(index == 0 ? "" : ", ").append(kTraits[index].name);
  }
  throw InvalidArgument("expected a dtype ({}), got {}", known, Quoted(name));
}

}  // namespace walnut
