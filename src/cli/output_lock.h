#pragma once

#include <fmt/core.h>

#include "cli/command.h"
#include "io/file_lock.h"

namespace walnut::cli {

// A command that changes a model holds this from before its load until its save, so that a second command waits and
// then starts from the first one's result.
inline io::FileLock LockOutput(const Invocation& invocation, Console& console) {
  const std::filesystem::path& file = invocation.options.output;
  return io::FileLock(file, [&] { console.Note(fmt::format("waiting for another writer of {}\n", file.string())); });
}

}  // namespace walnut::cli
