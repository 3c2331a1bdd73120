#include "cli/help.h"

#include <fmt/core.h>

#include "core/trim_and_wrap.h"
#include "jobs/cells.h"

namespace walnut::cli {
namespace {

std::string FlagHelp(std::string_view flag, std::string_view value, bool takes_many, std::string_view help) {
  constexpr size_t kHelpColumn = 28;
  std::string line = fmt::format("  {}{}{}{}", flag, value.empty() ? "" : " ", value, takes_many ? "..." : "");
  line += line.size() + 2 <= kHelpColumn ? std::string(kHelpColumn - line.size(), ' ')
                                         : "\n" + std::string(kHelpColumn, ' ');
  return line + Wrapped(help, kHelpColumn, jobs::DisplayWidth) + "\n";
}

std::string Flags(const Command& command) {
  std::string text;
  std::string_view heading;
  const auto add_under = [&](std::string_view wanted, const std::string& lines) {
    if (wanted != heading) text += fmt::format("\n{}:\n", wanted);
    heading = wanted;
    text += lines;
  };
  for (const Argument& argument : command.arguments) {
    if (!argument.is_flag()) continue;
    add_under("Options", FlagHelp(argument.name, argument.value, argument.takes == Takes::kMany, argument.help));
  }
  if (!command.job) return text;
  for (const jobs::Option* option : OptionsOf(*command.job)) {
    const std::string flag = (option->group == jobs::OptionGroup::kOutput ? "-o, " : "") + FlagOf(*option);
    add_under(HeadingOf(*option), FlagHelp(flag, option->value, option->type == jobs::OptionType::kIds, option->help));
  }
  return text;
}

}  // namespace

std::string Overview(const Program& program) {
  std::string text = fmt::format(
      "{0}\n\n"
      "Usage: {1} COMMAND [options]\n"
      "       {1} COMMAND --help\n"
      "       {1} --version\n\n"
      "Commands:\n",
      program.purpose, program.name);
  for (const Command& command : program.commands) text += fmt::format("  {:11}{}\n", command.name, command.summary);
  text += "\nExample:\n";
  for (const std::string_view line : program.example) text += fmt::format("  {}\n", line);
  return text;
}

std::string Help(const Program& program, const Command& command) {
  std::string text = fmt::format("{}\n\n", command.summary);
  for (size_t i = 0; i < command.usages.size(); ++i) {
    text += fmt::format("{:7}{} {} {}\n", i == 0 ? "Usage:" : "", program.name, command.name, command.usages[i]);
  }
  text += fmt::format("\n{}\n\nExample{}:\n", Wrapped(command.details, 0, jobs::DisplayWidth),
                      command.examples.size() > 1 ? "s" : "");
  for (const std::string_view example : command.examples) text += fmt::format("  {}\n", example);
  return text + Flags(command);
}

}  // namespace walnut::cli
