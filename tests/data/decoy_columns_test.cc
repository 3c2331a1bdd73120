// Whatever the order and the names of a log's columns, and whatever lies between them, Walnut reads the log rightly or
// says which flag to give.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <utility>

#include "data/log_files.h"

namespace walnut::test {
namespace {

enum class Naming { kUsual, kForeign, kMisleading, kNone };

struct NamedCells {
  std::string name;
  std::vector<std::string> cells;
};

struct DecoyedLog {
  std::string text;
  std::vector<std::pair<std::string, std::string>> pairs;
};

class DecoyedLogMaker {
 public:
  DecoyedLogMaker(unsigned seed, Naming naming) : random_(seed), naming_(naming) {}

  DecoyedLog Make() && {
    DrawVisits();
    const std::string user_prefix = Pick({"", "", "u", "c-"});
    const std::string item_prefix = Pick({"", "", "p", "sku-"});
    const int first_item = Below(2) == 0 ? 1 : 5000;
    Add({"user_id", "klient", "customer_id"}, [&](const Visit& row) { return user_prefix + Text(row.user + 1); });
    Add({"item_id", "towar", "sku"}, [&](const Visit& row) { return item_prefix + Text(row.item + first_item); });
    DecoyedLog log;
    for (size_t row = 0; row < rows_.size(); ++row)
      log.pairs.emplace_back(columns_[0].cells[row], columns_[1].cells[row]);

    int number = 0;
    int64_t time = 1'700'000'000;
    MaybeAdd({"rating", "ocena", "rating"}, [&](const Visit&) { return Text(1 + Below(5)); });
    MaybeAdd({"timestamp", "czas", "when"}, [&](const Visit&) { return Text(time += Below(900)); });
    MaybeAdd({"shop", "sklep", "account_id"}, [&](const Visit&) { return Text(77); });
    MaybeAdd({"row", "lp", "item_no"}, [&](const Visit&) { return Text(++number); });
    MaybeAdd({"session_id", "sesja", "session_id"}, [&](const Visit& row) { return Text(9000 + row.session); });
    MaybeAdd({"category", "dzial", "product_type"}, [&](const Visit& row) { return Text(300 + row.item % 11); });
    for (size_t last = columns_.size() - 1; last > 0; --last) std::swap(columns_[last], columns_[Below(last + 1)]);
    log.text = Written();
    return log;
  }

 private:
  struct Visit {
    int user;
    int session;
    int item;
  };

  static std::string Text(int64_t number) { return std::to_string(number); }
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }
  std::string Pick(const std::vector<std::string>& texts) { return texts[Below(texts.size())]; }

  // A session is a few events of one user. Low item numbers are the popular ones.
  void DrawVisits() {
    const int users = 8 + Below(25);
    const int items = 15 + Below(40);
    for (int session = 0; session < 3 * users; ++session) {
      const int user = Below(users);
      for (int left = 1 + Below(4); left > 0; --left) rows_.push_back({user, session, Below(1 + Below(items))});
    }
    if (Below(2) == 0) std::ranges::stable_sort(rows_, {}, &Visit::user);
  }

  void Add(const std::array<std::string, 3>& names, const auto& cell) {
    NamedCells& column = columns_.emplace_back();
    if (naming_ != Naming::kNone) column.name = names[static_cast<size_t>(naming_)];
    for (const Visit& row : rows_) column.cells.push_back(cell(row));
  }

  void MaybeAdd(const std::array<std::string, 3>& names, const auto& cell) {
    if (Below(2) == 0) Add(names, cell);
  }

  std::string Written() const {
    std::string text;
    const auto add_row = [&](const auto& cell) {
      for (const NamedCells& column : columns_) text.append(cell(column)).append(",");
      text.back() = '\n';
    };
    if (naming_ != Naming::kNone) add_row([](const NamedCells& column) { return column.name; });
    for (size_t row = 0; row < rows_.size(); ++row)
      add_row([&](const NamedCells& column) { return column.cells[row]; });
    return text;
  }

  std::mt19937 random_;
  Naming naming_;
  std::vector<Visit> rows_;
  std::vector<NamedCells> columns_;
};

bool NamesIdFlag(std::string_view message) {
  return message.find("--user-column") != message.npos || message.find("--item-column") != message.npos;
}

std::string OutcomeOf(const DecoyedLog& made) {
  try {
    const Log log = LogOf(made.text, {.may_drop_values = true});
    bool is_right = log.size() == std::ssize(made.pairs);
    bool is_swapped = is_right;
    for (int64_t row = 0; row < log.size() && (is_right || is_swapped); ++row) {
      const Event event = log.at(row);
      is_right &= std::pair(event.user, event.item) == made.pairs[row];
      is_swapped &= std::pair(event.item, event.user) == made.pairs[row];
    }
    if (std::ranges::any_of(log.summary().warnings, NamesIdFlag)) return is_right ? "right, warned" : "wrong, warned";
    if (is_right) return "right";
    // Nothing in the cells tells two columns of plain numbers apart, so a note says that their order decided.
    return is_swapped && std::ranges::any_of(log.summary().notes, NamesIdFlag) ? "swapped, noted" : "wrong in silence";
  } catch (const Error& error) {
    return NamesIdFlag(error.what()) ? "refused" : "wrong in silence";
  }
}

TEST(DecoyColumns, NeverMisleadInSilence) {
  constexpr int kLogs = 60;
  for (const auto& [naming, name] :
       {std::pair(Naming::kUsual, "usual names"), std::pair(Naming::kMisleading, "misleading names"),
        std::pair(Naming::kForeign, "unknown names"), std::pair(Naming::kNone, "no header")}) {
    std::map<std::string, int> outcomes;
    for (unsigned seed = 0; seed < kLogs; ++seed) {
      const DecoyedLog made = DecoyedLogMaker(seed, naming).Make();
      const std::string outcome = OutcomeOf(made);
      ++outcomes[outcome];
      EXPECT_NE(outcome, "wrong in silence") << name << ", seed " << seed << "\n" << made.text.substr(0, 200);
    }
    for (const auto& [outcome, count] : outcomes) fmt::print("{}: {} of {} {}\n", name, count, kLogs, outcome);
    const bool has_names = naming == Naming::kUsual || naming == Naming::kMisleading;
    EXPECT_GE(outcomes["right"], has_names ? kLogs : kLogs / 4) << name;  // Always asking would not do.
    EXPECT_LE(outcomes["wrong, warned"], kLogs / 6) << name;
  }
}

// The caller may be about to train on ratings, which the reader cannot know.
TEST(SparseValues, AreDroppedOnlyIfTheCallerAllowsIt) {
  const std::string text = "user,item,rating\n" + Repeated("ann,tea,4\nbob,tea,\nbob,jam,2\n", 4);
  EXPECT_EQ(LogOf(text).size(), 8);
  EXPECT_EQ(LogOf(text).at(0).value, 4);
  EXPECT_EQ(LogOf(text, {.may_drop_values = true}).size(), 12);
}

}  // namespace
}  // namespace walnut::test
