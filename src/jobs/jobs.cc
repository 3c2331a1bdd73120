#include "jobs/jobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "core/errors.h"
#include "data/read/dates.h"
#include "eval/wording.h"
#include "io/atomic_file.h"
#include "jobs/files.h"
#include "jobs/summaries.h"

namespace walnut::jobs {
namespace {

using Clock = std::chrono::steady_clock;

template <typename Facts>
Summary Summarize(const Facts& facts, Warnings warnings = {}) {
  return {.text = Text(facts), .json = Json(facts, warnings), .warnings = std::move(warnings)};
}

void WarnOfWeakModel(const TrainingFacts& facts, Warnings& warnings) {
  const Tuning& tuning = facts.record.tuning;
  if (tuning.best_trial < 0 || tuning.beats_baseline) return;
  const double best = tuning.trials.at(tuning.best_trial).score;
  const bool is_explicit = facts.model.settings.feedback == Feedback::kExplicit;
  warnings.push_back(fmt::format(
      "The model does not beat {} clearly: its {} on held-out events is {:.4f} against {:.4f}. The log may hold "
      "little to learn from.",
      is_explicit ? "user and item biases" : "popularity", tuning.metric, best, tuning.baseline_score));
}

struct Fitted {
  Model model;
  TrainingFacts facts;
};

Fitted Fit(Log log, const std::optional<ItemTable>& items, const Options& options, Warnings& warnings) {
  const Clock::time_point start = Clock::now();
  TrainingFacts facts = {.log = log.summary()};
  Model model = Train(std::move(log), options.train, &facts.record);
  if (items) {
    model = model.UpdateItems(*items).model;
    facts.items = MatchItems(*items, model, warnings);
  }
  facts.model = model.info();
  facts.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  return {std::move(model), std::move(facts)};
}

Evaluation Score(const Model& model, const Log& test, const Options& options) {
  EvaluateOptions evaluate = options.evaluate;
  if (options.against) evaluate.against = &*options.against;
  return Evaluate(model, test, evaluate);
}

std::string HeldOut(const Split& split) {
  const int64_t events = split.test.size();
  const std::string amount =
      fmt::format("{} ({})", Counted(events, "event"),
                  eval::Percent(static_cast<double>(events) / static_cast<double>(events + split.train.size())));
  if (split.kind == SplitKind::kTime)
    return fmt::format("the {} from {} on", amount, data::FormatTime(*split.test_from));
  return amount + (split.kind == SplitKind::kLast ? ", each user's last" : " at random");
}

// Scores for the report of a model that is trained on the whole log, and so has nothing left to be tested on.
void ScoreStandIn(const Log& log, const Options& options, ReportOptions& report, Warnings& warnings) {
  try {
    Split split = SplitLog(log, options.split);
    report.evaluation_note = fmt::format(
        "The model has seen the whole log, so these scores are those of a second one, made in the same way (tuning "
        "included) without {}, and tested on them.",
        HeldOut(split));
    report.evaluation = Score(Train(std::move(split.train), options.train), split.test, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidArgument) throw;
    warnings.push_back(fmt::format("The report has no scores: {}.", error.what()));
  }
}

Evaluated Conclude(EvaluationFacts facts, Warnings warnings) {
  std::ranges::copy(facts.evaluation.warnings, std::back_inserter(warnings));
  Summary summary = Summarize(facts, std::move(warnings));
  return {std::move(facts.evaluation), std::move(summary)};
}

Changed Conclude(ChangedModel changed, ChangeFacts facts, Warnings warnings, const Options& options) {
  SaveModel(changed.model, options);
  facts.report = changed.report;
  facts.model = changed.model.info();
  facts.written.file = options.output;
  return {std::move(changed.model), std::move(changed.report), Summarize(facts, std::move(warnings))};
}

}  // namespace

LogSource LogFiles(std::vector<std::filesystem::path> paths) {
  return [paths = std::move(paths)](const ReadOptions& options) { return ReadLog(paths, options); };
}

Summary Sample(const Options& options) {
  io::WriteAtomically(options.output, [&](std::ostream& out) { WriteSample(out, options.sample); });
  return Summarize(Written{.file = options.output});
}

Summary InspectLog(const LogSource& source, const Options& options) {
  const Log log = source(options.read);
  return Summarize(LogFacts{.log = log.summary(), .pairs = log.CountPairs()});
}

Summary InspectModel(const Model& model) { return Summarize(model.info()); }

Trained TrainModel(const LogSource& source, const Options& options) {
  const Clock::time_point start = Clock::now();
  RequireOutputs(options);
  const std::optional<ItemTable> items = ReadItemTable(options);
  Log log = ReadBesideOutputs(source, options.read, options);

  Warnings warnings;
  ReportOptions report = {.log = log.summary()};
  if (!options.report.empty()) ScoreStandIn(log, options, report, warnings);
  auto [model, facts] = Fit(std::move(log), items, options, warnings);
  WarnOfWeakModel(facts, warnings);

  SaveModel(model, options);
  report.tuning = facts.record.tuning;
  SaveReport(model, std::move(report), options);
  facts.written = {.file = options.output, .report = options.report};
  facts.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  return {std::move(model), Summarize(facts, std::move(warnings))};
}

Evaluated EvaluateModel(const Model& model, const LogSource& test, const Options& options) {
  for (const OptionGroup group : {OptionGroup::kSplit, OptionGroup::kTraining, OptionGroup::kItems}) {
    if (const Option* given = options.FirstGiven(group)) {
      throw UsageError(fmt::format("{} is for evaluating a log; this model is trained already", FlagOf(*given)));
    }
  }
  RequireOutputs(options);
  const Log log = ReadBesideOutputs(test, options.ReadOptionsOver(model.later_read_options()), options);
  EvaluationFacts facts = {
      .evaluation = Score(model, log, options), .log = log.summary(), .written = {.report = options.report}};
  SaveReport(model, {.test_log = facts.log, .evaluation = facts.evaluation}, options);
  return Conclude(std::move(facts), {});
}

Evaluated EvaluateBySplit(const LogSource& source, const Options& options) {
  RequireOutputs(options);
  const std::optional<ItemTable> items = ReadItemTable(options);
  EvaluationFacts facts = {.written = {.report = options.report}};
  Split split = [&] {  // The whole log is freed before the training.
    const Log log = ReadBesideOutputs(source, options.read, options);
    facts.log = log.summary();
    return SplitLog(log, options.split);
  }();
  facts.held_out = HeldOut(split);

  Warnings warnings;
  if (options.against)
    warnings.emplace_back("If the earlier model has seen the held-out events, its scores mean nothing.");
  auto [model, training] = Fit(std::move(split.train), items, options, warnings);
  facts.evaluation = Score(model, split.test, options);
  SaveReport(model,
             {.log = facts.log,
              .tuning = training.record.tuning,
              .evaluation = facts.evaluation,
              .evaluation_note = fmt::format("The model was made without {}, and tested on them.", facts.held_out)},
             options);
  facts.training = std::move(training);
  return Conclude(std::move(facts), std::move(warnings));
}

Changed UpdateModel(const Model& model, const LogSource& source, const Options& options) {
  if (!source && !options.items) throw UsageError("nothing to update with: give a log, --items FILE, or both");
  RequireOutputs(options);
  const std::optional<ItemTable> items = ReadItemTable(options);
  std::optional<Log> log;
  if (source) log = ReadBesideOutputs(source, options.ReadOptionsOver(model.later_read_options()), options);
  ChangedModel changed = !log ? model.UpdateItems(*items) : items ? model.Update(*log, *items) : model.Update(*log);

  ChangeFacts facts;
  Warnings warnings;
  if (log) facts.log = log->summary();
  if (items) facts.items = MatchItems(*items, changed.model, warnings);
  return Conclude(std::move(changed), std::move(facts), std::move(warnings), options);
}

Changed Forget(const Model& model, const std::vector<std::string>& users, const std::vector<std::string>& items,
               const Options& options) {
  RequireOutputs(options);
  ChangedModel changed = model.Forget(users, items);
  Warnings warnings;
  if (!changed.report.unknown.empty()) warnings.push_back(UnknownWarning(changed.report.unknown));
  return Conclude(std::move(changed), {}, std::move(warnings), options);
}

std::string UnknownWarning(std::span<const std::string> unknown) {
  constexpr size_t kNamed = 5;
  if (unknown.empty()) return "";
  std::vector<std::string> names(std::min(unknown.size(), kNamed));
  std::ranges::transform(unknown.first(names.size()), names.begin(), Quoted);
  const int64_t more = std::ssize(unknown) - std::ssize(names);
  return fmt::format("Not in the model: {}{}.", fmt::join(names, ", "),
                     more > 0 ? fmt::format(" and {} more", eval::Count(more)) : "");
}

}  // namespace walnut::jobs
