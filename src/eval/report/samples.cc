#include <algorithm>
#include <vector>

#include "core/counted.h"
#include "eval/baselines.h"
#include "eval/report/sections.h"
#include "eval/wording.h"
#include "models/kind.h"

namespace walnut::eval {
namespace {

constexpr int64_t kCards = 6;
constexpr int64_t kListLength = 5;

// <bdi> keeps a right-to-left name from reordering the text around it.
Html ItemName(const Model& model, int32_t item) {
  const std::string_view title = model.Title(item);
  return Html("<bdi>{}</bdi>", title.empty() ? model.ItemId(item) : title);
}

Html Card(const Html& heading, const Model& model, const std::vector<Scored>& items) {
  Html card("<div>{}<ol>", heading);
  for (const Scored& item : items) card.Add("<li>{}<small>{:.2f}</small></li>", ItemName(model, item.row), item.score);
  return card.Add("</ol></div>");
}

Html Cards(std::string_view note, const Html& cards) {
  return Html(R"({}<div class="cards">{}</div>)", Note(note), cards);
}

}  // namespace

Html ItemsSection(const Model& model, std::span<const float> users) {
  if (!models::KindOf(model.info().settings).has_neighbours) return {};
  const std::vector<int32_t> chart = Chart(model, users);
  Html cards;
  // Places 1, 3, 9, ..., or closer in a small catalogue: items that a reader knows, and some from further down.
  int64_t place = 0;
  for (int64_t card = 0; card < kCards && place < std::ssize(chart); ++card) {
    const int32_t item = chart[place];
    const Html heading("<h3>{} <small>· {} user{}</small></h3>", ItemName(model, item),
                       Count(static_cast<int64_t>(users[item])), users[item] == 1 ? "" : "s");
    cards.Add("{}", Card(heading, model, model.Similar(model.ItemId(item), {.n = kListLength}).items));
    place += std::clamp<int64_t>(std::ssize(chart) / kCards, 1, 2 * (place + 1));
  }
  return Section(
      "Items and their neighbours",
      Cards("From the most popular item down, each with the nearest by the cosine of their factors.", cards));
}

Html UsersSection(const Model& model) {
  const int64_t count = std::min(kCards, model.info().users);
  Html cards;
  for (int64_t card = 0; card < count; ++card) {
    const int64_t user = card * model.info().users / count;
    const std::span<const int32_t> seen = model.SeenItems(user);
    const int64_t shown = std::min<int64_t>(kListLength, std::ssize(seen));
    Html history;
    for (int64_t i = 0; i < shown; ++i) {
      history.Add("{}{}", i == 0 ? "" : ", ", ItemName(model, seen[i * std::ssize(seen) / shown]));
    }
    if (shown < std::ssize(seen)) history.Add(" and {} more", Count(std::ssize(seen) - shown));
    const Html heading(R"(<h3>User <bdi>{}</bdi></h3><p class="note">{}</p>)", model.UserId(user), history);
    cards.Add("{}", Card(heading, model, model.Recommend(model.UserId(user), {.n = kListLength}).items));
  }
  return Section("Users and their recommendations", Cards("Some of what each has seen, and what comes next.", cards));
}

}  // namespace walnut::eval
