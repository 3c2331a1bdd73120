// Describes an executable: its commands, and the text at the top of its help.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"
#include "core/function_ref.h"

namespace walnut::cli {

struct Program {
  std::string_view name;
  std::string_view purpose;
  std::vector<std::string_view> example;
  std::vector<Command> commands;

  // These serve the ranks of a cluster job. A silent process prints nothing, and `around` wraps all of its work.
  bool is_silent = false;
  std::function<void(FunctionRef<void()>)> around = [](FunctionRef<void()> work) { work(); };
};

// Runs the program, under the same contract as Main in main.h.
int Run(const Program& program, const std::vector<std::string>& arguments);

}  // namespace walnut::cli
