#include "serve/list_answers.h"

#include <algorithm>

namespace walnut::serve {

void ItemWriter::AddItem(int32_t row, std::optional<float> score, JsonWriter& json) const {
  json.Set("item", model.ItemId(row));
  if (score) json.Set("score", *score);
  if (const std::string_view title = model.Title(row); !title.empty()) json.Set("title", title);
  if (model.IsCold(row)) json.Raw("cold", "true");
  if (shown.empty()) return;
  json.Object("attributes");
  for (const std::string& column : shown) json.SetUnderUsersKey(column, model.Attribute(row, column));
  json.End();
}

void ItemWriter::AddList(const Rankings& lists, int64_t q, int64_t n, JsonWriter& json) const {
  json.Array("items");
  for (int64_t i = lists.offsets[q]; i < std::min(lists.offsets[q] + n, lists.offsets[q + 1]); ++i) {
    AddItem(lists.rows[i], lists.scores[i], json.Object());
    json.End();
  }
  json.End().Set("source", Name(lists.sources[q]));
}

void AnswerStamp::Add(const ServedModel& served, Source source, bool is_empty, JsonWriter& json) const {
  const AnswerIdCodec::Text id =
      measurements.CountAnswer({served.identity().fingerprint, route, source, is_empty, group});
  const std::string_view text(id.data(), id.size());
  if (route != ListRoute::kBatch) json.AddHeader("Walnut-Answer-Id", text);
  if (is_in_body) json.Set("answer_id", text);
}

Response Finish(JsonWriter& json, std::span<const std::string> unknown) {
  if (!unknown.empty()) json.Texts("unknown", unknown);
  return json.Finish();
}

}  // namespace walnut::serve
