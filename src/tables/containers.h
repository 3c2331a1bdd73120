// The process's tables by container and name, beyond what walnut/table.h shows of them. Any thread may call these.
#pragma once

#include <string_view>

#include "core/function_ref.h"
#include "walnut/table.h"

namespace walnut::tables {

// All three check the container's name, and put "localhost" for an empty one. A name that the user picks is checked
// too, so that it cannot be a private one, which is new each time.
ResourceHandle NodeHandle(std::string_view container, std::string_view node_name);
ResourceHandle SharedHandle(std::string_view container, std::string_view name);
ResourceHandle PrivateHandle(std::string_view container);

// The table that has this handle, which must have these dtypes, or else the one that `make` returns, which gets it.
Table FindOrCreate(const ResourceHandle& handle, DType key_dtype, DType value_dtype, FunctionRef<Table()> make);

// Frees the name, if it is taken.
void Unregister(const ResourceHandle& handle);

}  // namespace walnut::tables
