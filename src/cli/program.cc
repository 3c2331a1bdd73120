#include "cli/program.h"

#include <algorithm>
#include <new>

#include "cli/help.h"
#include "cli/parser.h"
#include "cli/signals.h"
#include "core/errors.h"
#include "data/read/text/addresses.h"
#include "jobs/parse.h"

namespace walnut::cli {
namespace {

using Words = std::span<const std::string>;

bool IsHelpFlag(const std::string& word) { return word == "--help" || word == "-h"; }

const Command& FindCommand(std::span<const Command> commands, const std::string& name) {
  std::vector<std::string_view> names;
  for (const Command& command : commands) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  const std::string_view nearest = jobs::Nearest(name, names);
  throw jobs::UsageError(fmt::format("there is no command {}{}", Quoted(name),
                                     nearest.empty() ? "" : fmt::format("; did you mean {}?", nearest)));
}

Status RunCommand(const Program& program, const Command& command, Words words, Console& console) {
  if (std::any_of(words.begin(), std::ranges::find(words, "--"), IsHelpFlag)) {
    console.Print(Help(program, command));
    return kSuccess;
  }
  const Invocation invocation = Parse(command, words);
  if (invocation.options.output == kStandardOutput && command.job != jobs::Job::kSample &&
      console.prints_to_terminal()) {
    throw jobs::UsageError("a model is not text; send it to a file or a pipe");
  }
  const RunScope scope({.threads = invocation.options.threads, .progress = [&](const Progress& progress) {
                          console.ShowProgress(progress);
                          return !Signals::stop_requested();
                        }});
  return command.run(invocation, console);
}

// A database's password is hidden before anything can echo or store it. The Python package, which alone connects to
// databases, has already taken it from the arguments.
std::vector<std::string> WithoutPasswords(std::vector<std::string> words) {
  for (std::string& word : words) {
    const size_t start = word.starts_with("--") ? word.find('=') + 1 : 0;
    const std::string value = word.substr(start);
    if (data::IsDatabaseAddress(value)) word.replace(start, value.size(), data::HidePasswords(value));
  }
  return words;
}

// `hint` becomes the advice that fits a wrong call.
Status Dispatch(const Program& program, Words words, Console& console, std::string& hint) {
  if (words.empty()) {
    console.Note(Overview(program));
    return kWrongCall;
  }
  if (words[0] == "--version" || words[0] == "-V") {
    console.Print(fmt::format("{} {} ({})\n", program.name, Version(), SimdTarget()));
    return kSuccess;
  }
  if (words[0] == "help" || IsHelpFlag(words[0])) {
    console.Print(words.size() == 1 ? Overview(program) : Help(program, FindCommand(program.commands, words[1])));
    return kSuccess;
  }
  const Command& command = FindCommand(program.commands, words[0]);
  hint = fmt::format("`{} {} --help` has the flags and an example.", program.name, command.name);
  return RunCommand(program, command, words.subspan(1), console);
}

}  // namespace

int Run(const Program& program, const std::vector<std::string>& arguments) {
  const Signals signals;
  Console console(program.is_silent);
  std::string hint = fmt::format("`{} --help` lists the commands.", program.name);
  std::string problem;
  try {
    Status status = kSuccess;
    program.around([&] { status = Dispatch(program, WithoutPasswords(arguments), console, hint); });
    return status;
  } catch (const jobs::UsageError& error) {
    console.Note(fmt::format("error: {}\n{}\n", error.what(), hint));
    return kWrongCall;
  } catch (const std::bad_alloc&) {
    problem = "out of memory";
  } catch (const std::exception& error) {
    problem = error.what();
  }
  if (Signals::stop_requested()) {
    console.Note("interrupted\n");
    Signals::Die();
  }
  console.Note(fmt::format("error: {}\n", problem));
  return kFailure;
}

}  // namespace walnut::cli
