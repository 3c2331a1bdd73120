#include "cli/main.h"

#include <algorithm>
#include <new>

#include "cli/help.h"
#include "cli/parser.h"
#include "cli/signals.h"
#include "core/errors.h"
#include "jobs/parse.h"

namespace walnut::cli {
namespace {

using Words = std::span<const std::string>;

std::vector<Command> Commands() {
  return {SampleCommand(),  InspectCommand(), TrainCommand(),    RecommendCommand(), PredictCommand(),
          SimilarCommand(), ExplainCommand(), EvaluateCommand(), UpdateCommand(),    ForgetCommand(),
          ExportCommand(),  ServeCommand(),   OpsCommand()};
}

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

Status Run(const Command& command, Words words, Console& console) {
  if (std::any_of(words.begin(), std::ranges::find(words, "--"), IsHelpFlag)) {
    console.Print(Help(command));
    return kSuccess;
  }
  const Call call = Parse(command, words);
  if (call.options.output == kStandardOutput && command.job != jobs::Job::kSample && console.prints_to_terminal()) {
    throw jobs::UsageError("a model is not text; send it to a file or a pipe");
  }
  const RunScope scope({.threads = call.options.threads, .progress = [&](const Progress& progress) {
                          console.ShowProgress(progress);
                          return !Signals::stop_requested();
                        }});
  return command.run(call, console);
}

// `hint` becomes the advice that fits a wrong call.
Status Dispatch(Words words, Console& console, std::string& hint) {
  const std::vector<Command> commands = Commands();
  if (words.empty()) {
    console.Note(Overview(commands));
    return kWrongCall;
  }
  if (words[0] == "--version" || words[0] == "-V") {
    console.Print(fmt::format("walnut {} ({})\n", Version(), SimdTarget()));
    return kSuccess;
  }
  if (words[0] == "help" || IsHelpFlag(words[0])) {
    console.Print(words.size() == 1 ? Overview(commands) : Help(FindCommand(commands, words[1])));
    return kSuccess;
  }
  const Command& command = FindCommand(commands, words[0]);
  hint = fmt::format("`walnut {} --help` has the flags and an example.", command.name);
  return Run(command, words.subspan(1), console);
}

}  // namespace

int Main(const std::vector<std::string>& arguments) {
  const Signals signals;
  Console console;
  std::string hint = "`walnut --help` lists the commands.";
  std::string problem;
  try {
    return Dispatch(arguments, console, hint);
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
