#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>
#include <vector>

#include "core/counted.h"
#include "data/read/values/dates.h"
#include "eval/report/charts.h"
#include "eval/report/sections.h"
#include "eval/wording.h"
#include "models/kind.h"

namespace walnut::eval {
namespace {

constexpr size_t kFilesNamed = 3;

std::string Date(int64_t time) {
  const std::string text = data::FormatTime(time);
  return text.substr(0, text.find(' '));
}

// The files without their folders, which would tell a colleague nothing and may name a person.
std::string Origin(const LogSummary& log) {
  if (log.files.empty()) return "";
  std::string text = "From";
  for (size_t i = 0; i < std::min(log.files.size(), kFilesNamed); ++i) {
    text += fmt::format("{} {}", i == 0 ? "" : ",", std::filesystem::path(log.files[i]).filename().string());
  }
  if (log.files.size() > kFilesNamed) text += fmt::format(" and {} more", log.files.size() - kFilesNamed);
  if (!log.format.empty()) text += fmt::format(" ({})", log.format);
  const std::array<std::pair<const char*, const std::string&>, 7> columns = {{{"user", log.user_column},
                                                                              {"item", log.item_column},
                                                                              {"value", log.value_column},
                                                                              {"time", log.time_column},
                                                                              {"event", log.event_column},
                                                                              {"session", log.session_column},
                                                                              {"basket", log.basket_column}}};
  const char* lead_in = ". Columns:";
  for (const auto& [role, name] : columns) {
    if (!name.empty()) text += fmt::format("{} {} “{}”", std::exchange(lead_in, ","), role, name);
  }
  return text + ".";
}

Html LogPart(std::string_view title, const LogSummary& log) {
  Html facts("{}{}{}{}", Fact("Events", Count(log.events)), Fact("Users", Count(log.users)),
             Fact("Items", Count(log.items)), Fact("Rows skipped", Count(log.skipped)));
  if (log.earliest_time && log.latest_time) {
    facts.Add("{}{}", Fact("First event", Date(*log.earliest_time)), Fact("Last event", Date(*log.latest_time)));
  }
  std::string remarks = Origin(log);
  for (const std::string& note : log.notes) remarks += fmt::format(" {}.", Capitalised(note));
  for (const std::string& warning : log.warnings) remarks += " " + warning;
  for (const SkippedRows& rows : log.skipped_rows) {
    remarks += fmt::format(" Skipped {}: {}.", Count(rows.count), rows.reason);
  }
  return Html("<h3>{}</h3>{}{}", title, Facts(facts), Note(remarks));
}

struct NamedSetting {
  std::string_view label;
  std::string value;
};

std::string ValueText(const models::Setting& setting, double value) {
  using enum models::Setting::Type;
  if (setting.type == kDuration) return value > 0 ? Duration(value) : "none";
  return setting.type == kInteger || setting.type == kChoice ? setting.Text(value) : fmt::format("{:.3g}", value);
}

std::vector<NamedSetting> Listed(const Settings& settings) {
  using enum models::KindSetting::Role;
  const models::KindDef& kind = models::KindOf(settings);
  std::vector<NamedSetting> listed;
  if (settings.model != Settings().model) listed.push_back({"Model", std::string(kind.name)});
  for (const auto& [setting, role] : kind.settings) {
    if (role != kMain && role != kReported) continue;
    listed.push_back({setting->label, ValueText(*setting, setting->value.get(settings).value_or(0))});
  }
  return listed;
}

Html TrialsTable(const Tuning& tuning) {
  Html head("<th>Trial</th><th>{}</th>", tuning.metric);
  for (const NamedSetting& setting : Listed(tuning.trials[0].settings)) head.Add("<th>{}</th>", setting.label);
  Html rows;
  for (int64_t i = 0; i < std::ssize(tuning.trials); ++i) {
    rows.Add(R"(<tr class="{}"><td>{}</td><td>{:.4f}</td>)", i == tuning.best_trial ? "chosen" : "", i + 1,
             tuning.trials[i].score);
    for (const NamedSetting& setting : Listed(tuning.trials[i].settings)) rows.Add("<td>{}</td>", setting.value);
    rows.Add("</tr>");
  }
  return Html("<details><summary>Every trial</summary>{}</details>", Table(head, rows));
}

Html SearchChart(const Tuning& tuning) {
  std::vector<double> scores;
  scores.reserve(tuning.trials.size());
  for (const Trial& trial : tuning.trials) scores.push_back(trial.score);
  return StepChart(fmt::format("The search: {} on {} held-out users", tuning.metric, Count(tuning.users_scored)),
                   scores,
                   {.step = "Trial",
                    .marked = tuning.best_trial,
                    .reference_label = tuning.metric == "RMSE" ? "User and item biases" : "Popularity",
                    .reference = tuning.baseline_score});
}

Html RankerScoresTable(const RankerChoice& choice) {
  Html head("<th>Ranked by</th><th>{}, new items</th>", choice.metric);
  if (choice.scores.front().with_repeats) head.Add("<th>With repeats</th>");
  Html rows;
  for (const RankerScore& score : choice.scores) {
    rows.Add(R"(<tr class="{}"><td>{}</td><td>{:.4f}</td>)", score.name == choice.chosen ? "chosen" : "",
             Capitalised(score.name), score.new_items);
    if (score.with_repeats) rows.Add("<td>{:.4f}</td>", *score.with_repeats);
    rows.Add("</tr>");
  }
  return Table(head, rows);
}

Html SignalsTable(const RankerChoice& choice) {
  Html rows;
  for (const SignalWorth& group : choice.signals) {
    rows.Add("<tr><td>{}</td><td>{}</td></tr>", Capitalised(group.name), Percent(group.loss));
  }
  return Table(Html("<th>Signals</th><th>Score lost without them</th>"), rows);
}

Html RankerSection(const std::optional<RankerChoice>& choice) {
  if (!choice) return {};
  Html body = Note(fmt::format("Lists are ranked by {}. {}", choice->chosen, choice->note));
  if (!choice->scores.empty()) {
    body.Add("{}", Halves(RankerScoresTable(*choice), choice->signals.empty() ? Html() : SignalsTable(*choice)));
  }
  return Section("The ranker and its parts", body);
}

Html FeatureTable(std::string_view noun, std::span<const FeatureColumn> columns, int64_t cold) {
  if (columns.empty()) return {};
  Html rows;
  for (const FeatureColumn& column : columns)
    rows.Add("<tr><td>{}</td><td>{}</td><td>{}</td></tr>", column.name, column.type, Count(column.tokens));
  return Html("<h3>Of the {}s</h3>{}{}", noun,
              Note(fmt::format("The model knows {} by features alone.", Counted(cold, noun))),
              Table(Html("<th>Column</th><th>Taken as</th><th>Tokens</th>"), rows));
}

}  // namespace

Html ReadingSection(const ModelInfo& model, const ReportOptions& options) {
  Html body;
  if (options.log) {
    body = LogPart("The log", *options.log);
  } else {
    Html facts("{}{}{}{}", Fact("Events", Count(model.events)), Fact("Users", Count(model.users)),
               Fact("Items", Count(model.items)), Fact("Pairs", Count(model.pairs)));
    if (model.latest_time) facts.Add("{}", Fact("Last event", Date(*model.latest_time)));
    body.Add("<h3>In the model</h3>{}", Facts(facts));
  }
  if (options.test_log) body.Add("{}", LogPart("The test log", *options.test_log));
  return Section("What was read", body);
}

Html TrainingSection(const ModelInfo& model, const std::optional<Tuning>& tuning) {
  Html facts;
  for (const NamedSetting& setting : Listed(model.settings)) facts.Add("{}", Fact(setting.label, setting.value));
  const bool searched = tuning && !tuning->trials.empty();
  const Html loss = StepChart("The loss in the final fit", model.losses, {.step = "Epoch", .joined = true});
  const Html training = Section("Training", Html("{}{}{}{}", Note(tuning ? tuning->note : ""), Facts(facts),
                                                 Halves(searched ? SearchChart(*tuning) : Html(), loss),
                                                 searched ? TrialsTable(*tuning) : Html()));
  const Html features("{}{}", FeatureTable("item", model.item_features, model.cold_items),
                      FeatureTable("user", model.user_features, model.cold_users));
  return Html("{}{}{}", RankerSection(model.ranker), Section("Features", features), training);
}

}  // namespace walnut::eval
