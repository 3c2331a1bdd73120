#include "jobs/training_job.h"
#include "jobs/rules.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/counted.h"
#include "core/errors.h"
#include "core/stopwatch.h"
#include "data/read/values/dates.h"
#include "data/strays.h"
#include "eval/wording.h"
#include "jobs/event_weights.h"
#include "jobs/files.h"
#include "jobs/jobs.h"
#include "jobs/kinds.h"
#include "jobs/train.h"
#include "jobs/warnings.h"

namespace walnut::jobs {
namespace {

// Returns the first of the kinds that the options ask for that has the property, or null.
const models::KindDef* AskedKindWith(bool models::KindDef::* property, const Options& options) {
  for (const ModelKind model : KindsOf(options)) {
    if (const models::KindDef& kind = KindFor(model, options.train); kind.*property) return &kind;
  }
  return nullptr;
}

bool AsksForRatings(const Options& options) {
  return std::ranges::any_of(KindsOf(options),
                             [&](ModelKind model) { return KindFor(model, options.train).predicts_ratings(); });
}

// Makes the columns that an earlier model has learnt from the default, if their table is given.
void InheritColumns(const std::vector<FeatureColumn>& earlier, bool has_table, std::optional<FeatureChoice>& choice) {
  if (earlier.empty() || !has_table || choice) return;
  choice.emplace();
  for (const FeatureColumn& column : earlier) choice->columns.push_back(column.name);
}

TrainOptions PlanFeatures(const Options& options) {
  TrainOptions train = options.train;
  if (options.settings_source && AskedKindWith(&models::KindDef::learns_features, options) != nullptr) {
    InheritColumns(options.settings_source->item_features, options.items != nullptr, train.item_features);
    InheritColumns(options.settings_source->user_features, options.users != nullptr, train.user_features);
  }
  return train;
}

TrainOptions WithTables(TrainOptions options, const Tables& tables) {
  if (tables.items) options.items = &*tables.items;
  if (tables.users && KindFor(ModelOf(options), options).learns_features) options.users = &*tables.users;
  return options;
}

}  // namespace

std::vector<ModelKind> KindsOf(const Options& options) {
  return options.kinds.size() > 1 ? options.kinds : std::vector{ModelOf(options.train)};
}

void RequireOneKind(const Options& options) {
  if (options.kinds.size() > 1) throw UsageError("--model takes one kind here; walnut evaluate compares several");
}

TrainOptions PlanTraining(const Options& options) {
  const UserTable unread;
  TrainOptions train = options.train;
  train.users = options.users ? &unread : nullptr;
  RequireMeaningful(train, KindsOf(options));
  RequireUseForBaskets(options.read, KindsOf(options));
  train = PlanFeatures(options);
  if (AskedKindWith(&models::KindDef::has_checkpoints, options) != nullptr)
    train.checkpoint = ChooseCheckpoint(options);
  return train;
}

ReadOptions ReadOptionsForTraining(const Options& options) {
  ReadOptions read = options.read;
  read.may_drop_values = !AsksForRatings(options);
  return read;
}

LogSummary SummaryForTraining(const Log& log, const Options& options, const Peers& peers) {
  LogSummary summary = log.summary();
  JudgeValues(log, AsksForRatings(options), peers, summary);
  const models::KindDef* ordered = AskedKindWith(&models::KindDef::reads_sequences, options);
  if (ordered != nullptr && !summary.earliest_time) {
    summary.notes.push_back(
        fmt::format("the log has no times, so the {} model goes by the order of its rows", ordered->name));
  } else if (ordered == nullptr && !summary.session_column.empty()) {
    summary.notes.push_back(fmt::format("only --model {} uses the sessions",
                                        models::FirstKindWith(&models::KindDef::reads_sequences).name));
  }
  for (const ModelKind model : KindsOf(options)) {
    const Settings settings = GivenSettings(OptionsFor(model, options.train), log.options());
    if (const std::string note = NoteOnIdleWeights(log.options(), settings); !note.empty())
      summary.notes.push_back(note);
  }
  return summary;
}

// Holding out at random would test a sequence model on events from the middle of the histories that it has read.
Split SplitFor(const Log& log, const Options& options, Warnings& warnings) {
  SplitOptions split = options.split;
  const bool reads_order = AskedKindWith(&models::KindDef::reads_sequences, options) != nullptr;
  if (reads_order && !split.kind && !split.test_from && !log.summary().earliest_time) split.kind = SplitKind::kLast;
  const Settings settings = GivenSettings(OptionsFor(KindsOf(options).front(), options.train));
  return SplitLog(data::WithoutStrays(log, settings, warnings), split);
}

Fitted Fit(Log log, const Tables& tables, const TrainOptions& options, Warnings& warnings) {
  const Stopwatch watch;
  TrainingFacts facts = {.log = log.summary()};
  Model model = Train(std::move(log), WithTables(options, tables), &facts.record);
  std::ranges::copy(facts.record.warnings, std::back_inserter(warnings));
  if (tables.items) facts.items = MatchItems(*tables.items, model, warnings);
  if (tables.users) facts.users = MatchUsers(*tables.users, model);
  WarnOfLostFeatures(options, model.info(), warnings);
  facts.model = model.info();
  facts.seconds = watch.seconds();
  return {std::move(model), std::move(facts)};
}

Evaluation Score(const Model& model, const Log& test, const Options& options) {
  EvaluateOptions evaluate = options.evaluate;
  if (options.against) evaluate.against = &*options.against;
  if (HasRules(options.list)) evaluate.rules = options.list;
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

void ScoreStandIn(const Log& log, const Options& options, ReportOptions& report, Warnings& warnings,
                  const Tables& tables) {
  try {
    Warnings repeated;  // The training on the whole log gives these too.
    Split split = SplitFor(log, options, repeated);
    TrainOptions train = WithTables(PlanFeatures(options), tables);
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

Trained TrainModel(const LogSource& source, const Options& options) {
  const Stopwatch watch;
  RequireOneKind(options);
  RequireOutputs(options);
  RequireItemFile(options);
  const TrainOptions train = PlanTraining(options);
  Log log = ReadBesideOutputs(source, ReadOptionsForTraining(options), options);
  const Tables tables = {ReadItemTable(options, &log), ReadUserTable(options, &log)};

  Warnings warnings = WarnOfIdleSettings(train, KindsOf(options));
  ReportOptions report = {.log = SummaryForTraining(log, options)};
  if (!options.report.empty()) ScoreStandIn(log, options, report, warnings, tables);
  auto [model, facts] = Fit(std::move(log), tables, train, warnings);
  facts.log = *report.log;
  WarnOfWeakModel(facts, warnings);

  SaveModel(model, options);
  std::error_code never_written;
  if (!options.output.empty()) std::filesystem::remove(train.checkpoint.path, never_written);
  report.tuning = facts.record.tuning;
  SaveReport(model, std::move(report), options);
  facts.written = {.file = options.output, .report = options.report};
  facts.seconds = watch.seconds();
  return {std::move(model), Summarize(facts, std::move(warnings))};
}

}  // namespace walnut::jobs
