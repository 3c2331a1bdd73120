// Model::Update, and the methods that take in only a table.

#include "models/update.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "core/progress.h"
#include "data/read/journal_log.h"
#include "data/strays.h"
#include "models/cold.h"
#include "models/item_changes.h"
#include "models/kind.h"
#include "models/merge.h"
#include "models/model_file.h"
#include "models/new_tables.h"
#include "walnut/model.h"

namespace walnut {
namespace {

using models::ModelData;
using models::TableScope;

void NoteDifferences(const ModelData& model, const data::EventLog& log, ChangeReport& report) {
  if (model.info.latest_time && log.time.empty() && log.size() > 0) {
    report.notes.emplace_back("The log has no times, so its events count as happening at the model's latest time.");
  }
  const bool has_files = !log.sources.empty() && !log.sources.front().journal;
  if (has_files && report.events > 0 && (!model.info.latest_time || log.time.empty()) && report.changed_users > 0) {
    report.notes.emplace_back(
        "Without times in both the model and the log, only whole files are recognised as repeats.");
  }
}

void WarnOfTrimmedEvents(const ModelData& model, const data::EventLog& log, ChangeReport& report) {
  for (const data::Source& source : log.sources) {
    if (source.journal && source.journal->trimmed_position > model.JournalPosition(source.journal->origin)) {
      report.warnings.push_back(data::TrimWarning(source.name));
    }
  }
}

// The model's users whose erasure in a journal it has yet to apply.
std::vector<std::string> NewlyErased(const ModelData& model, const data::EventLog& log) {
  std::vector<std::string> users;
  for (const data::Source& source : log.sources) {
    if (!source.journal || source.journal->erasures.empty()) continue;
    const uint64_t position = model.JournalPosition(source.journal->origin);
    for (int32_t user = 0; user < model.users.size(); ++user) {
      const data::JournalSource::Erasure* erasure = source.journal->ErasureOf(model.users.Key(user));
      if (erasure != nullptr && erasure->position > position) users.emplace_back(model.users.Key(user));
    }
  }
  return users;
}

}  // namespace

ChangedModel models::Updated(const Model& earlier, const Log& log, const ItemTable& items, TableScope scope,
                             const UserTable& users) {
  const ModelData& stored = DataOf(earlier);
  const ModelInfo& info = stored.info;
  std::vector<std::string> warnings;
  const Log ordinary =
      data::WithoutStrays(log, info.settings, warnings, {info.events, stored.pairs.strengths.span(), info.latest_time});
  const data::EventLog& events = data::EventsOf(ordinary);
  if (KindOf(info.settings).predicts_ratings() && events.value.empty() && events.size() > 0) {
    throw InvalidArgument("the model predicts ratings, and the log has none; name their column with --value-column");
  }
  const Stage stage("updating", 0);
  auto [without_erased, report] = earlier.Forget(NewlyErased(stored, events));
  report.warnings = std::move(warnings);
  WarnOfTrimmedEvents(stored, events, report);
  CheckItemTable(earlier, items, scope, report);
  ModelData model = models::DataOf(without_erased);
  model.blocks.items = BlockedAfter(model, events, report);
  models::StaleRows stale = MergeEvents(events, model, report);
  NoteDifferences(model, events, report);
  TakeItemTable(items, scope, ItemChangesAfter(events, stored.journal_positions), events, model, stale, report);
  TakeUserTable(users, events, model, stale, report);
  const bool has_news =
      !stale.users.empty() || !stale.items.empty() || report.hidden_events > 0 || report.cancelled_events > 0;
  report.changed |= has_news || report.blocked_items > 0 || report.unblocked_items > 0;
  // A server trims its journal only as far as the model's position, so that must advance even without news.
  const bool has_read_on = model.journal_positions != stored.journal_positions;
  if (!report.changed && !has_read_on) return {MakeModel(stored), std::move(report)};
  if (has_news) {
    FollowChange(stale, model);
    model.info.events = std::min(model.info.events + report.events, models::kMaxCount);
    model.info.updates = std::min(model.info.updates + 1, models::kMaxCount);
    if (model.info.latest_time) model.info.latest_time = model.pairs.latest_time;
  }
  return {MakeModel(std::move(model)), std::move(report)};
}

ChangedModel Model::Update(const Log& log, const ItemTable& items, const UserTable& users) const {
  return models::Updated(*this, log, items, TableScope::kSomeItems, users);
}

ChangedModel Model::UpdateItems(const ItemTable& items) const {
  return WithTables(*this, items, TableScope::kSomeItems, {});
}

ChangedModel Model::ReplaceItems(const ItemTable& items) const {
  return WithTables(*this, items, TableScope::kAllItems, {});
}

ChangedModel Model::UpdateUsers(const UserTable& users) const {
  return WithTables(*this, {}, TableScope::kSomeItems, users);
}

}  // namespace walnut
