#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/counted.h"
#include "core/errors.h"
#include "core/memory.h"
#include "core/trim_and_wrap.h"
#include "data/read/values/dates.h"
#include "eval/wording.h"
#include "jobs/cells.h"
#include "jobs/flags.h"
#include "jobs/kinds.h"
#include "jobs/score_tables.h"
#include "jobs/summaries.h"
#include "models/kind.h"

namespace walnut::jobs {
namespace {

using eval::Percent;

constexpr size_t kLabelWidth = 9;  // As in Describe.

// A label, and beside it a paragraph.
std::string Entry(std::string_view label, std::string_view text) {
  return fmt::format("{:{}}{}\n", label, kLabelWidth, Wrapped(Printable(text), kLabelWidth, DisplayWidth));
}

// The same on one line, however long, so that it can be copied.
std::string Line(std::string_view label, std::string_view text) {
  return fmt::format("{:{}}{}\n", label, kLabelWidth, Printable(text));
}

std::string Seconds(double seconds) { return fmt::format("{:.{}f} s", seconds, seconds < 1 ? 2 : 1); }

std::string Loss(double loss) {
  return loss < 1000 || loss > 1e15 ? fmt::format("{:.4g}", loss) : Count(std::llround(loss));
}

std::string Sizes(int64_t users, int64_t items, int64_t pairs) {
  return fmt::format("{}, {} and {}", Counted(users, "user"), Counted(items, "item"), Counted(pairs, "pair"));
}

std::string KindPhrase(const Settings& settings) { return models::KindOf(settings).describe(settings); }

// Says what a model that reads events in their order goes by.
std::string Inputs(const ModelInfo& model) {
  if (!models::KindOf(model.settings).reads_sequences) return "";
  std::string text = model.has_sessions ? "the items of the latest visit" : "each user's items";
  text += model.latest_time ? ", in order of time, with the gaps between them" : ", in the order of the log's rows";
  if (!model.event_types.empty()) text += fmt::format("; the kinds of event {}", fmt::join(model.event_types, ", "));
  return Entry("inputs", text);
}

std::string Read(LogSummary log) {
  log.warnings.clear();  // A job gives them with its own.
  std::string text = PrintableLines(Describe(log));
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

std::string TableEntry(const std::optional<TableFacts>& table, std::string_view noun, int64_t in_model) {
  if (!table) return "";
  std::string text = fmt::format("{}, for {} of the model's {}", Counted(table->rows, "row"), Count(table->described),
                                 Counted(in_model, noun));
  if (!table->columns.empty()) text += fmt::format(", by {}", fmt::join(table->columns, ", "));
  text = Entry(fmt::format("{}s", noun), text);
  for (const std::string& note : table->notes) text += Entry("", note);
  return text;
}

// `facts` are those of a training or of a change.
std::string TableEntries(const auto& facts) {
  return TableEntry(facts.items, "item", facts.model.items) + TableEntry(facts.users, "user", facts.model.users);
}

std::string Entries(std::string_view label, const std::vector<std::string>& paragraphs) {
  std::string text;
  for (const std::string& paragraph : paragraphs) text += Entry(text.empty() ? label : "", paragraph);
  return text;
}

std::string ColumnVerdict(const FeatureColumn& column) {
  if (!column.left_out.empty()) return fmt::format("{} is left out: {}", column.name, column.left_out);
  std::string text = fmt::format("{} is {}{}, with {}", column.name, column.type == "text" ? "" : "a ", column.type,
                                 Counted(column.tokens, "token"));
  if (!column.worth) return text;
  if (*column.worth < 0.01) return text + "; it adds little or nothing";
  return fmt::format("{}; without it the cold score falls {:.0f}%", text, 100 * *column.worth);
}

std::string Features(std::string_view noun, const FeatureRecord& record, int64_t cold) {
  if (record.columns.empty() && record.notes.empty()) return "";
  std::vector<std::string> lines = {fmt::format("of the {}s, with {} cold", noun, cold > 0 ? Count(cold) : "none")};
  if (cold > 0 && noun == "item")
    lines.front() += "; --cold-level sets their share of the lists, and --item-features none leaves them out";
  for (const FeatureColumn& column : record.columns) lines.push_back(ColumnVerdict(column));
  lines.insert(lines.end(), record.notes.begin(), record.notes.end());
  return Entries("features", lines);
}

std::string Search(const TrainingFacts& facts) {
  const Tuning& tuning = facts.record.tuning;
  if (tuning.best_trial < 0) return tuning.note.empty() ? "" : Entry("tuning", tuning.note);
  const bool is_explicit = models::KindOf(facts.model.settings).predicts_ratings();
  return Entry("tuned",
               fmt::format("{}{} in {}: {} {:.4f}, against {:.4f} for {}", Counted(std::ssize(tuning.trials), "trial"),
                           facts.model.ranker ? " of the factors alone" : "", Seconds(facts.record.tuning_seconds),
                           tuning.metric, tuning.trials.at(tuning.best_trial).score, tuning.baseline_score,
                           is_explicit ? "biases alone" : "popularity")) +
         (tuning.note.empty() ? "" : Entry("", tuning.note));
}

std::string RankerScores(const RankerChoice& choice) {
  if (choice.scores.empty()) return "";
  const bool has_repeats = choice.scores.front().with_repeats.has_value();
  std::string text =
      Line("", fmt::format("{:<14}{:>10}{}", choice.metric, "new items", has_repeats ? "  with repeats" : ""));
  for (const RankerScore& score : choice.scores) {
    const std::string with_repeats = score.with_repeats ? fmt::format("{:14.4f}", *score.with_repeats) : "";
    text += Line("", fmt::format("{:<14}{:10.4f}{}", score.name, score.new_items, with_repeats));
  }
  return text;
}

std::string RankedBy(const std::optional<RankerChoice>& choice) {
  if (!choice) return "";
  const std::string text =
      Entry("ranked", fmt::format("by {}. {}", choice->chosen, choice->note)) + RankerScores(*choice);
  std::vector<std::string> losses;
  for (const SignalWorth& group : choice->signals) {
    if (group.loss >= 0.005) losses.push_back(fmt::format("{} {:.0f}%", group.name, 100 * group.loss));
  }
  return losses.empty()
             ? text
             : text + Entry("signals", fmt::format("the score lost without each: {}", fmt::join(losses, ", ")));
}

std::string Advice(const TrainingFacts& facts) {
  const models::KindDef& kind = models::KindOf(facts.model.settings);
  if (kind.advise == nullptr) return "";
  const int64_t span = facts.log.latest_time.value_or(0) - facts.log.earliest_time.value_or(0);
  return Entry("tip", kind.advise(facts.model.settings, static_cast<double>(span) / data::kMicrosPerSecond));
}

std::string Ranks(const std::optional<ClusterFacts>& cluster) {
  if (!cluster) return "";
  const auto bytes = [](int64_t count) { return FormatBytes(static_cast<double>(count)); };
  std::string text = fmt::format("{} of {}, with at most {} each", Counted(std::ssize(cluster->peak_bytes), "rank"),
                                 Counted(cluster->threads, "thread"), bytes(std::ranges::max(cluster->peak_bytes)));
  if (cluster->epoch_bytes > 0) text += fmt::format("; they sent {} in an epoch", bytes(*cluster->epoch_bytes));
  return Entry("cluster", text);
}

// Says what the model keeps out of lists besides the items that it has learnt from.
std::string LeftOut(const ModelInfo& model) {
  std::string text;
  if (model.hidden_pairs > 0)
    text += Entry("hidden", Counted(model.hidden_pairs, "pair") + ", seen but not learnt from");
  if (model.blocked_items > 0)
    text += Entry("blocked", Counted(model.blocked_items, "item") + ", by a server's journal");
  if (model.delisted_items > 0)
    text += Entry("delisted", Counted(model.delisted_items, "item") + ", by --replace-items");
  return text;
}

std::string KeptBaskets(const ModelInfo& model) {
  if (!models::KindOf(model.settings).keeps_baskets) return "";
  if (model.baskets == 0)
    return Entry("together", "no baskets, so it lists similar items (--basket-column names them)");
  const std::string_view rule =
      NamesBaskets(model.read_options) ? "" : ", each a user's events with one time (--basket-column chooses)";
  return Entry("together", fmt::format("{}{}", Counted(model.baskets, "basket"), rule));
}

std::string Fit(const TrainingFacts& facts) {
  const ModelInfo& model = facts.model;
  const std::vector<double>& epochs = facts.record.epoch_seconds;
  std::string text = Entry(
      "trained", fmt::format("{}, on {}", KindPhrase(model.settings), Sizes(model.users, model.items, model.pairs)));
  if (!model.losses.empty()) {
    text += Entry("", fmt::format("{} in {}; the loss went from {} to {}", Counted(std::ssize(epochs), "epoch"),
                                  Seconds(std::reduce(epochs.begin(), epochs.end())), Loss(model.losses.front()),
                                  Loss(model.losses.back())));
  }
  return text + LeftOut(model) + KeptBaskets(model) + Inputs(model) +
         Features("item", facts.record.item_features, model.cold_items) +
         Features("user", facts.record.user_features, model.cold_users) + RankedBy(model.ranker) +
         Ranks(facts.cluster) + Line("settings", RepeatFlags(model));
}

std::string LeadOver(std::string_view rival, const Lead& lead, std::string_view metric) {
  constexpr std::array<std::string_view, 3> kVerdicts = {"worse than", "no clear gap to", "better than"};
  return fmt::format("{} {}: {:+.4f} in {} ({})", kVerdicts.at(static_cast<size_t>(lead.verdict)), rival,
                     lead.difference.value, metric, Interval(lead.difference));
}

std::string Verdicts(const Evaluation& evaluation) {
  const std::string ndcg = fmt::format("NDCG@{}", evaluation.k);
  std::vector<std::string> lines;
  if (evaluation.ratings) lines.push_back(LeadOver("biases", evaluation.ratings->lead, "RMSE saved"));
  if (const auto& free = evaluation.without_rules) {
    lines.push_back("with the rules, " + LeadOver("the model without them", free->lead, ndcg));
    lines.push_back(fmt::format("the rules change {} of the listed items", Percent(1 - free->overlap)));
  }
  for (const Baseline& one : evaluation.baselines) {
    lines.push_back((evaluation.without_rules ? "without them, " : "") +
                    LeadOver(eval::Spaced(one.name), one.lead, ndcg));
  }
  if (evaluation.cold_items)
    lines.push_back("on cold items, " + LeadOver("content neighbours", evaluation.cold_items->lead, ndcg));
  if (const auto& against = evaluation.against) {
    lines.push_back(LeadOver("the earlier model", against->lead, against->ratings ? "RMSE saved" : ndcg));
    lines.push_back(fmt::format("the two models' lists share {} of their items", Percent(against->overlap)));
  }
  return Entries("verdict", lines);
}

std::string Tested(const Evaluation& evaluation) {
  std::string text =
      Entry("tested", fmt::format("on {} of {}; {} of the pairs are repeats", Counted(evaluation.pairs, "pair"),
                                  Counted(evaluation.users, "user"), Percent(evaluation.repeat_share())));
  if (evaluation.unknown_users > 0) {
    text += Entry(
        "", fmt::format("new to the model, and so given popular items: {}", Counted(evaluation.unknown_users, "user")));
  }
  if (evaluation.unknown_item_pairs > 0) {
    text += Entry(
        "", fmt::format("missed because the model lacks the item: {}", Counted(evaluation.unknown_item_pairs, "pair")));
  }
  return text;
}

std::string Changes(const ChangeReport& report, std::string_view label = "changed") {
  std::vector<std::string> parts;
  const auto add = [&](int64_t count, std::string_view noun, std::string_view what = "") {
    if (count > 0) parts.push_back(Counted(count, noun) + std::string(what));
  };
  add(report.events, "event", " taken in");
  add(report.hidden_events, "event", " hidden");
  add(report.cancelled_events, "event", " cancelled by returns");
  add(report.new_users, "new user");
  add(report.new_items, "new item");
  add(report.new_pairs, "new pair");
  add(report.new_baskets, "new basket");
  add(report.changed_users, "earlier user", " changed");
  add(report.described_items, "item", " described anew");
  add(report.described_users, "user", " described anew");
  add(report.blocked_items, "item", " blocked");
  add(report.unblocked_items, "item", " unblocked");
  add(report.delisted_items, "item", " delisted");
  add(report.relisted_items, "item", " listed again");
  add(report.removed_users, "user", " removed");
  add(report.removed_items, "item", " removed");
  add(report.removed_pairs, "pair", " removed");
  std::string text = Entry(label, report.changed ? fmt::to_string(fmt::join(parts, ", ")) : "nothing");

  parts.clear();
  add(report.repeated_files, "file");
  add(report.repeated_events, "event");
  if (!parts.empty()) text += Entry("skipped", fmt::format("{}, already applied", fmt::join(parts, " and ")));
  for (const std::string& note : report.notes) text += Entry("note", note);
  return text;
}

std::string Judged(const Gate& gate) {
  if (!gate.accuracy || !gate.fallback) return "";
  const auto scores = [](std::string_view whose, const GateScores& one) {
    return fmt::format("{} {}: {:.4f} old, {:.4f} new; lead {:+.4f} ({})", whose, one.metric, one.old_model,
                       one.new_model, one.lead.difference.value, Interval(one.lead.difference));
  };
  return Entries(
      "judged",
      {fmt::format("on {} of {}, which neither model had learnt from", Counted(gate.judged_pairs, "recent pair"),
                   Counted(gate.judged_users, gate.judged_newcomers ? "user" : "established user")),
       scores("their", *gate.accuracy), scores("the fallback's", *gate.fallback)});
}

std::string Findings(std::string_view label, const std::vector<GateFinding>& findings) {
  std::vector<std::string> paragraphs;
  for (const GateFinding& finding : findings) {
    std::vector<std::string> ids(finding.ids.size());
    std::ranges::transform(finding.ids, ids.begin(), Quoted);
    paragraphs.push_back(finding.text + (ids.empty() ? "" : fmt::format(" Busiest: {}.", fmt::join(ids, ", "))));
  }
  return Entries(label, paragraphs);
}

std::string GateVerdictText(const Gate& gate) {
  if (gate.verdict != GateVerdict::kRefused)
    return Entry("gate", fmt::format("{}. {}", Name(gate.verdict), gate.reason));
  return Findings("refused", gate.objections) + Findings("clues", gate.clues);
}

std::string Overview(const ModelInfo& model) {
  return Entry("model",
               fmt::format("{}: {}", KindPhrase(model.settings), Sizes(model.users, model.items, model.pairs))) +
         LeftOut(model) + KeptBaskets(model);
}

}  // namespace

std::string Text(const Written& written) {
  std::string text;
  if (!written.file.empty()) {
    std::error_code not_a_file;
    const auto bytes = static_cast<double>(std::filesystem::file_size(written.file, not_a_file));
    const std::string size =
        bytes < 1e6 ? fmt::format("{:.0f} kB", bytes / 1e3) : fmt::format("{:.1f} MB", bytes / 1e6);
    text += Line("saved", written.file.string() + (not_a_file ? "" : ", " + size));
  }
  if (!written.catalogue.empty()) text += Line("items", written.catalogue.string());
  if (!written.report.empty()) text += Line("report", written.report.string());
  return text;
}

std::string Text(const LogFacts& facts) {
  const LogSummary& log = facts.log;
  const auto per = [&](int64_t count) {
    return static_cast<double>(facts.pairs) / std::max(1.0, static_cast<double>(count));
  };
  return Read(log) + Entry("pairs", fmt::format("{} distinct: {:.1f} for each user and {:.1f} for each item",
                                                Count(facts.pairs), per(log.users), per(log.items)));
}

std::string Text(const ModelInfo& model) {
  std::string events = Count(model.events);
  if (model.updates > 0) events += fmt::format(", from the training and {}", Counted(model.updates, "update"));
  if (model.latest_time) events += fmt::format("; the latest at {}", data::FormatTime(*model.latest_time));
  std::string text = Overview(model) + Entry("events", events) + Inputs(model) + RankedBy(model.ranker) +
                     Line("settings", RepeatFlags(model));
  if (!model.losses.empty()) text += Entry("loss", Loss(model.losses.back()) + " after the last epoch");
  const double window = model.fallback_window_seconds;
  text += Entry("fallback", fmt::format("an unknown user gets the most popular items of {}",
                                        window > 0 ? "the last " + eval::Duration(window) : "all time"));
  if (!model.attribute_columns.empty()) {
    text += Entry("items", fmt::format("described by {}{}", fmt::join(model.attribute_columns, ", "),
                                       model.title_column.empty() ? "" : "; titles from " + model.title_column));
  }
  return text + Features("item", {model.item_features}, model.cold_items) +
         Features("user", {model.user_features}, model.cold_users);
}

std::string Text(const TrainingFacts& facts) {
  return Read(facts.log) + TableEntries(facts) + Search(facts) + Fit(facts) + Advice(facts) + Text(facts.written);
}

std::string Text(const EvaluationFacts& facts) {
  const Evaluation& evaluation = facts.evaluation;
  std::string text = Read(facts.log);
  if (const auto& training = facts.training) {
    text += Entry("held out", facts.held_out) + TableEntries(*training) + Search(*training) + Fit(*training);
  }
  return text + Tested(evaluation) + ScoreTables(evaluation) + "\n" + Verdicts(evaluation) + Text(facts.written);
}

std::string_view ComparisonFacts::NameOf(size_t kind) const {
  return models::KindOf(kinds[kind].training->model.settings).name;
}

std::string Text(const ComparisonFacts& facts) {
  const EvaluationFacts& best = facts.kinds[facts.best];
  std::string text = Read(best.log) + Entry("held out", best.held_out);
  for (const EvaluationFacts& one : facts.kinds) text += Fit(*one.training);
  const std::string lead = LeadOver(facts.NameOf(facts.second), facts.lead, fmt::format("NDCG@{}", best.evaluation.k));
  return text + Tested(best.evaluation) + ComparisonTable(facts) + "\n" +
         Entry("verdict", fmt::format("{} comes first, {}{}", facts.NameOf(facts.best),
                                      facts.lead.verdict == Verdict::kUndecided ? "with " : "", lead)) +
         Text(facts.written);
}

std::string Text(const ChangeFacts& facts) {
  return (facts.log ? Read(*facts.log) : "") + TableEntries(facts) + Changes(facts.report) + Overview(facts.model) +
         Text(facts.written);
}

std::string Text(const RetrainingFacts& facts) {
  const ChangeFacts& change = facts.change;
  std::string text = (change.log ? Read(*change.log) : "") + TableEntries(change) +
                     Changes(change.report, facts.is_accepted ? "changed" : "offered") +
                     Entry("tuning", facts.tuning.note) + Judged(facts.gate) + GateVerdictText(facts.gate);
  if (!facts.is_accepted) return text + Entry("kept", "the old model, and wrote nothing; --force overrides the gate");
  return text + Overview(change.model) + Line("settings", RepeatFlags(change.model)) + Text(change.written);
}

}  // namespace walnut::jobs
