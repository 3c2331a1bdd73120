// The one file that sees CLI11, which is slow to compile.
#include "cli/parser.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "core/errors.h"
#include "jobs/parse.h"

namespace walnut::cli {
namespace {

// CLI11 reads "[a,b]" as a list, and gives "%%", "{}" and "++" meanings too, but here they may be ids. Such a word
// passes through it with a byte on the end that no argument can hold.
std::string Shielded(std::string word) {
  if (!word.empty() && std::string_view("]%}+").find(word.back()) != std::string_view::npos) word += '\0';
  return word;
}

std::vector<std::string> Unshielded(std::vector<std::string> words) {
  for (std::string& word : words) {
    if (word.ends_with('\0')) word.pop_back();
  }
  return words;
}

CLI::Option* Declare(CLI::App& app, const std::string& names, Takes takes) {
  if (takes == Takes::kNothing) return app.add_flag(names)->disable_flag_override();
  CLI::Option* option = app.add_option(names)->type_name("value")->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  return takes == Takes::kMany ? option->expected(1, -1)->allow_extra_args() : option;
}

Takes TakesOf(const jobs::Option& option) {
  if (option.type == jobs::OptionType::kSwitch) return Takes::kNothing;
  return option.type == jobs::OptionType::kIds ? Takes::kMany : Takes::kOne;
}

jobs::UsageError Unexpected(const CLI::App& app, const std::string& word) {
  if (!word.starts_with('-') || word == "-") return jobs::UsageError("did not expect " + Quoted(word));
  std::vector<std::string> flags;
  for (const CLI::Option* option : app.get_options()) flags.push_back(option->get_name());
  const std::vector<std::string_view> names(flags.begin(), flags.end());
  const std::string flag = word.substr(0, word.find('='));
  const std::string_view nearest = jobs::Nearest(flag, names);
  return jobs::UsageError(fmt::format("there is no flag {} here{}", Quoted(flag),
                                      nearest.empty() ? "" : fmt::format("; did you mean {}?", nearest)));
}

void Scan(CLI::App& app, std::span<const std::string> words) {
  std::vector<std::string> reversed(words.size());
  std::ranges::transform(words, reversed.rbegin(), Shielded);
  std::string problem;
  try {
    app.parse(reversed);
  } catch (const CLI::ParseError& error) {
    problem = error.what();
  }
  // A slip in a flag's name comes first, since it causes other problems.
  for (const std::string& word : Unshielded(app.remaining())) {
    if (word != "--") throw Unexpected(app, word);
  }
  if (!problem.empty()) throw jobs::UsageError(problem);
}

}  // namespace

Invocation Parse(const Command& command, std::span<const std::string> words) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<std::pair<const Argument*, const CLI::Option*>> arguments;
  for (const Argument& argument : command.arguments) {
    CLI::Option* declared = Declare(app, std::string(argument.name), argument.takes);
    if (!argument.is_flag() && argument.takes == Takes::kOne)
      declared->multi_option_policy(CLI::MultiOptionPolicy::Throw);
    arguments.emplace_back(&argument, declared->required(argument.required));
  }
  std::vector<std::pair<const jobs::Option*, const CLI::Option*>> options;
  for (const jobs::Option* option : command.job ? OptionsOf(*command.job) : std::vector<const jobs::Option*>()) {
    const bool is_output = option->group == jobs::OptionGroup::kOutput;
    CLI::Option* declared = Declare(app, (is_output ? "-o," : "") + FlagOf(*option), TakesOf(*option));
    options.emplace_back(option, declared->required(is_output));
  }
  Scan(app, words);

  Invocation invocation;
  for (const auto& [argument, declared] : arguments) {
    if (declared->count() > 0) invocation.given[argument->name] = Unshielded(declared->results());
  }
  for (const auto& [option, declared] : options) {
    for (const std::string& text : Unshielded(declared->results())) invocation.options.Set(*option, text);
  }
  if (invocation.options.output == "-") invocation.options.output = kStandardOutput;
  return invocation;
}

std::vector<std::string> Invocation::All(std::string_view name) const {
  return Has(name) ? given.at(name) : std::vector<std::string>();
}

std::vector<std::filesystem::path> Invocation::Paths(std::string_view name) const {
  const std::vector<std::string> words = All(name);
  return {words.begin(), words.end()};
}

void Invocation::RequireOneOf(const std::vector<std::string_view>& names) const {
  if (std::ranges::count_if(names, [&](std::string_view name) { return Has(name); }) == 1) return;
  throw jobs::UsageError(fmt::format("give exactly one of {}", fmt::join(names, ", ")));
}

}  // namespace walnut::cli
