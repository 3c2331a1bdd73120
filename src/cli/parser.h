#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace walnut::cli {

// Parses the words after the command's name. Throws UsageError, and whatever jobs::Options::Set throws.
Invocation Parse(const Command& command, std::span<const std::string> words);

}  // namespace walnut::cli
