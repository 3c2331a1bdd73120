// Keeps the server inside the memory that its process may use. Under a control group nothing else can, since the kernel
// kills the process without a warning.
#pragma once

#include <filesystem>

#include "serve/options.h"

namespace walnut::serve {

// Lowers the bounds on live state and on request bodies to shares of what is left beside the model, and logs what it
// lowers. A live bound that the user gave stays. Call it before the server starts a thread.
void FitToMemory(ServeOptions& options, bool is_live_bound_given);

// Throws ResourceExhausted unless the model's file fits in the memory that is left, as beside the model that it
// replaces.
void RequireRoomToLoad(const std::filesystem::path& model);

}  // namespace walnut::serve
