#include "models/model_metadata.h"

#include <algorithm>
#include <charconv>
#include <type_traits>

#include "core/errors.h"
#include "core/number_text.h"
#include "io/percent_decoding.h"
#include "models/kind.h"
#include "models/settings.h"

namespace walnut::models {
namespace {

constexpr auto NamesOf(Feedback) { return kFeedbackNames; }
constexpr auto NamesOf(bool) { return std::to_array<std::string_view>({"false", "true"}); }
constexpr auto NamesOf(IdType) { return std::to_array<std::string_view>({"text", "integer"}); }
constexpr auto NamesOf(Header) { return std::to_array<std::string_view>({"auto", "yes", "no"}); }
constexpr auto NamesOf(DecimalMark) { return std::to_array<std::string_view>({"auto", "point", "comma"}); }
constexpr auto NamesOf(DateOrder) {
  return std::to_array<std::string_view>({"auto", "day-first", "month-first", "year-first"});
}
constexpr auto NamesOf(TimeUnit) {
  return std::to_array<std::string_view>({"auto", "s", "ms", "us", "ns", "spreadsheet-days", "digits"});
}

constexpr std::string_view kEventWeightPrefix = "read.event_weight.";
constexpr std::string_view kHideEventPrefix = "read.hide_event.";
constexpr std::string_view kJournalPrefix = "journal_position.";

// Visits every value but the kind and its settings, for both writing and reading. `Data` is ModelData, const or not.
template <typename Data, typename Visit>
void ForEachField(Data& model, const Visit& visit) {
  visit("feedback", model.info.settings.feedback);
  visit("seed", model.info.settings.seed);

  auto& read = model.info.read_options;
  visit("read.user_column", read.user_column);
  visit("read.item_column", read.item_column);
  visit("read.value_column", read.value_column);
  visit("read.time_column", read.time_column);
  visit("read.event_column", read.event_column);
  if (!std::is_const_v<Data> || !read.session_column.empty()) visit("read.session_column", read.session_column);
  if (!std::is_const_v<Data> || !read.basket_column.empty()) visit("read.basket_column", read.basket_column);
  visit("read.min_value", read.min_value);
  visit("read.min_user_events", read.min_user_events);
  visit("read.min_item_events", read.min_item_events);
  visit("read.skip_bad_rows", read.skip_bad_rows);
  visit("read.delimiter", read.delimiter);
  visit("read.encoding", read.encoding);
  visit("read.header", read.header);
  visit("read.decimal_mark", read.decimal_mark);
  visit("read.date_order", read.date_order);
  visit("read.time_unit", read.time_unit);

  visit("user_id_type", model.info.user_id_type);
  visit("item_id_type", model.info.item_id_type);
  visit("events", model.info.events);
  if (!std::is_const_v<Data> || model.info.hidden_pairs > 0) visit("hidden_pairs", model.info.hidden_pairs);
  visit("updates", model.info.updates);
  visit("latest_time", model.info.latest_time);
  visit("fallback_window_seconds", model.info.fallback_window_seconds);
  visit("title_column", model.attributes.title_column);
  visit("trained_items", model.trained_items);
}

template <typename T>
concept Named = std::is_enum_v<T> || std::is_same_v<T, bool>;

template <typename T>
std::string ToText(const T& value) {
  if constexpr (Named<T>) {
    return std::string(NamesOf(value).at(static_cast<size_t>(value)));
  } else {
    return fmt::format("{}", value);
  }
}

template <typename T>
std::string ToText(const std::optional<T>& value) {
  return value ? ToText(*value) : "";
}

// Text is percent-encoded, because a user's text need not be UTF-8 and JSON must be. The file format escapes only % and
// bytes outside ASCII, whereas uriparser's encoder would escape spaces and punctuation too.
std::string ToText(const std::string& value) {
  std::string text;
  for (const unsigned char byte : value) {
    text += byte >= 0x80 || byte == '%' ? fmt::format("%{:02X}", byte) : std::string(1, static_cast<char>(byte));
  }
  return text;
}

template <typename T>
bool FromText(std::string_view text, T& value) {
  if constexpr (Named<T>) {
    constexpr auto kNames = NamesOf(T());
    const size_t index = std::ranges::find(kNames, text) - kNames.begin();
    if (index < kNames.size()) value = static_cast<T>(index);
    return index < kNames.size();
  } else {
    const std::optional<T> number = NumberIn<T>(text);
    value = number.value_or(value);
    return number.has_value();
  }
}

template <typename T>
bool FromText(std::string_view text, std::optional<T>& value) {
  return text.empty() || FromText(text, value.emplace());
}

bool FromText(std::string_view text, std::string& value) {
  const std::optional<std::string> decoded = io::PercentDecoded(text);
  if (decoded) value += *decoded;
  return decoded.has_value();
}

// Without `settings`, it returns all that a file of this kind may have.
std::vector<const Setting*> StoredSettings(const KindDef& kind, const Settings* settings = nullptr) {
  std::vector<const Setting*> stored(kSharedSettings.begin(), kSharedSettings.end());
  for (const KindSetting& row : kind.settings) {
    if (settings != nullptr && !row.AppliesTo(*settings)) continue;
    if (std::ranges::find(stored, row.setting) == stored.end()) stored.push_back(row.setting);
  }
  return stored;
}

std::string KeyOf(const Setting& setting) {
  return std::string(setting.file_key.empty() ? setting.name : setting.file_key);
}

Error BadValue(const io::SafetensorsReader& file, std::string_view key, std::string_view text) {
  return file.Damaged(fmt::format("{} cannot be {}", Quoted(key), Quoted(text)));
}

// Requires the feedback, which has its part in telling the kind, to have been read.
void ReadSettings(const io::SafetensorsReader& file, Settings& settings) {
  const io::Metadata& metadata = file.metadata();
  if (const auto named = metadata.find("model"); named != metadata.end()) {
    const auto kind = std::ranges::find(Kinds(), named->second, &KindDef::name);
    if (kind == Kinds().end()) throw BadValue(file, named->first, named->second);
    settings.model = (*kind)->defaults.model;
  }
  const KindDef* kind = FindKind(settings.model, settings.feedback);
  if (kind == nullptr) throw BadValue(file, "feedback", ToText(settings.feedback));
  for (const Setting* setting : StoredSettings(*kind)) {
    const auto found = metadata.find(KeyOf(*setting));
    if (found == metadata.end()) continue;
    const std::optional<double> value = setting->FromText(found->second);
    setting->value.set(settings, value);
    const bool is_left_open = found->second.empty() && !setting->value.get(settings);
    if (!value && !is_left_open) throw BadValue(file, found->first, found->second);
  }
}

}  // namespace

void WriteMetadata(const ModelData& model, io::SafetensorsWriter& file) {
  const KindDef& kind = KindOf(model.settings());
  file.Set("model", std::string(kind.name));
  for (const Setting* setting : StoredSettings(kind, &model.settings())) {
    const std::optional<double> value = setting->value.get(model.settings());
    file.Set(KeyOf(*setting), value ? setting->Text(*value) : "");
  }
  // The format has these keys under every kind. A scorer of ratings gives them their values.
  for (const auto& [key, text] : {std::pair{"mean_rating", "0"}, {"top_rating", "0"}, {"rating_deviation", "1"}}) {
    file.Set(key, text);
  }
  ForEachField(model, [&](const char* key, const auto& value) { file.Set(key, ToText(value)); });
  for (const auto& [event, weight] : model.info.read_options.event_weights) {
    file.Set(std::string(kEventWeightPrefix) + ToText(event), ToText(weight));
  }
  for (const std::string& event : model.info.read_options.hide_events) {
    file.Set(std::string(kHideEventPrefix) + ToText(event), "true");
  }
  for (const auto& [origin, position] : model.journal_positions) {
    file.Set(std::string(kJournalPrefix) + ToText(origin), ToText(position));
  }
}

void ReadMetadata(const io::SafetensorsReader& file, ModelData& model) {
  ForEachField(model, [&](const char* key, auto& value) {
    const auto found = file.metadata().find(key);
    if (found != file.metadata().end() && !FromText(found->second, value)) throw BadValue(file, key, found->second);
  });
  ReadSettings(file, model.info.settings);
  for (const auto& [key, text] : file.metadata()) {
    if (uint64_t origin = 0;
        key.starts_with(kJournalPrefix) && !(FromText(std::string_view(key).substr(kJournalPrefix.size()), origin) &&
                                             FromText(text, model.journal_positions[origin]))) {
      throw BadValue(file, key, text);
    }
    if (key.starts_with(kHideEventPrefix) && !FromText(std::string_view(key).substr(kHideEventPrefix.size()),
                                                       model.info.read_options.hide_events.emplace_back())) {
      throw BadValue(file, key, text);
    }
    if (!key.starts_with(kEventWeightPrefix)) continue;
    std::string event;
    if (!FromText(std::string_view(key).substr(kEventWeightPrefix.size()), event) ||
        !FromText(text, model.info.read_options.event_weights[event])) {
      throw BadValue(file, key, text);
    }
  }
}

}  // namespace walnut::models
