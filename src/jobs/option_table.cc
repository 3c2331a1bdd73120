#include "jobs/option_table.h"

#include <algorithm>
#include <array>

#include "jobs/kind_options.h"
#include "jobs/parse.h"
#include "jobs/rules.h"
#include "models/retrieval/filter.h"
#include "models/settings.h"

namespace walnut::jobs {
namespace {

using enum OptionGroup;
using enum OptionType;
using Given = std::string_view;  // An option's value, as the user gave it.

constexpr int64_t kMostEvents = int64_t{1} << 53;

// The choices stand in the order of the enum's values.
template <typename Enum, typename... Names>
Enum Choice(Given text, Names... names) {
  return static_cast<Enum>(ParseChoice(text, std::array{Given(names)...}));
}

std::vector<std::string>& Only(Options& options) {
  return options.list.only ? *options.list.only : options.list.only.emplace();
}

void AppendIds(Given file, std::vector<std::string>& ids) {
  std::ranges::move(ReadIds(ParsePath(file)), std::back_inserter(ids));
}

void SetItems(Options& options, Given file) {
  options.items_file = ParsePath(file);
  options.items = [path = options.items_file](const ReadOptions& read) { return ReadItems(path, read); };
}

void SetUsers(Options& options, Given file) {
  options.users_file = ParsePath(file);
  options.users = [path = options.users_file](const ReadOptions& read) { return ReadUsers(path, read); };
}

void AddEventWeights(Options& options, Given text) {
  for (const auto& [event, weight] : ParseEventWeights(text)) options.read.event_weights[event] = weight;
}

void AddHiddenEvents(Options& options, Given text) {
  std::vector<std::string>& types = options.read.hide_events;
  std::ranges::move(ParseEventTypes(text), std::back_inserter(types));
  std::ranges::sort(types);
  types.erase(std::ranges::unique(types).begin(), types.end());
}

// The search should hold events out as the test will. By time is its default anyway, wherever that works.
void SetSplit(Options& options, Given text) {
  options.split.kind = Choice<SplitKind>(text, "time", "last", "random");
  options.train.tuning_split = options.split.kind == SplitKind::kTime ? std::nullopt : options.split.kind;
}

void SetSeed(Options& options, Given text) {
  options.train.seed = options.split.seed = options.evaluate.seed = options.sample.seed = ParseSeed(text);
}

// Every option but the kinds' settings, which follow these in their groups.
std::vector<Option> CommonOptions() {
  return {
      {"output", kPath, "PATH", "Where to write. An earlier file is replaced in one step, or not at all.", kOutput,
       [](Options& o, Given t) { o.output = ParsePath(t); }},

      {"users", kInteger, "N", "How many users. A size that is left out follows from the others.", kSample,
       [](Options& o, Given t) { o.sample.users = ParseInteger(t, 1); }},
      {"items", kInteger, "N", "How many items.", kSample,
       [](Options& o, Given t) { o.sample.items = ParseInteger(t, 1); }},
      {"events", kInteger, "N", "How many rows. Default: 100000.", kSample,
       [](Options& o, Given t) { o.sample.events = ParseInteger(t, 1, kMostEvents); }},
      {"drift", kNumber, "TIMES", "How often in the log's year each user takes up new tastes. Default: 0.", kSample,
       [](Options& o, Given t) { o.sample.drift = ParseNumber(t, 0); }},
      {"catalogue", kPath, "FILE", "Also write the items' titles, categories and prices, with some new items.", kSample,
       [](Options& o, Given t) { o.catalogue = ParsePath(t); }},

      ModelOption(),
      {"feedback", kText, "implicit|explicit", "Whether events show interest (the default), or are ratings to predict.",
       kTraining,
       [](Options& o, Given t) { o.train.feedback = static_cast<Feedback>(ParseChoice(t, models::kFeedbackNames)); }},
      {"effort", kText, "quick|normal|thorough", "How much work to spend on tuning and fitting. Default: normal.",
       kTraining, [](Options& o, Given t) { o.train.effort = Choice<Effort>(t, "quick", "normal", "thorough"); }},
      {"no_tune", kSwitch, "", "Skip the search: settings that are left out get fixed defaults.", kTraining,
       [](Options& o, Given t) { o.train.tune = !ParseSwitch(t); }},
      {"settings_from", kModel, "MODEL", "Skip the search: settings that are left out come from this model.", kTraining,
       [](Options& o, Given t) { o.TakeSettingsFrom(Model::Load(ParsePath(t))); }},

      {"retune", kSwitch, "", "Search the settings again, except the half-life. By default they all stay.", kRetraining,
       [](Options& o, Given t) { o.retune = ParseSwitch(t); }},
      {"force", kSwitch, "", "Keep the new model even if the gate refuses it.", kRetraining,
       [](Options& o, Given t) { o.force = ParseSwitch(t); }},

      {"items", kTable, "FILE", "A table of titles and attributes, to store in the model.", kItems, SetItems},
      {"items_id_column", kText, "COLUMN", "The column of that table with the items' ids.", kItems,
       [](Options& o, Given t) { o.items_id_column = t; }},
      {"title_column", kText, "COLUMN", "The name of its column with the titles.", kItems,
       [](Options& o, Given t) { o.title_column = t; }},
      {"replace_items", kSwitch, "", "Take that table for the whole catalogue, and delist the items that it lacks.",
       kReplacing, [](Options& o, Given t) { o.replace_items = ParseSwitch(t); }},
      {"users", kTable, "FILE", "A table of the users' attributes, to learn from.", kUsers, SetUsers},
      {"users_id_column", kText, "COLUMN", "The column of that table with the users' ids.", kUsers,
       [](Options& o, Given t) { o.users_id_column = t; }},

      {"item_features", kText, "auto|none|COLUMN,...",
       "The columns of the item table to learn from. Default: auto for a blend, else none.", kFeatures,
       [](Options& o, Given t) { o.train.item_features = ParseFeatureChoice(t); }},
      {"user_features", kText, "auto|none|COLUMN,...", "The same for the user table. Default: auto.", kFeatures,
       [](Options& o, Given t) { o.train.user_features = ParseFeatureChoice(t); }},

      {"n", kInteger, "N", "The length of each list. Default: 10.", kPage,
       [](Options& o, Given t) { o.list.n = ParseInteger(t, 1); }},
      {"offset", kInteger, "N", "Leave out this many at the start of each list, for a later page.", kPage,
       [](Options& o, Given t) { o.list.offset = ParseInteger(t, 0, models::kMostOffset); }},

      {"only", kIds, "ID", "List nothing but these.", kList, [](Options& o, Given t) { Only(o).emplace_back(t); }},
      {"only_file", kPath, "FILE", "The same for the ids in a file, such as a stock list.", kList,
       [](Options& o, Given t) { AppendIds(t, Only(o)); }},
      {"exclude", kIds, "ID", "Never list these.", kList, [](Options& o, Given t) { o.list.exclude.emplace_back(t); }},
      {"exclude_file", kPath, "FILE", "The same for the ids in a file.", kList,
       [](Options& o, Given t) { AppendIds(t, o.list.exclude); }},

      {"where", kPairs, "CONDITION",
       "List only items that meet it: genre=jazz, genre=jazz|folk, genre!=jazz, price<20 (also <=, > and >=), "
       "same:brand or other:brand. Repeat it to need several.",
       kRules, [](Options& o, Given t) { o.list.where.push_back(ParseCondition(t)); }},
      {"only_cold", kSwitch, "", "List only cold items: those that have features and no events yet.", kRules,
       [](Options& o, Given t) { o.list.only_cold = ParseSwitch(t); }},
      {"max_per", kPairs, "COLUMN=N", "List at most N items with any one value of the column.", kRules,
       [](Options& o, Given t) { o.list.max_per.push_back(ParseCap(t)); }},
      {"boost", kPairs, "CONDITION:PLACES",
       "Move the items that meet the condition up by so many places, or down if they are negative.", kRules,
       [](Options& o, Given t) { o.list.boost.push_back(ParseBoost(t)); }},
      {"pin", kIds, "ITEM", "Put these first, if the filters allow them.", kRules,
       [](Options& o, Given t) { o.list.pin.emplace_back(t); }},

      {"show", kPairs, "COLUMN,...", "Give these attributes with each item.", kShow,
       [](Options& o, Given t) { o.show.emplace_back(t); }},

      {"only_seen", kSwitch, "", "List only the user's own items: under a blend, by how due they are.", kOwn,
       [](Options& o, Given t) { o.list.only_seen = ParseSwitch(t); }},
      {"include_seen", kSwitch, "", "Do not leave an item out for a user who already has it.", kSeen,
       [](Options& o, Given t) { o.list.include_seen = o.evaluate.include_seen = ParseSwitch(t); }},

      {"k", kInteger, "K", "The length of the lists that are scored. Default: 10.", kScoring,
       [](Options& o, Given t) { o.evaluate.k = static_cast<int>(ParseInteger(t, 1)); }},
      {"against", kModel, "MODEL", "An earlier model to compare with.", kScoring,
       [](Options& o, Given t) { o.against = Model::Load(ParsePath(t)); }},

      {"split", kText, "time|last|random",
       "Hold out the latest events, each user's last, or some at random. Default: time if there are times, else "
       "random.",
       kSplit, SetSplit},
      {"test_fraction", kNumber, "SHARE", "The share of the events to hold out. Default: 0.2.", kSplit,
       [](Options& o, Given t) { o.split.test_fraction = ParseNumber(t, 0, 1); }},
      {"test_from", kTime, "DATE", "Hold out everything from this moment on, such as 2024-03-01.", kSplit,
       [](Options& o, Given t) { o.split.test_from = ParseTime(t); }},

      {"report", kPath, "FILE.html", "Write one page on the model for a colleague to read.", kReport,
       [](Options& o, Given t) { o.report = ParsePath(t); }},
      {"report_users", kSwitch, "", "Show a few real users there, with their histories.", kReport,
       [](Options& o, Given t) { o.report_users = ParseSwitch(t); }},

      {"user_column", kText, "COLUMN", "Who: a name, or a position from 1.", kColumns,
       [](Options& o, Given t) { o.read.user_column = t; }},
      {"item_column", kText, "COLUMN", "What.", kColumns, [](Options& o, Given t) { o.read.item_column = t; }},
      {"value_column", kText, "COLUMN", "How much: a rating or a quantity. none turns the guess off.", kColumns,
       [](Options& o, Given t) { o.read.value_column = t; }},
      {"time_column", kText, "COLUMN", "When. none turns the guess off.", kColumns,
       [](Options& o, Given t) { o.read.time_column = t; }},
      {"session_column", kText, "COLUMN", "Which visit, for the sequence model. It is never guessed.", kColumns,
       [](Options& o, Given t) { o.read.session_column = t; }},
      {"basket_column", kText, "COLUMN",
       "Which order, for `together`. Guests' orders then count too. It is never guessed.", kColumns,
       [](Options& o, Given t) { o.read.basket_column = t; }},

      {"event_column", kText, "COLUMN", "The column with the kind of event.", kSignals,
       [](Options& o, Given t) { o.read.event_column = t; }},
      {"event_weights", kPairs, "view=1,buy=5", "What each kind of event counts. Other kinds are skipped.", kSignals,
       AddEventWeights},
      {"min_value", kNumber, "V", "Do not learn from a row with a lower value, and hide its item from its user.",
       kSignals, [](Options& o, Given t) { o.read.min_value = ParseNumber(t); }},
      {"hide_events", kText, "KIND,...", "Kinds of event, such as read, that only hide their items.", kSignals,
       AddHiddenEvents},
      {"min_user_events", kInteger, "N", "Drop users with fewer events.", kSignals,
       [](Options& o, Given t) { o.read.min_user_events = ParseInteger(t, 0); }},
      {"min_item_events", kInteger, "N", "Drop items with fewer events.", kSignals,
       [](Options& o, Given t) { o.read.min_item_events = ParseInteger(t, 0); }},

      {"query", kText, "SQL", "The rows to read from a database: a postgresql:// URL, or an SQLite or DuckDB file.",
       kForm, [](Options& o, Given t) { o.read.query = t; }},
      {"skip_bad_rows", kSwitch, "", "Count a malformed row, where it would be an error.", kForm,
       [](Options& o, Given t) { o.read.skip_bad_rows = ParseSwitch(t); }},
      {"delimiter", kText, "TEXT", "What stands between cells: any text, or tab or space.", kForm,
       [](Options& o, Given t) { o.read.delimiter = t; }},
      {"header", kText, "auto|yes|no", "Whether a row names the columns.", kForm,
       [](Options& o, Given t) { o.read.header = Choice<Header>(t, "auto", "yes", "no"); }},
      {"encoding", kText, "NAME", "The text's encoding, such as shift_jis.", kForm,
       [](Options& o, Given t) { o.read.encoding = t; }},
      {"decimal_mark", kText, "auto|point|comma", "Whether a half is 0.5 or 0,5.", kForm,
       [](Options& o, Given t) { o.read.decimal_mark = Choice<DecimalMark>(t, "auto", "point", "comma"); }},
      {"date_order", kText, "auto|day-first|month-first|year-first",
       "Whether 01/02/03 is 1 February, 2 January or in 2001.", kForm,
       [](Options& o, Given t) {
         o.read.date_order = Choice<DateOrder>(t, "auto", "day-first", "month-first", "year-first");
       }},
      {"time_unit", kText, "auto|s|ms|us|ns|excel|digits",
       "What a time that is a number counts. excel is days from 1899-12-30, and digits is YYYYMMDD.", kForm,
       [](Options& o, Given t) {
         o.read.time_unit = Choice<TimeUnit>(t, "auto", "s", "ms", "us", "ns", "excel", "digits");
       }},

      {"seed", kInteger, "S", "Fixes every random choice. Default: 0, or that of the model that is retrained.", kSeed,
       SetSeed},

      {"threads", kInteger, "N", "Default: one for each core. Results never depend on it.", kThreads,
       [](Options& o, Given t) { o.threads = static_cast<int>(ParseInteger(t, 0, 1024)); }},
  };
}

}  // namespace

std::span<const Option> OptionTable() {
  static const std::vector<Option> table = [] {
    std::vector<Option> options = CommonOptions();
    std::ranges::move(SettingOptions(), std::back_inserter(options));
    return options;
  }();
  return table;
}

}  // namespace walnut::jobs
