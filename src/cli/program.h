// What an executable is: its commands, and how it introduces itself.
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

  // For one of many processes: whether it leaves the printing to another, and what it wraps all its work in.
  bool is_silent = false;
  std::function<void(FunctionRef<void()>)> around = [](FunctionRef<void()> work) { work(); };
};

// As Main, in main.h.
int Run(const Program& program, const std::vector<std::string>& arguments);

}  // namespace walnut::cli
