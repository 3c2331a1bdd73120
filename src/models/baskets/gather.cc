#include "models/baskets/gather.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "core/counting_sort.h"
#include "core/function_ref.h"
#include "core/progress.h"
#include "models/model_data.h"

namespace walnut::models {
namespace {

using data::kNoBasket;

// One item of one basket.
struct BasketLine {
  uint64_t key = kNoBasket;
  int64_t time = 0;
  int32_t item = 0;

  // Lines of one owner are in the same basket if they agree in this.
  std::pair<uint64_t, int64_t> basket() const { return {key, key == kNoBasket ? time : 0}; }
};

using BasketLines = std::vector<BasketLine>;

// A server's journal has no basket ids. If an export repeats one of its events with an id, only the export's counts.
void DropLinesRepeatedWithIds(BasketLines& lines) {
  if (std::ranges::count(lines, kNoBasket, &BasketLine::key) == 0) return;
  std::vector<std::pair<int64_t, int32_t>> with_ids;
  for (const BasketLine& line : lines) {
    if (line.key != kNoBasket) with_ids.emplace_back(line.time, line.item);
  }
  std::ranges::sort(with_ids);
  std::erase_if(lines, [&](const BasketLine& line) {
    return line.key == kNoBasket && std::ranges::binary_search(with_ids, std::pair(line.time, line.item));
  });
}

class BasketsBuilder {
 public:
  explicit BasketsBuilder(bool has_times) : has_times_(has_times) {}

  // Takes all the lines of an owner, in any order. The owners must come in ascending order.
  void AddOwner(int32_t owner, BasketLines& lines) {
    DropLinesRepeatedWithIds(lines);
    std::ranges::sort(lines, {}, [](const BasketLine& line) { return std::pair(line.basket(), line.item); });
    for (auto first = lines.begin(); first != lines.end();) {
      const auto last =
          std::find_if(first, lines.end(), [&](const auto& line) { return line.basket() != first->basket(); });
      AddBasket(owner, {first, last});
      first = last;
    }
  }

  Baskets Finish() && {
    if (owners_.empty()) return {};
    return {.offsets = SharedArray(std::move(offsets_)),
            .items = SharedArray(std::move(items_)),
            .owners = SharedArray(std::move(owners_)),
            .keys = SharedArray(std::move(keys_)),
            .times = SharedArray(std::move(times_))};
  }

 private:
  void AddBasket(int32_t owner, std::span<const BasketLine> lines) {
    if (lines.front().key == kNoBasket && lines.front().item == lines.back().item) return;
    for (size_t i = 0; i < lines.size(); ++i) {
      if (i == 0 || lines[i].item != lines[i - 1].item) items_.push_back(lines[i].item);
    }
    offsets_.push_back(std::ssize(items_));
    owners_.push_back(owner);
    keys_.push_back(lines.front().key);
    if (has_times_) times_.push_back(std::ranges::max(lines, {}, &BasketLine::time).time);
  }

  bool has_times_;
  Buffer<int64_t> offsets_ = {0};
  Buffer<int32_t> items_;
  Buffer<int32_t> owners_;
  Buffer<uint64_t> keys_;
  Buffer<int64_t> times_;
};

// `gather` appends the lines of the guests, and then those of each user in turn.
Baskets GatherBaskets(const data::Interactions& pairs, bool has_times,
                      FunctionRef<void(int32_t, BasketLines&)> gather) {
  BasketsBuilder builder(has_times);
  BasketLines lines;
  for (int32_t owner = kGuest; owner < pairs.user_count(); ++owner) {
    if (owner % 4096 == 0) CheckCancelled();
    lines.clear();
    gather(owner, lines);
    if (owner != kGuest) std::erase_if(lines, [&](const BasketLine& line) { return !pairs.Find(owner, line.item); });
    builder.AddOwner(owner, lines);
  }
  return std::move(builder).Finish();
}

// An event is in no basket if it is a return, or has neither a basket id nor a time of its own.
void AppendLoggedLine(const data::EventLog& log, int64_t event, BasketLine line, bool is_timed, BasketLines& lines) {
  if (!log.basket.empty()) line.key = log.basket[event];
  const bool is_return = !log.value.empty() && log.value[event] < 0;
  if (!is_return && (is_timed || line.key != kNoBasket)) lines.push_back(line);
}

void AppendStoredLines(const Baskets& stored, int32_t owner, BasketLines& lines) {
  const auto [first, last] = std::ranges::equal_range(stored.owners, owner);
  for (int64_t basket = first - stored.owners.begin(); basket < last - stored.owners.begin(); ++basket) {
    for (const int32_t item : stored.ItemsOf(basket)) lines.push_back({stored.keys[basket], stored.time(basket), item});
  }
}

// A lone event without an id is in no stored basket, but its pair has its time. New events of that time join it.
void AppendLoneEvents(const data::Interactions& earlier, int32_t user, BasketLines& lines) {
  if (user >= earlier.user_count()) return;
  std::vector<int64_t> times;
  for (const BasketLine& line : lines) {
    if (line.key == kNoBasket) times.push_back(line.time);
  }
  std::ranges::sort(times);
  for (int64_t pair = earlier.offsets[user]; pair < earlier.offsets[user + 1] && !times.empty(); ++pair) {
    const BasketLine line = {.time = earlier.time(pair), .item = earlier.items[pair]};
    if (std::ranges::binary_search(times, line.time)) lines.push_back(line);
  }
}

}  // namespace

Baskets BuildBaskets(const data::EventLog& log, const data::Interactions& pairs, data::Ids& items) {
  const bool has_times = !log.time.empty();
  if (!has_times && log.basket.empty()) return {};
  Buffer<int64_t> offsets(log.users.size() + 1);
  Buffer<int64_t> by_user(log.size());
  CountingSort(
      log.size(), offsets, [&](int64_t event) { return log.user[event]; },
      [&](int64_t event, int64_t slot) { by_user[slot] = event; });

  return GatherBaskets(pairs, has_times, [&](int32_t owner, BasketLines& lines) {
    const auto append = [&](const data::EventLog& source, int64_t event, int32_t item) {
      AppendLoggedLine(source, event, {.time = has_times ? source.time[event] : 0, .item = item}, has_times, lines);
    };
    if (owner != kGuest) {
      for (int64_t slot = offsets[owner]; slot < offsets[owner + 1]; ++slot)
        append(log, by_user[slot], log.item[by_user[slot]]);
    } else if (log.guests) {
      const data::EventLog& guests = *log.guests;
      data::GrowingIds grown(items);
      for (int64_t event = 0; event < guests.size(); ++event)
        append(guests, event, grown.RowOf(guests.items.Key(guests.item[event]), guests.items.type()));
      items = std::move(grown).Finish();
    }
  });
}

Baskets BasketsAfterUpdate(const ModelData& model, const data::Interactions& earlier, const data::EventLog& log,
                           const NewEvents& events) {
  auto next = events.counted.begin();
  return GatherBaskets(model.pairs, model.info.latest_time.has_value(), [&](int32_t owner, BasketLines& lines) {
    const auto append = [&](const data::EventLog& source, const NewEvent& event) {
      AppendLoggedLine(source, event.event, {.time = event.time, .item = event.item}, event.is_timed, lines);
    };
    if (owner == kGuest) {
      for (const NewEvent& event : events.of_guests) append(*log.guests, event);
    } else {
      for (; next != events.counted.end() && next->user == owner; ++next) append(log, *next);
      AppendLoneEvents(earlier, owner, lines);
    }
    AppendStoredLines(model.baskets, owner, lines);
  });
}

Baskets BasketsAfterForget(const ModelData& model, std::span<const int32_t> old_users,
                           std::span<const int32_t> new_items) {
  if (model.baskets.size() == 0) return {};
  return GatherBaskets(model.pairs, model.info.latest_time.has_value(), [&](int32_t owner, BasketLines& lines) {
    AppendStoredLines(model.baskets, owner == kGuest ? kGuest : old_users[owner], lines);
    for (BasketLine& line : lines) line.item = new_items[line.item];
    std::erase_if(lines, [](const BasketLine& line) { return line.item < 0; });
  });
}

}  // namespace walnut::models
