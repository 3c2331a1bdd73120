#include "models/model_metadata.h"

#include <algorithm>
#include <charconv>
#include <type_traits>

#include "core/errors.h"
#include "io/percent_decoding.h"
#include "models/settings.h"

namespace walnut::models {
namespace {

using models::NamesOf;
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
constexpr std::string_view kJournalPrefix = "journal_position.";

// The one list of keys, for both directions. `Data` is ModelData, const or not.
template <typename Data, typename Visit>
void ForEachField(Data& model, const Visit& visit) {
  auto& settings = model.info.settings;
  visit("model", settings.model);
  visit("feedback", settings.feedback);
  visit("factors", settings.factors);
  visit("epochs", settings.epochs);
  visit("regularization", settings.regularization);
  visit("unobserved_weight", settings.unobserved_weight);
  visit("frequency_scaling", settings.frequency_scaling);
  visit("solver", settings.solver);
  visit("weighting", settings.weighting);
  visit("half_life_seconds", settings.half_life_seconds);
  visit("seed", settings.seed);
  if (model.is_sequence()) {
    visit("learning_rate", settings.sequence.learning_rate);
    visit("dropout", settings.sequence.dropout);
    visit("history_length", settings.sequence.history_length);
    visit("batch_size", settings.sequence.batch_size);
    visit("softmax", settings.sequence.softmax);
    visit("negatives", settings.sequence.negatives);
    visit("precision", settings.sequence.precision);
  }

  auto& read = model.info.read_options;
  visit("read.user_column", read.user_column);
  visit("read.item_column", read.item_column);
  visit("read.value_column", read.value_column);
  visit("read.time_column", read.time_column);
  visit("read.event_column", read.event_column);
  if (!std::is_const_v<Data> || !read.session_column.empty()) visit("read.session_column", read.session_column);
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
  visit("updates", model.info.updates);
  visit("latest_time", model.info.latest_time);
  visit("fallback_window_seconds", model.info.fallback_window_seconds);
  visit("title_column", model.attributes.title_column);
  visit("mean_rating", model.mean_rating);
  visit("top_rating", model.top_rating);
  visit("rating_deviation", model.rating_deviation);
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
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size();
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

}  // namespace

void WriteMetadata(const ModelData& model, io::SafetensorsWriter& file) {
  ForEachField(model, [&](const char* key, const auto& value) { file.Set(key, ToText(value)); });
  for (const auto& [event, weight] : model.info.read_options.event_weights) {
    file.Set(std::string(kEventWeightPrefix) + ToText(event), ToText(weight));
  }
  for (const auto& [origin, position] : model.journal_positions) {
    file.Set(std::string(kJournalPrefix) + ToText(origin), ToText(position));
  }
}

void ReadMetadata(const io::SafetensorsReader& file, ModelData& model) {
  const auto bad_value = [&](std::string_view key, std::string_view text) {
    return file.Damaged(fmt::format("{} cannot be {}", Quoted(key), Quoted(text)));
  };
  ForEachField(model, [&](const char* key, auto& value) {
    const auto found = file.metadata().find(key);
    if (found != file.metadata().end() && !FromText(found->second, value)) throw bad_value(key, found->second);
  });
  for (const auto& [key, text] : file.metadata()) {
    if (uint64_t origin = 0;
        key.starts_with(kJournalPrefix) && !(FromText(std::string_view(key).substr(kJournalPrefix.size()), origin) &&
                                             FromText(text, model.journal_positions[origin]))) {
      throw bad_value(key, text);
    }
    if (!key.starts_with(kEventWeightPrefix)) continue;
    std::string event;
    if (!FromText(std::string_view(key).substr(kEventWeightPrefix.size()), event) ||
        !FromText(text, model.info.read_options.event_weights[event])) {
      throw bad_value(key, text);
    }
  }
}

}  // namespace walnut::models
