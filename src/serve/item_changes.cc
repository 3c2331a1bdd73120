// The route that adds items and changes their attributes.

#include <atomic>
#include <memory>
#include <set>
#include <utility>

#include "models/live_cells.h"
#include "serve/json.h"
#include "serve/routes.h"

namespace walnut::serve {
namespace {

// Returns the changes as the model spells their ids and numbers. Throws for a cell of the wrong type.
std::vector<data::ItemChange> CheckedChanges(const Argument& items, const ServedModel& served) {
  std::vector<data::ItemChange> changes;
  for (const Argument& given : items.parts) {
    changes.push_back({.item = served.ItemId(given["item"].text)});
    for (const Argument::Cell& cell : given["attributes"].cells) {
      models::CellChange change = {
          changes.back().item, cell.column,
          cell.number ? models::SpellNumber(served.model(), cell.column, *cell.number) : cell.text};
      models::RequireFittingCells(served.model(), {&change, 1});
      changes.back().cells.emplace_back(std::move(change.column), std::move(change.text));
    }
  }
  return changes;
}

// A misspelt name adds a column, and leaves the one that was meant as it was. The receipt therefore names these.
std::set<std::string> NewColumns(const std::vector<data::ItemChange>& changes, const Model& model) {
  std::set<std::string> columns;
  for (const data::ItemChange& change : changes) {
    for (const auto& [column, text] : change.cells) columns.insert(column);
  }
  std::erase_if(columns, [&](const std::string& column) { return models::HasColumn(model, column); });
  return columns;
}

// `unknown` has the ids that the model lacked before the changes.
Response ItemsReceipt(int64_t accepted, std::set<std::string> unknown, const std::set<std::string>& new_columns,
                      const ServedModel* served) {
  if (served == nullptr) {
    return ErrorResponse(503, "the changes are stored, but the model could not take them in; send them again");
  }
  const auto is_known = [&](const std::string& id) { return served->model().FindItem(id).has_value(); };
  JsonWriter json;
  json.Set("accepted", accepted).Set("added", std::erase_if(unknown, is_known));
  if (!unknown.empty()) json.Texts("waiting", unknown);
  if (!new_columns.empty()) json.Texts("new_columns", new_columns);
  return json.Finish();
}

// Calls `shown` once, when the last model has the changes. It gets the main model, or null if either could not take
// them.
void ShowInEveryModel(const std::vector<data::ItemChange>& changes, Backend& backend, CurrentModel::Shown shown) {
  if (!backend.candidate) return backend.models.Show(changes, std::move(shown));
  struct Showing {
    std::atomic<int> models_left = 2;
    std::atomic<bool> has_failed = false;
  };
  const auto shown_in_one = [&backend, shown = std::move(shown),
                             showing = std::make_shared<Showing>()](const ServedModel* served) {
    if (served == nullptr) showing->has_failed = true;
    if (--showing->models_left == 0) shown(showing->has_failed ? nullptr : backend.models.current().get());
  };
  backend.models.Show(changes, shown_in_one);
  backend.candidate->models.Show(changes, shown_in_one);
}

}  // namespace

void PostItems(const RequestContext& context) {
  Backend& backend = context.backend;
  std::vector<data::ItemChange> changes = CheckedChanges(context.given["items"], *context.served);
  backend.recorder.Admit(changes, backend.held_position());

  const int64_t now = Now();
  std::vector<io::JournalRecord> records;
  std::set<std::string> unknown;
  for (const data::ItemChange& change : changes) {
    records.push_back(
        {.action = io::RecordAction::kItemChange, .time = now, .item = change.item, .fields = change.cells});
    if (!context.served->model().FindItem(change.item)) unknown.insert(change.item);
  }
  CurrentModel::Shown answer = [respond = context.respond, accepted = std::ssize(changes), unknown = std::move(unknown),
                                new_columns = NewColumns(changes, context.served->model())](const ServedModel* served) {
    respond(ItemsReceipt(accepted, unknown, new_columns, served));
  };
  auto done = [&backend, respond = context.respond, changes = std::move(changes),
               answer = std::move(answer)](std::optional<int64_t> stored) {
    if (!stored) return respond(NotStored());
    backend.item_changes += *stored;
    ShowInEveryModel(changes, backend, answer);
  };
  backend.recorder.Submit({std::move(records), std::move(done)});
}

}  // namespace walnut::serve
