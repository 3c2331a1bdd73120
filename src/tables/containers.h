// The internal interface to the process's registry of tables, by container and name. Any thread may call these.
#pragma once

#include <string_view>

#include "core/function_ref.h"
#include "walnut/table.h"

namespace walnut::tables {

// These make handles. Each validates the container's name, and uses "localhost" for an empty one. PrivateHandle
// generates a new name on every call. SharedHandle also validates the user's name, so that it cannot equal a generated
// one.
ResourceHandle NodeHandle(std::string_view container, std::string_view node_name);
ResourceHandle SharedHandle(std::string_view container, std::string_view name);
ResourceHandle PrivateHandle(std::string_view container);

// Returns the table registered under `handle`, which must have these dtypes. If there is none, registers and returns
// the result of `make`.
Table FindOrCreate(const ResourceHandle& handle, DType key_dtype, DType value_dtype, FunctionRef<Table()> make);

// Removes the handle's table from the registry, if it is there.
void Unregister(const ResourceHandle& handle);

}  // namespace walnut::tables
