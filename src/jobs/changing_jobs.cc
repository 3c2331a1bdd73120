// The jobs that make a new model from an old one: UpdateModel, RetrainModel and Forget.

#include <optional>
#include <utility>

#include "core/stopwatch.h"
#include "jobs/event_weights.h"
#include "jobs/files.h"
#include "jobs/jobs.h"
#include "jobs/kinds.h"
#include "jobs/summaries.h"
#include "jobs/warnings.h"
#include "models/update.h"
#include "walnut/retrain.h"

namespace walnut::jobs {
namespace {

// What an update or a retraining adds to a model.
struct Additions {
  std::optional<Log> log;
  std::optional<ItemTable> items;
  UserTable users;
};

Additions ReadAdditions(const Model& model, const LogSource& source, const Options& options) {
  if (options.replace_items && !options.items) throw UsageError("--replace-items goes with --items FILE");
  RequireOutputs(options);
  RequireItemFile(options);
  Additions added;
  RequireUseForBaskets(options.read, {&model.info().settings.model, 1});
  if (source) added.log = ReadBesideOutputs(source, options.ReadOptionsOver(model.later_read_options()), options);
  const Log* log = added.log ? &*added.log : nullptr;
  added.items = ReadItemTable(options, log, &model);
  added.users = ReadUserTable(options, log, &model).value_or(UserTable());
  return added;
}

ChangeFacts ReviewAdditions(const Additions& added, const Model& before, const ChangedModel& after,
                            const Options& options, Warnings& warnings) {
  ChangeFacts facts = {.report = after.report, .model = after.model.info()};
  warnings = after.report.warnings;
  if (added.log) {
    LogSummary& log = facts.log.emplace(added.log->summary());
    if (const std::string note = NoteOnIdleWeights(options.read, before.info().settings); !note.empty()) {
      log.notes.push_back(note);
    }
    WarnOfStrangers(log, after.report, warnings);
  }
  WarnOfLeap(before.info(), after.model.info(), warnings);
  WarnOfTextIds(before, after.model, warnings);
  if (added.items) facts.items = MatchItems(*added.items, after.model, warnings);
  if (options.users) facts.users = MatchUsers(added.users, after.model);
  return facts;
}

Changed SaveChange(ChangedModel changed, ChangeFacts facts, Warnings warnings, const Options& options) {
  SaveModel(changed.model, options);
  facts.written.file = options.output;
  return {std::move(changed.model), std::move(changed.report), Summarize(facts, std::move(warnings))};
}

}  // namespace

Changed UpdateModel(const Model& model, const LogSource& source, const Options& options) {
  if (!source && !options.items && !options.users && !options.replace_items)
    throw UsageError("nothing to update with: give a log, --items FILE or --users FILE");
  const Additions added = ReadAdditions(model, source, options);
  const ItemTable no_items;
  const ItemTable& items = added.items ? *added.items : no_items;
  const auto scope = options.replace_items ? models::TableScope::kAllItems : models::TableScope::kSomeItems;
  ChangedModel changed = added.log ? models::Updated(model, *added.log, items, scope, added.users)
                                   : models::WithTables(model, items, scope, added.users);
  Warnings warnings;
  ChangeFacts facts = ReviewAdditions(added, model, changed, options, warnings);
  return SaveChange(std::move(changed), std::move(facts), std::move(warnings), options);
}

Gated RetrainModel(const Model& model, const LogSource& source, const Options& options) {
  const Stopwatch watch;
  const Additions added = ReadAdditions(model, source, options);
  const RetrainOptions retrain = {.retune = options.retune,
                                  .force = options.force,
                                  .seed = options.train.seed,
                                  .items = added.items ? &*added.items : nullptr,
                                  .users = &added.users,
                                  .replace_items = options.replace_items};
  Retrained result = added.log ? Retrain(model, *added.log, retrain) : Retrain(model, retrain);

  Warnings warnings;
  RetrainingFacts facts = {
      .change = ReviewAdditions(added, model, {result.model.value_or(model), result.report}, options, warnings),
      .is_accepted = result.model.has_value(),
      .gate = result.gate,
      .tuning = result.tuning};
  if (result.model) {
    WarnOfUnprovenModel(result.gate, warnings);
    SaveModel(*result.model, options);
    facts.change.written.file = options.output;
  }
  facts.seconds = watch.seconds();
  return {std::move(result.model), Summarize(facts, std::move(warnings))};
}

Changed Forget(const Model& model, const std::vector<std::string>& users, const std::vector<std::string>& items,
               const Options& options) {
  RequireOutputs(options);
  ChangedModel changed = model.Forget(users, items);
  Warnings warnings;
  if (!changed.report.unknown.empty()) warnings.push_back(UnknownWarning(changed.report.unknown));
  ChangeFacts facts = {.report = changed.report, .model = changed.model.info()};
  return SaveChange(std::move(changed), std::move(facts), std::move(warnings), options);
}

}  // namespace walnut::jobs
