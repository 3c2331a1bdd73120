#include "jobs/jobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <numeric>

#include "core/counted.h"
#include "core/errors.h"
#include "data/event_log.h"
#include "data/read/dates.h"
#include "eval/wording.h"
#include "io/atomic_file.h"
#include "jobs/files.h"
#include "jobs/kinds.h"
#include "jobs/summaries.h"

namespace walnut::jobs {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kTellingEvents = 20;  // Fewer may look like the wrong columns by chance.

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

// A column of row numbers looks like ids.
void WarnOfUnlinkedIds(const ModelInfo& model, Warnings& warnings) {
  if (model.pairs != model.events || model.pairs < kTellingEvents) return;
  if (model.users != model.pairs && model.items != model.pairs) return;
  warnings.push_back(fmt::format("No {0} has two events, so there is little to learn. Is --{0}-column right?",
                                 model.users == model.pairs ? "user" : "item"));
}

void WarnOfStrangers(const LogSummary& log, const ChangeReport& report, Warnings& warnings) {
  if (log.events < kTellingEvents || report.new_users < log.users || report.new_items < log.items) return;
  warnings.emplace_back("The model knew none of the log's users or items. Are --user-column and --item-column right?");
}

// Weights fade from the latest time, so one stray date can empty them all.
void WarnOfLeap(const ModelInfo& before, const ModelInfo& after, Warnings& warnings) {
  constexpr double kHalfLives = 10;
  const double reach = kHalfLives * before.settings.half_life_seconds;
  if (reach == 0 || !before.latest_time || !after.latest_time) return;
  if (static_cast<double>(*after.latest_time - *before.latest_time) < reach * data::kMicrosPerSecond) return;
  warnings.push_back(fmt::format(
      "The model's latest time went from {} to {}, so its earlier events hardly count. If that time is wrong, correct "
      "it and update the earlier model.",
      data::FormatTime(*before.latest_time), data::FormatTime(*after.latest_time)));
}

std::vector<ModelKind> KindsOf(const Options& options) {
  return options.kinds.size() > 1 ? options.kinds : std::vector{KindOf(options.train)};
}

bool HasSequence(const Options& options) { return std::ranges::count(KindsOf(options), ModelKind::kSequence) > 0; }

// Checks the options for training before anything is read, and settles where the checkpoints go.
TrainOptions PlanTraining(const Options& options) {
  RequireMeaningful(options.train, KindsOf(options));
  TrainOptions train = options.train;
  if (HasSequence(options)) train.checkpoint = ChooseCheckpoint(options);
  return train;
}

LogSummary SummaryForTraining(const Log& log, const Options& options) {
  LogSummary summary = log.summary();
  if (HasSequence(options) && !summary.earliest_time) {
    summary.notes.emplace_back("the log has no times, so the sequence model goes by the order of its rows");
  } else if (!HasSequence(options) && !summary.session_column.empty()) {
    summary.notes.emplace_back("only --model sequence uses the sessions");
  }
  return summary;
}

// Holding out at random would test a sequence model on events from the middle of the histories that it has read.
Split SplitFor(const Log& log, const Options& options) {
  SplitOptions split = options.split;
  if (HasSequence(options) && !split.kind && !split.test_from && !log.summary().earliest_time)
    split.kind = SplitKind::kLast;
  return SplitLog(log, split);
}

struct Fitted {
  Model model;
  TrainingFacts facts;
};

Fitted Fit(Log log, const std::optional<ItemTable>& items, const TrainOptions& options, Warnings& warnings) {
  const Clock::time_point start = Clock::now();
  TrainingFacts facts = {.log = log.summary()};
  Model model = Train(std::move(log), options, &facts.record);
  if (items) {
    model = model.UpdateItems(*items).model;
    facts.items = MatchItems(*items, model, warnings);
  }
  facts.model = model.info();
  WarnOfUnlinkedIds(facts.model, warnings);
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
    Split split = SplitFor(log, options);
    TrainOptions train = options.train;
    train.checkpoint = {};
    report.evaluation_note = fmt::format(
        "The model has seen the whole log, so these scores are those of a second one, made in the same way (tuning "
        "included) without {}, and tested on them.",
        HeldOut(split));
    report.evaluation = Score(Train(std::move(split.train), train), split.test, options);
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

void ReportOnSplit(const Model& model, const EvaluationFacts& facts, const Options& options) {
  SaveReport(model,
             {.log = facts.log,
              .tuning = facts.training->record.tuning,
              .evaluation = facts.evaluation,
              .evaluation_note = fmt::format("The model was made without {}, and tested on them.", facts.held_out)},
             options);
}

// `common` has what holds for every kind.
Evaluated CompareKinds(const Split& split, const std::optional<ItemTable>& items, const EvaluationFacts& common,
                       const TrainOptions& train, const Options& options) {
  ComparisonFacts facts = {.written = common.written};
  std::vector<Model> models;
  Warnings warnings;
  for (const ModelKind kind : options.kinds) {
    warnings = WarnOfIdleSettings(train, options.kinds);  // Those that Fit adds are the same each time.
    auto [model, training] = Fit(split.train, items, OptionsFor(kind, train), warnings);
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
  if (options.kinds.size() > 1) throw UsageError("--model takes one kind here; walnut evaluate compares several");
  RequireOutputs(options);
  const TrainOptions train = PlanTraining(options);
  const std::optional<ItemTable> items = ReadItemTable(options);
  Log log = ReadBesideOutputs(source, options.read, options);

  Warnings warnings = WarnOfIdleSettings(train, KindsOf(options));
  ReportOptions report = {.log = SummaryForTraining(log, options)};
  if (!options.report.empty()) ScoreStandIn(log, options, report, warnings);
  auto [model, facts] = Fit(std::move(log), items, train, warnings);
  facts.log = *report.log;
  WarnOfWeakModel(facts, warnings);

  SaveModel(model, options);
  std::error_code never_written;
  if (!options.output.empty()) std::filesystem::remove(train.checkpoint.path, never_written);
  report.tuning = facts.record.tuning;
  SaveReport(model, std::move(report), options);
  facts.written = {.file = options.output, .report = options.report};
  facts.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  return {std::move(model), Summarize(facts, std::move(warnings))};
}

Evaluated EvaluateModel(const Model& model, const LogSource& test, const Options& options) {
  for (const OptionGroup group :
       {OptionGroup::kSplit, OptionGroup::kTraining, OptionGroup::kSequence, OptionGroup::kItems}) {
    if (const Option* given = options.FirstGiven(group)) {
      throw UsageError(fmt::format("{} is for evaluating a log; this model is trained already", FlagOf(*given)));
    }
  }
  RequireOutputs(options);
  const Model asked = AsAsked(model, options);
  ReadOptions read = model.later_read_options();
  read.session_column.clear();  // A test log needs none.
  const Log log = ReadBesideOutputs(test, options.ReadOptionsOver(read), options);
  EvaluationFacts facts = {
      .evaluation = Score(asked, log, options), .log = log.summary(), .written = {.report = options.report}};
  SaveReport(asked, {.test_log = facts.log, .evaluation = facts.evaluation}, options);
  return Conclude(std::move(facts), {});
}

Evaluated EvaluateBySplit(const LogSource& source, const Options& options) {
  if (options.kinds.size() > 1 && options.against) throw UsageError("--against goes with one --model");
  RequireOutputs(options);
  const TrainOptions train = PlanTraining(options);
  const std::optional<ItemTable> items = ReadItemTable(options);
  EvaluationFacts facts = {.written = {.report = options.report}};
  Split split = [&] {  // The whole log is freed before the training.
    const Log log = ReadBesideOutputs(source, options.read, options);
    facts.log = SummaryForTraining(log, options);
    return SplitFor(log, options);
  }();
  facts.held_out = HeldOut(split);
  if (options.kinds.size() > 1) return CompareKinds(split, items, facts, train, options);

  Warnings warnings = WarnOfIdleSettings(train, KindsOf(options));
  if (options.against)
    warnings.emplace_back("If the earlier model has seen the held-out events, its scores mean nothing.");
  auto [model, training] = Fit(std::move(split.train), items, train, warnings);
  facts.evaluation = Score(model, split.test, options);
  facts.training = std::move(training);
  ReportOnSplit(model, facts, options);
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
  if (log) WarnOfStrangers(log->summary(), changed.report, warnings);
  WarnOfLeap(model.info(), changed.model.info(), warnings);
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
