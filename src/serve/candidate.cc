#include "serve/candidate.h"

#include <algorithm>

#include "core/errors.h"
#include "serve/measure/shared_ids.h"

namespace walnut::serve {
namespace {

ServeOptions OptionsForCandidate(ServeOptions options) {
  options.model = options.candidate;
  options.log = [log = options.log](std::string_view line) { log(fmt::format("candidate: {}", line)); };
  return options;
}

// A candidate that cannot answer what the main model can would lose for a reason that is not its lists.
void WarnOfMismatch(const Model& main, const Model& candidate, const Logger& log) {
  if (const SharedIds shared = SharedIdsOf(main, candidate); shared.are_few()) {
    log(fmt::format("warning: it has only {} of the main model", shared.Describe()));
  }
  for (const std::string& column : main.info().attribute_columns) {
    if (std::ranges::count(candidate.info().attribute_columns, column) > 0) continue;
    log(fmt::format("warning: it lacks the column {}, so its users cannot have rules on that", Quoted(column)));
  }
}

}  // namespace

Candidate::Candidate(const ServeOptions& main_options, const Model& main, Recorder& recorder,
                     Measurements& measurements)
    : options(OptionsForCandidate(main_options)),
      models(options, recorder,
             [&measurements](const ModelIdentity& identity) { measurements.SetCandidate(identity.fingerprint); }) {
  WarnOfMismatch(main, models.current()->model(), options.log);
}

}  // namespace walnut::serve
