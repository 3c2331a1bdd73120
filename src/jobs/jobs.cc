#include "jobs/jobs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/counted.h"
#include "core/errors.h"
#include "io/atomic_file.h"
#include "jobs/files.h"
#include "jobs/kinds.h"
#include "jobs/summaries.h"
#include "jobs/training_job.h"
#include "jobs/warnings.h"

namespace walnut::jobs {
namespace {

Evaluated Conclude(EvaluationFacts facts, Warnings warnings) {
  std::ranges::copy(facts.evaluation.warnings, std::back_inserter(warnings));
  Summary summary = Summarize(facts, std::move(warnings));
  return {std::move(facts.evaluation), std::move(summary)};
}

void ReportOnSplit(const Model& model, const EvaluationFacts& facts, const Options& options) {
  SaveReport(model,
             {.log = facts.log,
              .tuning = facts.training->record.tuning,
              .evaluation = facts.evaluation,
              .evaluation_note = fmt::format("The model was made without {}, and tested on them.", facts.held_out)},
             options);
}

// `common` has what holds for every kind.
Evaluated CompareKinds(const Split& split, const Tables& tables, const EvaluationFacts& common,
                       const TrainOptions& train, const Options& options, const Warnings& earlier) {
  ComparisonFacts facts = {.written = common.written};
  std::vector<Model> models;
  Warnings warnings;
  for (const ModelKind kind : options.kinds) {
    warnings = earlier;  // Those that Fit adds are the same each time.
    auto [model, training] = Fit(split.train, tables, OptionsFor(kind, train), warnings);
    facts.kinds.push_back(common);
    facts.kinds.back().evaluation = Score(model, split.test, options);
    facts.kinds.back().training = std::move(training);
    models.push_back(std::move(model));
  }
  std::vector<size_t> places(models.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, std::greater(),
                           [&](size_t kind) { return facts.kinds[kind].evaluation.scores.ndcg.value; });
  facts.best = places[0];
  facts.second = places[1];
  EvaluateOptions paired = options.evaluate;
  paired.against = &models[facts.second];
  facts.lead = Evaluate(models[facts.best], split.test, paired).against->lead;

  const EvaluationFacts& best = facts.kinds[facts.best];
  ReportOnSplit(models[facts.best], best, options);
  std::ranges::copy(best.evaluation.warnings, std::back_inserter(warnings));
  return {best.evaluation, Summarize(facts, std::move(warnings))};
}

}  // namespace

LogSource LogFiles(std::vector<std::filesystem::path> paths) {
  return [paths = std::move(paths)](const ReadOptions& options) { return ReadLog(paths, options); };
}

Summary Sample(const Options& options) {
  if (!options.catalogue.empty()) {
    if (IsSamePath(options.catalogue, options.output)) throw UsageError("--catalogue and -o must name different files");
    io::RequireWritable(options.catalogue);
  }
  io::WriteAtomically(options.output, [&](std::ostream& out) { WriteSample(out, options.sample); });
  if (!options.catalogue.empty()) {
    io::WriteAtomically(options.catalogue, [&](std::ostream& out) { WriteSampleCatalogue(out, options.sample); });
  }
  return Summarize(Written{.file = options.output, .catalogue = options.catalogue});
}

Summary InspectLog(const LogSource& source, const Options& options) {
  const Log log = source(ReadOptionsForTraining(options));
  return Summarize(LogFacts{.log = log.summary(), .pairs = log.CountPairs()});
}

Summary InspectModel(const Model& model) { return Summarize(model.info()); }

Evaluated EvaluateModel(const Model& model, const LogSource& test, const Options& options) {
  for (const OptionGroup group : kGroupsForTraining) {
    if (const Option* given = options.FirstGiven(group)) {
      throw UsageError(fmt::format("{} is for evaluating a log; this model is trained already", FlagOf(*given)));
    }
  }
  RequireOutputs(options);
  const Model asked = AsAsked(model, options);
  ReadOptions read = model.later_read_options();
  read.session_column.clear();  // A test log needs neither.
  read.basket_column.clear();
  const Log log = ReadBesideOutputs(test, options.ReadOptionsOver(read), options);
  EvaluationFacts facts = {
      .evaluation = Score(asked, log, options), .log = log.summary(), .written = {.report = options.report}};
  SaveReport(asked, {.test_log = facts.log, .evaluation = facts.evaluation}, options);
  return Conclude(std::move(facts), {});
}

Evaluated EvaluateBySplit(const LogSource& source, const Options& options) {
  if (options.kinds.size() > 1 && options.against) throw UsageError("--against goes with one --model");
  RequireOutputs(options);
  RequireItemFile(options);
  const TrainOptions train = PlanTraining(options);
  Tables tables;
  EvaluationFacts facts = {.written = {.report = options.report}};
  Warnings warnings = WarnOfIdleSettings(train, KindsOf(options));
  Split split = [&] {  // The whole log is freed before the training.
    const Log log = ReadBesideOutputs(source, ReadOptionsForTraining(options), options);
    tables = {ReadItemTable(options, &log), ReadUserTable(options, &log)};
    facts.log = SummaryForTraining(log, options);
    return SplitFor(log, options, warnings);
  }();
  facts.held_out = HeldOut(split);
  if (options.kinds.size() > 1) return CompareKinds(split, tables, facts, train, options, warnings);

  if (options.against)
    warnings.emplace_back("If the earlier model has seen the held-out events, its scores mean nothing.");
  auto [model, training] = Fit(std::move(split.train), tables, train, warnings);
  facts.evaluation = Score(model, split.test, options);
  facts.training = std::move(training);
  ReportOnSplit(model, facts, options);
  return Conclude(std::move(facts), std::move(warnings));
}

Model AsAsked(const Model& model, const Options& options) {
  return options.train.precision ? model.WithPrecision(*options.train.precision) : model;
}

std::string UnknownWarning(std::span<const std::string> unknown) {
  constexpr size_t kNamed = 5;
  if (unknown.empty()) return "";
  std::vector<std::string> names(std::min(unknown.size(), kNamed));
  std::ranges::transform(unknown.first(names.size()), names.begin(), Quoted);
  const int64_t more = std::ssize(unknown) - std::ssize(names);
  return fmt::format("Not in the model: {}{}.", fmt::join(names, ", "),
                     more > 0 ? fmt::format(" and {} more", Count(more)) : "");
}

}  // namespace walnut::jobs
