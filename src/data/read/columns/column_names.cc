#include "data/read/columns/column_names.h"

#include <algorithm>
#include <array>

#include "data/read/text/text.h"

namespace walnut::data {
namespace {

constexpr size_t kMaxNameBytes = 64;

// A list of names in the form that PlainName returns, separated by spaces.
class Words {
 public:
  constexpr explicit Words(std::string_view words) : words_(words) {}

  bool Has(std::string_view word) const {
    return Any([&](std::string_view known) { return known == word; });
  }

  // Whether the text ends with one of the words and is longer than it.
  bool End(std::string_view text) const {
    return Any([&](std::string_view known) { return text.size() > known.size() && text.ends_with(known); });
  }

  template <typename Test>
  bool Any(Test test) const {
    for (size_t begin = 0; begin < words_.size();) {
      const size_t end = std::min(words_.find(' ', begin), words_.size());
      if (test(words_.substr(begin, end - begin))) return true;
      begin = end + 1;
    }
    return false;
  }

 private:
  std::string_view words_;
};

// The stems of the names for a user or item column. An ending such as "id" may follow a stem.
struct IdNames {
  std::string_view own;
  Words usual;
  std::array<Words, 2> stand_ins;  // Stems in the first list fit better than those in the second.
};

constexpr IdNames kUserNames = {
    .own = "user",
    .usual = Words("customer cust reviewer member visitor client account shopper buyer consumer listener reader viewer "
                   "player person profile subscriber student learner patron guest usr kunde kunden benutzer nutzer "
                   "utilisateur usuario cliente utente klant 用户 ユーザー"),
    .stand_ins = {Words("session usersession visit anonymous distinct device cookie email"),
                  Words("transaction order invoice basket cart receipt bill playlist author")}};

constexpr IdNames kItemNames = {
    .own = "item",
    .usual = Words("product prod movie film article sku asin stock isbn book song track video game anime business "
                   "recipe course post news listing offer venue poi hotel restaurant beer app episode show content "
                   "document doc paper job ad goods artikel produkt produit producto produto prodotto 商品 物品"),
    .stand_ins = {Words("parentasin upc ean gtin barcode variant location place page url object entity target"),
                  Words("artist album title description")}};

constexpr Words kIdEndings("id ids idx index no nr num number nummer key code uuid guid hash token ref sku 编号");
constexpr Words kLabelEndings("name title description desc email url");

// The names for the other roles. Within each role, an earlier list fits better.
constexpr std::array kValueNames = {
    Words("rating ratings stars overall bewertung 评分"),
    Words("value weight strength confidence eventvalue wert valor"),
    Words("quantity qty count plays playcount listens menge anzahl cantidad quantité quantite 数量"),
    Words("score rate preference relevance label"), Words("clicks views purchases units frequency")};
constexpr Words kValueEndings("rating quantity playcount listencount viewcount clickcount");
constexpr Words kNotOwnValue("avg average mean total num content age max min");

constexpr std::array kTimeNames = {
    Words("timestamp datetime ts eventtime eventtimestamp unixtime unixtimestamp unixreviewtime epoch zeitstempel"),
    Words("time zeit 时间"), Words("date eventdate datum fecha dt when tdat 日期"),
    Words("createdat created occurredat orderdate invoicedate purchasedate transactiondate"), Words("day")};
constexpr Words kTimeParts("time date edat edon");
constexpr Words kNotOwnTime("birth born release signup regist join publi expir");

constexpr std::array kEventNames = {
    Words("event eventtype eventname action actiontype behavior behaviour behaviortype behaviourtype interaction "
          "interactiontype activity activitytype"),
    Words("type")};

constexpr Words kEventWords(
    "view views viewed pageview pv detail impression click clicks clicked cart carts addtocart fav favorite favourite "
    "wishlist buy bought purchase purchased order orders transaction checkout read like liked dislike star share play "
    "watch listen skip rate search download viewitem remove");

constexpr std::array kTitleNames = {Words("title titel titre titulo"), Words("name label nom nombre")};

template <size_t N>
std::optional<NameFit> FitList(std::string_view plain, const std::array<Words, N>& lists) {
  for (size_t rank = 0; rank < N; ++rank) {
    if (lists[rank].Has(plain)) return NameFit{.rank = static_cast<int>(rank)};
  }
  return std::nullopt;
}

bool HasPart(std::string_view plain, const Words& parts) {
  return parts.Any([&](std::string_view part) { return plain.find(part) != std::string_view::npos; });
}

std::optional<NameFit> FitId(std::string_view plain, const IdNames& names) {
  std::optional<NameFit> best;
  const auto consider = [&](std::string_view stem, NameMatch match, bool says_id) {
    const auto offer = [&](NameMatch offered, int rank) {
      const NameFit fit = {.match = offered, .rank = 2 * rank + (says_id ? 0 : 1)};
      if (!best || fit < *best) best = fit;
    };
    if (stem == names.own) offer(match, 0);
    if (names.usual.Has(stem)) offer(match, 1);
    if (names.stand_ins[0].Has(stem)) offer(NameMatch::kStandIn, 0);
    if (names.stand_ins[1].Has(stem)) offer(NameMatch::kStandIn, 1);
    if (says_id && (stem.starts_with(names.own) || stem.ends_with(names.own))) offer(NameMatch::kLoose, 0);
    if (match == NameMatch::kLabel && stem.ends_with(names.own)) offer(NameMatch::kLooseLabel, 0);
    const auto ends_stem = [&](std::string_view word) { return word.size() > 4 && stem.ends_with(word); };
    if (says_id && names.usual.Any(ends_stem)) offer(NameMatch::kLoose, 1);
  };
  const auto consider_without = [&](const Words& endings, NameMatch match) {
    endings.Any([&](std::string_view ending) {
      if (std::string_view stem = plain; TakeSuffix(stem, ending)) consider(stem, match, match == NameMatch::kUsual);
      return false;
    });
  };
  consider(plain, NameMatch::kUsual, false);
  if (plain.ends_with('s')) consider(plain.substr(0, plain.size() - 1), NameMatch::kLabel, false);
  if (plain.starts_with("id")) consider(plain.substr(2), NameMatch::kUsual, true);
  if (plain.size() == 3 && plain.front() == names.own.front() && plain.ends_with("id")) {  // uid, iid
    consider(names.own, NameMatch::kUsual, false);
  }
  consider_without(kIdEndings, NameMatch::kUsual);
  consider_without(kLabelEndings, NameMatch::kLabel);
  return best;
}

std::optional<NameFit> FitPlain(std::string_view plain, Role role) {
  const auto or_loose = [](std::optional<NameFit> fit, bool is_loose) {
    return !fit && is_loose ? NameFit{.match = NameMatch::kLoose} : fit;
  };
  switch (role) {
    case Role::kUser:
      return FitId(plain, kUserNames);
    case Role::kItem:
      return FitId(plain, kItemNames);
    case Role::kValue:
      return or_loose(FitList(plain, kValueNames), kValueEndings.End(plain) && !HasPart(plain, kNotOwnValue));
    case Role::kTime:
      return or_loose(FitList(plain, kTimeNames),
                      (HasPart(plain, kTimeParts) || plain.ends_with("ts")) && !HasPart(plain, kNotOwnTime));
    case Role::kEvent:
      return FitList(plain, kEventNames);
    case Role::kTitle:
      if (const std::optional<NameFit> item = FitId(plain, kItemNames);
          item && (item->match == NameMatch::kLabel || item->match == NameMatch::kLooseLabel) &&
          Words("name title").End(plain)) {
        return NameFit{.rank = item->match == NameMatch::kLabel ? 1 : 2};
      }
      if (plain.ends_with("description")) return NameFit{.match = NameMatch::kStandIn};
      return or_loose(FitList(plain, kTitleNames), plain.ends_with("title"));
  }
  return std::nullopt;
}

}  // namespace

std::optional<NameFit> FitName(std::string_view name, Role role) {
  if (name.size() > kMaxNameBytes) return std::nullopt;
  if (const std::optional<NameFit> fit = FitPlain(PlainName(name), role)) return fit;
  const size_t dot = name.rfind('.');  // A nested key, such as `properties.sku`, is tried by its last part.
  std::optional<NameFit> fit = dot == name.npos ? std::nullopt : FitPlain(PlainName(name.substr(dot + 1)), role);
  if (fit) fit->rank += 10;
  return fit;
}

std::string PlainName(std::string_view name) {
  std::string plain;
  for (const char c : name.substr(0, name.find("（"))) {
    if (!plain.empty() && (c == ':' || c == '(' || c == '[')) break;
    if (IsLetter(c) || IsDigit(c) || static_cast<unsigned char>(c) >= 0x80) plain += ToLower(c);
  }
  for (size_t at = 0; (at = plain.find(kNoBreakSpace, at)) != std::string::npos;) plain.erase(at, kNoBreakSpace.size());
  return plain;
}

bool IsKnownName(std::string_view name) {
  if (name.empty() || std::ranges::any_of(name, IsDigit)) return false;  // `user:17` is an id.
  const auto fits = [&](Role role) {
    const std::optional<NameFit> fit = FitName(name, role);
    return fit && fit->match != NameMatch::kLoose && fit->match != NameMatch::kLooseLabel;
  };
  const auto roles = {Role::kUser, Role::kItem, Role::kValue, Role::kTime, Role::kEvent, Role::kTitle};
  return PlainName(name) == "id" || std::ranges::any_of(roles, fits);
}

bool IsSurelyName(std::string_view name) {
  const std::string plain = PlainName(name);
  return (Words("id user item items sku asin isbn title").Has(plain) || kIdEndings.End(plain)) && IsKnownName(name);
}

bool EndsLikeId(std::string_view name) {
  const std::string plain = PlainName(name);
  return plain == "id" || kIdEndings.End(plain);
}

bool NamesAnotherTime(std::string_view name) { return HasPart(PlainName(name), kNotOwnTime); }

bool IsEventWord(std::string_view cell) { return cell.size() <= kMaxNameBytes && kEventWords.Has(PlainName(cell)); }

std::optional<Role> RoleOfId(std::string_view id) {
  if (const size_t at = id.find('@'); at != id.npos && id.find('.', at) != id.npos) return Role::kUser;
  if (id.size() == 10 && id.starts_with("B0")) return Role::kItem;
  const std::string_view prefix(id.begin(), std::ranges::find_if(id, IsDigit));
  if (prefix.size() == id.size() || prefix.size() > kMaxNameBytes) return std::nullopt;
  const std::string plain = PlainName(prefix);
  if (plain == "u" || plain == "user" || kUserNames.usual.Has(plain)) return Role::kUser;
  if (plain == "i" || plain == "item" || (plain.size() > 2 && kItemNames.usual.Has(plain))) return Role::kItem;
  return std::nullopt;
}

}  // namespace walnut::data
