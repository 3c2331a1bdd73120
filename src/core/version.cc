#include "walnut/runtime.h"

namespace walnut {

std::string_view Version() { return WALNUT_VERSION; }

}  // namespace walnut
