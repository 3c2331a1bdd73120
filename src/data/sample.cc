#include "walnut/sample.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <ostream>
#include <utility>
#include <vector>

#include "core/arithmetic.h"
#include "core/buffer.h"
#include "core/errors.h"
#include "core/progress.h"
#include "data/sample_catalogue.h"

namespace walnut {
namespace {

constexpr int64_t kDefaultEvents = 100'000;
constexpr int64_t kDefaultEventsPerUser = 40;
constexpr int64_t kMaxIds = std::numeric_limits<int32_t>::max();
constexpr int64_t kMaxEvents = 1'000'000'000'000;
constexpr double kMaxDrift = 365;
constexpr int64_t kYearStart = 1'735'689'600;  // 2025-01-01
constexpr int64_t kYearSeconds = 365 * 86'400;
constexpr int64_t kEventsPerRepeat = 20;
constexpr int64_t kItemsPerNewItem = 20;

struct Sizes {
  int64_t users;
  int64_t items;
  int64_t events;
};

void CheckSize(std::string_view flag, std::optional<int64_t> size, int64_t limit) {
  if (size && (*size < 1 || *size > limit))
    throw InvalidArgument("{} must be from 1 to {}, got {}", flag, limit, *size);
}

Sizes ChooseSizes(const SampleOptions& options) {
  CheckSize("--users", options.users, kMaxIds);
  CheckSize("--items", options.items, kMaxIds);
  CheckSize("--events", options.events, kMaxEvents);
  const int64_t items_need = std::max(kDefaultEvents, options.items.value_or(0) * kDefaultEventsPerUser);
  const int64_t events = options.events.value_or(options.users ? *options.users * kDefaultEventsPerUser : items_need);
  const int64_t users = options.users.value_or(std::min(CeilDiv(events, kDefaultEventsPerUser), kMaxIds));
  const int64_t items = options.items.value_or(std::llround(std::sqrt(kDefaultEventsPerUser * events)));
  return {.users = std::min(users, events), .items = std::min(items, events), .events = events};
}

// How many events each user has: at least one, log-normal, and cut off before a user runs out of items.
std::vector<int64_t> DrawActivity(const Sizes& sizes, uint64_t seed) {
  const int64_t mean = CeilDiv(sizes.events, sizes.users);
  const int64_t most = std::max(mean, std::min(sizes.items, std::max(sizes.items / 4, 2 * mean)));
  std::vector<int64_t> counts(sizes.users, 1);
  // Each round deals what the cut-off left over to the users who still have room.
  for (int64_t left = sizes.events - sizes.users; left > 0;) {
    const auto weight = [&](int64_t user) {
      return counts[user] < most ? std::exp(Random(~seed, user).Normal()) : 0.0;
    };
    double total = 0;
    for (int64_t user = 0; user < sizes.users; ++user) total += weight(user);
    const double events_per_weight = static_cast<double>(left) / total;
    double owed = 0.5;
    for (int64_t user = 0; user < sizes.users; ++user) {
      owed += weight(user) * events_per_weight;
      const auto whole = static_cast<int64_t>(owed);
      const int64_t given = std::min({whole, most - counts[user], left});
      owed -= static_cast<double>(whole);
      counts[user] += given;
      left -= given;
    }
  }
  return counts;
}

class SampleWriter {
 public:
  SampleWriter(std::ostream& out, const Sizes& sizes, const SampleOptions& options)
      : out_(out),
        sizes_(sizes),
        options_(options),
        catalogue_(sizes.items),
        last_listener_(sizes.items, -1),
        stage_("generating", sizes.events) {
    Append("user,item,time\n");
  }

  void WriteUser(int32_t user, int64_t events) {
    Random random(options_.seed, user);
    const double joined = std::pow(random.Uniform(), 3);  // As a share of the year. Most are there from early on.
    const double phase = random.Uniform();
    int64_t era = -1;
    data::Tastes tastes;
    distinct_ = 0;
    for (int64_t event = 0; event < events; ++event) {
      const double when = joined + (1 - joined) * (static_cast<double>(event) + random.Uniform()) / events;
      if (const auto now = static_cast<int64_t>(phase + options_.drift * when); now != era) {
        era = now;
        tastes = catalogue_.DrawTastes(random);
      }
      const bool may_repeat = (event - distinct_ + 1) * kEventsPerRepeat <= event || distinct_ == catalogue_.size();
      const int64_t item = IsDebut() ? debuts_++ : Pick(user, tastes, may_repeat, random);
      distinct_ += std::exchange(last_listener_[item], user) != user;
      WriteRow(user, item, kYearStart + static_cast<int64_t>(when * kYearSeconds));
    }
  }

  void Flush() {
    out_.write(text_.data(), end_ - text_.data()).flush();
    if (!out_) throw IoError("could not write the sample after {} of {} events", flushed_, sizes_.events);
    end_ = text_.data();
    stage_.Advance(written_ - flushed_);
    flushed_ = written_;
  }

 private:
  static constexpr int64_t kTextBytes = 1 << 18;
  static constexpr int64_t kMaxRowBytes = 64;

  // Whether this event must go to item `debuts_`. Items take turns at even intervals, and one that has been picked
  // by then needs none, so every item appears and few appear against a listener's tastes.
  bool IsDebut() {
    while (debuts_ < sizes_.items && last_listener_[debuts_] >= 0) ++debuts_;
    const int64_t interval = std::max<int64_t>(sizes_.events / sizes_.items / 2, 1);
    return debuts_ < sizes_.items && sizes_.events - written_ <= (sizes_.items - debuts_) * interval;
  }

  int64_t Pick(int32_t user, const data::Tastes& tastes, bool may_repeat, Random& random) const {
    constexpr int kAttempts = 12;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const int64_t item = catalogue_.DrawItem(tastes, random);
      if (may_repeat || last_listener_[item] != user) return item;
    }
    for (;;) {  // The listener has used up their tastes.
      const int64_t item = random.Below(catalogue_.size());
      if (last_listener_[item] != user) return item;
    }
  }

  void WriteRow(int64_t user, int64_t item, int64_t time) {
    if (end_ + kMaxRowBytes > text_.data() + kTextBytes) Flush();
    Append(user + 1, ',');
    Append(catalogue_.Genre(item));
    *end_++ = '-';
    Append(catalogue_.RankInGenre(item), ',');
    Append(time, '\n');
    ++written_;
  }

  void Append(std::string_view text) { end_ = std::ranges::copy(text, end_).out; }
  void Append(int64_t number, char separator) {
    end_ = std::to_chars(end_, text_.data() + kTextBytes, number).ptr;
    *end_++ = separator;
  }

  std::ostream& out_;
  Sizes sizes_;
  SampleOptions options_;
  data::SampleCatalogue catalogue_;
  std::vector<int32_t> last_listener_;  // By item; -1 until it appears.
  int64_t distinct_ = 0;                // The items of the current user.
  int64_t debuts_ = 0;                  // Every item below this has appeared.
  int64_t written_ = 0;
  int64_t flushed_ = 0;
  Buffer<char> text_ = Buffer<char>(kTextBytes);
  char* end_ = text_.data();
  Stage stage_;
};

}  // namespace

void WriteSample(std::ostream& out, const SampleOptions& options) {
  if (!(options.drift >= 0 && options.drift <= kMaxDrift)) {
    throw InvalidArgument("--drift must be from 0 to {}, got {}", kMaxDrift, options.drift);
  }
  const Sizes sizes = ChooseSizes(options);
  RequireMemory(8.0 * sizes.users + 4.0 * sizes.items, "a sample with this many users and items");
  const std::vector<int64_t> activity = DrawActivity(sizes, options.seed);
  SampleWriter writer(out, sizes, options);
  for (int32_t user = 0; user < sizes.users; ++user) writer.WriteUser(user, activity[user]);
  writer.Flush();
}

void WriteSampleCatalogue(std::ostream& out, const SampleOptions& options) {
  const data::SampleCatalogue catalogue(ChooseSizes(options).items);
  const int64_t items = catalogue.size() + CeilDiv(catalogue.size(), kItemsPerNewItem);
  Stage stage("describing", items);
  out << "item,title,category,price\n";
  for (int64_t item = 0; item < items && out; ++item) {
    Random random(Mix(options.seed), item);
    const std::string title = catalogue.Title(item, random);
    out << fmt::format("{0}-{1},{2},{0},{3:.2f}\n", catalogue.Genre(item), catalogue.RankInGenre(item), title,
                       catalogue.Price(item, random));
    if (item % 4096 == 4095) stage.Advance(4096);
  }
  if (!out.flush()) throw IoError("could not write the sample's catalogue");
}

}  // namespace walnut
