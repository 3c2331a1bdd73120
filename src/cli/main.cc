#include "cli/main.h"

#include "cli/program.h"

namespace walnut::cli {

int Main(const std::vector<std::string>& arguments, const std::vector<std::string>& own_command) {
  return Run({.name = "walnut",
              .purpose = "Walnut turns a log of who touched what into recommendations.",
              .example = {"walnut sample -o events.csv", "walnut train events.csv -o model.walnut",
                          "walnut recommend model.walnut --user 1"},
              .commands = {SampleCommand(), InspectCommand(), TrainCommand(), RecommendCommand(), PredictCommand(),
                           SimilarCommand(), TogetherCommand(), AudienceCommand(), RankCommand(), HistoryCommand(),
                           ExplainCommand(), EvaluateCommand(), UpdateCommand(), RetrainCommand(), ForgetCommand(),
                           ExportCommand(), ServeCommand(own_command), OpsCommand()}},
             arguments);
}

}  // namespace walnut::cli
