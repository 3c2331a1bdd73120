// A model's facts, ids and attributes.

#include "walnut/model.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/errors.h"
#include "kernels/finite.h"
#include "models/catalogue/attribute_index.h"
#include "models/cold.h"
#include "models/live_cells.h"
#include "models/model_data.h"

namespace walnut {
namespace {

std::optional<int32_t> FindRow(const data::Ids& ids, std::string_view id) {
  const int32_t row = ids.Find(id);
  return row == tables::StringIndex::kAbsent ? std::nullopt : std::optional(row);
}

int32_t CheckedRow(int64_t row, const data::Ids& ids, std::string_view what) {
  if (0 <= row && row < ids.size()) return static_cast<int32_t>(row);
  throw OutOfRange("there is no row {} among the model's {} {}", row, ids.size(), what);
}

MatrixView<const float> FactorsOf(const models::ModelData& model, models::Side side) {
  const models::Factors* factors = model.scorer->factors(side);
  return factors != nullptr ? factors->view() : MatrixView<const float>(nullptr, model.ids(side).size(), 0);
}

}  // namespace

class models::ModelAccess {
 public:
  static const ModelData& Data(const Model& model) { return *model.data_; }
  static Model Make(ModelData data) { return Model(std::make_shared<const ModelData>(std::move(data))); }
};

Model models::WithIndex(const Model& model, std::shared_ptr<const AttributeIndex> index) {
  ModelData data = DataOf(model);
  data.attribute_index = std::move(index);
  return ModelAccess::Make(std::move(data));
}

const models::ModelData& models::DataOf(const Model& model) { return ModelAccess::Data(model); }

void models::RequireFinite(const ModelData& model) {
  if (model.scorer->IsFinite() && kernels::AllFinite(model.pairs.strengths.span())) return;
  throw InvalidArgument("the log's values are so large that the model overflows; scale them down");
}

Model models::MakeModel(ModelData data) {
  LinkHiddenItems(data);
  LinkBlockedItems(data);
  LinkColdRows(data);
  ModelInfo& info = data.info;
  info.blocked_items = data.blocks.items.size();
  info.delisted_items = data.blocks.delisted.size();
  info.user_id_type = data.users.type();
  info.item_id_type = data.items.type();
  info.users = data.users.size();
  info.items = data.items.size();
  info.pairs = data.pairs.size();
  info.baskets = data.baskets.size();
  const Attributes& attributes = data.attributes;
  info.attribute_columns.clear();
  for (int32_t column = 0; column < attributes.columns.size(); ++column) {
    info.attribute_columns.emplace_back(attributes.columns.Key(column));
  }
  info.title_column = attributes.title_column < 0 ? "" : info.attribute_columns[attributes.title_column];
  info.settings.features.of_items = !data.item_features.empty();
  info.settings.features.of_users = !data.user_features.empty();
  info.item_features = data.item_features.Describe();
  info.user_features = data.user_features.Describe();
  info.cold_items = std::ranges::count(data.cold(Side::kItems), 1);
  info.cold_users = std::ranges::count(data.cold(Side::kUsers), 1);
  info.event_types.clear();
  for (int32_t type = 0; type < data.event_types.size(); ++type) {
    info.event_types.emplace_back(data.event_types.Key(type));
  }
  if (data.scorer != nullptr) info.ranker = data.scorer->ranker_choice();
  info.has_sessions = !data.timelines.sessions.empty();
  data.attribute_index = std::make_shared<const AttributeIndex>(attributes, data.items);
  return ModelAccess::Make(std::move(data));
}

std::string_view Name(Source source) {
  constexpr auto kNames = std::to_array<std::string_view>({"model", "fold-in", "fallback", "features"});
  return kNames.at(static_cast<size_t>(source));
}

Model::Model(std::shared_ptr<const models::ModelData> data) : data_(std::move(data)) {}

const ModelInfo& Model::info() const { return data_->info; }

ReadOptions Model::later_read_options() const {
  ReadOptions options = info().read_options;
  options.min_user_events = 0;
  options.min_item_events = 0;
  options.is_later_log = true;
  return options;
}

std::optional<int32_t> Model::FindUser(std::string_view id) const { return FindRow(data_->users, id); }
std::optional<int32_t> Model::FindItem(std::string_view id) const { return FindRow(data_->items, id); }

std::string_view Model::UserId(int64_t user_row) const {
  return data_->users.Key(CheckedRow(user_row, data_->users, "users"));
}

std::string_view Model::ItemId(int64_t item_row) const {
  return data_->items.Key(CheckedRow(item_row, data_->items, "items"));
}

std::span<const int32_t> Model::SeenItems(int64_t user_row) const {
  return data_->pairs.ItemsOf(CheckedRow(user_row, data_->users, "users"));
}

std::vector<int32_t> Model::AllSeenItems(int64_t user_row) const {
  return models::AllSeenItems(*data_, CheckedRow(user_row, data_->users, "users"));
}

std::string_view Model::Title(int64_t item_row) const {
  return data_->attribute_index->Title(CheckedRow(item_row, data_->items, "items"));
}

std::string_view Model::Attribute(int64_t item_row, std::string_view column) const {
  return data_->attribute_index->Cell(CheckedRow(item_row, data_->items, "items"), data_->attributes.Column(column));
}

bool Model::IsCold(int64_t item_row) const {
  return data_->IsCold(models::Side::kItems, CheckedRow(item_row, data_->items, "items"));
}

MatrixView<const float> Model::user_factors() const { return FactorsOf(*data_, models::Side::kUsers); }
MatrixView<const float> Model::item_factors() const { return FactorsOf(*data_, models::Side::kItems); }

}  // namespace walnut
