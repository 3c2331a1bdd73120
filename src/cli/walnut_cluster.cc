// The `walnut-cluster` executable, which mpirun starts once for each rank.

#include <algorithm>

#include "cli/program.h"
#include "cluster/train.h"
#include "core/errors.h"
#include "jobs/parse.h"

namespace walnut::cli {
namespace {

constexpr Argument kBlockRows = {
    "--block-rows", Takes::kOne, "N",
    "The most factor rows that a rank receives at a time, under WALS. More take memory and "
    "save traffic. By default, those that fit in 64 MiB."};
constexpr Argument kDelayCompensation = {"--delay-compensation", Takes::kOne, "L",
                                         "How strongly the sequence model's delayed gradients are corrected; 0 gives "
                                         "plain asynchronous SGD. By default, twice "
                                         "the batch size."};

template <typename Parse>
auto ValueOf(const Invocation& invocation, const Argument& flag, const Parse& parse)
    -> std::optional<decltype(parse(""))> {
  if (!invocation.Has(flag.name)) return std::nullopt;
  try {
    return parse(invocation.One(flag.name));
  } catch (const jobs::UsageError& expected) {
    throw jobs::UsageError(
        fmt::format("{} takes {}; got {}", flag.name, expected.what(), Quoted(invocation.One(flag.name))));
  }
}

Command ClusterTrainCommand(const cluster::World& world) {
  Command command = TrainCommand();
  command.summary = "Tune and fit a model on a log, on many ranks.";
  command.details =
      "Start it with mpirun or srun. A LOG is a file or a folder that every rank can read; each reads a part. The "
      "flags "
      "are those of walnut train, and WALS takes the checkpoint flags too. The sequence model is trained "
      "asynchronously, so on several ranks neither --seed nor --resume repeats a result.";
  command.examples = {
      "mpirun -n 4 walnut-cluster train events/ -o model.walnut",
      "mpirun --hostfile hosts --map-by node --bind-to none walnut-cluster train events/ -o m.walnut --resume"};
  command.arguments.insert(command.arguments.end(), {kBlockRows, kDelayCompensation});
  command.run = [&world](const Invocation& invocation, Console& console) {
    const cluster::ClusterOptions options = {
        .block_rows = ValueOf(invocation, kBlockRows, [](std::string_view text) { return jobs::ParseInteger(text, 1); })
                          .value_or(0),
        .delay_compensation =
            ValueOf(invocation, kDelayCompensation, [](std::string_view text) { return jobs::ParseNumber(text, 0); }),
        .say = [&](std::string_view line) { console.Note(fmt::format("{}\n", line)); }};
    console.Show(cluster::TrainModel(world, invocation.Paths("LOG"), invocation.options, options), invocation);
    return kSuccess;
  };
  return command;
}

// Ranks that differ in either would wait for each other's messages in vain.
void RequireSameCall(const cluster::World& world, std::vector<std::string> words) {
  words.insert(words.begin(), fmt::format("walnut-cluster {}", Version()));
  words.emplace_back("no more arguments");
  const std::vector<std::vector<std::string>> calls = world.AllGather(words);
  for (int rank = 1; rank < world.size(); ++rank) {
    const auto [first, other] = std::ranges::mismatch(calls[0], calls[rank]);
    if (first == calls[0].end() || other == calls[rank].end()) continue;
    throw jobs::UsageError(fmt::format("rank {} has {} where rank 0 has {}; all need the same command", rank,
                                       Quoted(*other), Quoted(*first)));
  }
}

int ClusterMain(const std::vector<std::string>& arguments) {
  const cluster::World world;
  const auto on_all_ranks = [&](FunctionRef<void()> work) {
    world.Run([&] {
      RequireSameCall(world, arguments);
      work();
    });
  };
  return Run({.name = "walnut-cluster",
              .purpose = "Trains a Walnut model on the ranks of an MPI job.",
              .example = {"mpirun -n 4 walnut-cluster train events.csv -o model.walnut",
                          "walnut recommend model.walnut --user 1"},
              .commands = {ClusterTrainCommand(world)},
              .is_silent = !world.is_first(),
              .around = on_all_ranks},
             arguments);
}

}  // namespace
}  // namespace walnut::cli

int main(int argc, char** argv) { return walnut::cli::ClusterMain({argv + (argc > 0 ? 1 : 0), argv + argc}); }
