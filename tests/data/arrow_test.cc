// Frames, with the buffers laid out by hand as the Arrow specification has them.
#include <array>
#include <cstring>
#include <deque>
#include <numeric>

#include "data/event_log.h"
#include "data/log_files.h"
#include "data/read/cells/arrow_abi.h"

namespace walnut::test {
namespace {

using testing::ElementsAre;

struct Column {
  std::string name;
  std::string format;
  int64_t length = 0;
  std::vector<std::string> buffers;  // The first is the validity bitmap, or empty.
  std::vector<Column> inner;         // The values of a list or a dictionary.
};

template <typename T>
std::string Bytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <typename T>
Column Plain(const std::string& name, const std::string& format, const std::vector<T>& values,
             const std::string& valid = "") {
  return {name, format, std::ssize(values), {valid, Bytes(values)}};
}

Column Strings(const std::string& name) { return {name, "u", 2, {"", Bytes<int32_t>({0, 1, 3}), "abc"}}; }

// A stream that gives the same batch several times, and counts what is still to be released.
class Frame {
 public:
  explicit Frame(std::vector<Column> columns, int batches = 1, int64_t offset = 0)
      : root_{"", "+s", columns[0].length - offset, {""}, std::move(columns)}, batches_(batches) {
    Describe(root_, schema_, array_);
    array_.offset = offset;
  }
  ~Frame() { EXPECT_EQ(live_, 0); }

  ArrowArrayStream* stream() {
    stream_ = {.get_schema = [](ArrowArrayStream* stream,
                                ArrowSchema* out) { return Of(stream).Lend(Of(stream).schema_, out); },
               .get_next =
                   [](ArrowArrayStream* stream, ArrowArray* out) {
                     Frame& frame = Of(stream);
                     out->release = nullptr;
                     return frame.batches_-- > 0 ? frame.Lend(frame.array_, out) : frame.status_at_end;
                   },
               .get_last_error = [](ArrowArrayStream*) { return "the disk is gone"; }};
    Lend(stream_, &stream_);
    return &stream_;
  }

  int status_at_end = 0;

 private:
  template <typename T>
  static Frame& Of(T* lent) {
    return *static_cast<Frame*>(lent->private_data);
  }

  template <typename T>
  int Lend(const T& value, T* out) {
    *out = value;
    out->private_data = this;
    out->release = [](T* lent) {
      --Of(lent).live_;
      lent->release = nullptr;
    };
    ++live_;
    return 0;
  }

  void Describe(const Column& column, ArrowSchema& schema, ArrowArray& array) {
    Links& links = links_.emplace_back();
    for (const std::string& buffer : column.buffers) links.buffers.push_back(buffer.empty() ? nullptr : buffer.data());
    for (const Column& inner : column.inner) {
      links.schemas.push_back(&schemas_.emplace_back());
      links.arrays.push_back(&arrays_.emplace_back());
      Describe(inner, *links.schemas.back(), *links.arrays.back());
    }
    const bool is_dictionary = !column.inner.empty() && column.format[0] != '+';
    const int64_t children = is_dictionary ? 0 : std::ssize(column.inner);
    schema = {.format = column.format.c_str(),
              .name = column.name.c_str(),
              .n_children = children,
              .children = links.schemas.data(),
              .dictionary = is_dictionary ? links.schemas[0] : nullptr};
    array = {.length = column.length,
             .null_count = -1,
             .n_buffers = std::ssize(links.buffers),
             .n_children = children,
             .buffers = links.buffers.data(),
             .children = links.arrays.data(),
             .dictionary = is_dictionary ? links.arrays[0] : nullptr};
  }

  struct Links {
    std::vector<const void*> buffers;
    std::vector<ArrowSchema*> schemas;
    std::vector<ArrowArray*> arrays;
  };

  Column root_;
  int batches_;
  int live_ = 0;
  std::deque<Links> links_;
  std::deque<ArrowSchema> schemas_;
  std::deque<ArrowArray> arrays_;
  ArrowSchema schema_ = {};
  ArrowArray array_ = {};
  ArrowArrayStream stream_ = {};
};

TEST(Arrow, IdsOfEveryTypeBecomeText) {
  struct Case {
    Column column;
    std::array<std::string, 2> ids;
    IdType type;
  };
  const std::string views = Bytes<int32_t>({1, 'a', 0, 0, 13, 0, 0, 2});
  const std::vector<Case> cases = {
      {Plain<int8_t>("user", "c", {-1, 7}), {"-1", "7"}, IdType::kInteger},
      {Plain<uint64_t>("user", "L", {UINT64_MAX, 0}), {"18446744073709551615", "0"}, IdType::kInteger},
      {Plain<double>("user", "g", {17850, 1e15}), {"17850", "1000000000000000"}, IdType::kInteger},
      {Plain<float>("user", "f", {0.1F, 2}), {"0.1", "2"}, IdType::kText},
      {Plain<__int128_t>("user", "d:9,2", {1200, -500}), {"12", "-5"}, IdType::kInteger},
      {Strings("user"), {"a", "bc"}, IdType::kText},
      {{"user", "U", 2, {"", Bytes<int64_t>({0, 3, 4}), "0077"}}, {"007", "7"}, IdType::kText},
      {{"user", "vu", 2, {"", views, "..thirteen long", Bytes<int64_t>({15})}}, {"a", "thirteen long"}, IdType::kText},
      {{"user", "s", 2, {"", Bytes<int16_t>({1, 0})}, {Strings("")}}, {"bc", "a"}, IdType::kText},
  };
  for (const Case& one : cases) {
    SCOPED_TRACE(one.column.format);
    const Log log = ReadLog(Frame({one.column, Strings("item"), {"unused", "+m", 2}}).stream());
    EXPECT_THAT(Lines(log), ElementsAre(one.ids[0] + "|a", one.ids[1] + "|bc"));
    EXPECT_EQ(data::EventsOf(log).users.type(), one.type);
  }
}

TEST(Arrow, ValuesAndTimesKeepTheirMeaning) {
  const std::vector<std::pair<Column, std::array<std::string, 2>>> cases = {
      {Plain<double>("rating", "g", {1.234, -2}), {"1.234", "-2"}},
      {Plain<uint16_t>("rating", "e", {0x4480, 0xB800}), {"4.5", "-0.5"}},
      {Plain<__int128_t>("rating", "d:9,3", {1234, -5}), {"1.234", "-0.005"}},
      {{"value", "b", 2, {"", "\x02"}}, {"0", "1"}},
      {Plain<int64_t>("seen", "tss:", {5, -5}), {"5", "-5"}},
      {Plain<int64_t>("time", "tsm:Asia/Tokyo", {1500, 0}), {"1.5", "0"}},
      {Plain<int64_t>("time", "tsn:", {1'700'000'000'500'000'000, 0}), {"1700000000.5", "0"}},
      {Plain<int32_t>("date", "tdD", {1, 2}), {"86400", "172800"}},
      {Plain<int64_t>("time", "l", {1'700'000'000'000, 1'700'000'001'000}), {"1700000000", "1700000001"}},
  };
  for (const auto& [column, cells] : cases) {
    EXPECT_THAT(Lines(ReadLog(Frame({Strings("user"), Strings("item"), column}).stream())),
                ElementsAre("a|a|" + cells[0], "bc|bc|" + cells[1]))
        << column.format;
  }
}

TEST(Arrow, NullsAreSkippedInSlicesAndAcrossBatches) {
  Frame frame({Plain<int32_t>("user", "i", {1, 2, 3}, "\x05"), Plain<int32_t>("item", "i", {4, 5, 6})}, 30, 1);
  const Log log = ReadLog(frame.stream());
  EXPECT_EQ(Lines(log), std::vector<std::string>(30, "3|6"));
  EXPECT_EQ(log.summary().skipped, 30);
  EXPECT_EQ(log.summary().skipped_rows.at(0).first, "the frame, row 1");
}

TEST(Arrow, ErrorsNameTheColumnAndReleaseEverything) {
  const auto fails = [](std::vector<Column> columns, std::initializer_list<std::string_view> phrases) {
    Frame frame(std::move(columns));
    return Fails([&] { ReadLog(frame.stream(), {.user_column = "user"}); }, ErrorCode::kInvalidArgument, phrases);
  };
  EXPECT_TRUE(fails({{"user", "+m", 2}, Strings("item")}, {"\"user\"", "Arrow type"}));
  std::vector<int32_t> ids(40'000);
  std::iota(ids.begin(), ids.end(), 0);
  std::vector<float> ratings(ids.size(), 1);
  ratings.back() = std::numeric_limits<float>::infinity();
  EXPECT_TRUE(fails({Plain("user", "i", ids), Plain("item", "i", ids), Plain("rating", "f", ratings)},
                    {"row 40000", "\"rating\""}));

  Frame broken({Strings("user"), Strings("item")});
  broken.status_at_end = EIO;
  EXPECT_TRUE(Fails([&] { ReadLog(broken.stream()); }, ErrorCode::kIo, {"the disk is gone"}));
}

TEST(Arrow, ItemsAndPairs) {
  const Column genres = {"genres", "+l", 2, {"", Bytes<int32_t>({0, 2, 2})}, {Strings("")}};
  const ItemTable items = ReadItems(
      Frame({Plain<int32_t>("id", "i", {1, 2}), Strings("name"), genres, Plain<int32_t>("made", "tdD", {1, 2}, "\x01")})
          .stream());
  EXPECT_THAT(items.ids, ElementsAre("1", "2"));
  EXPECT_EQ(items.title_column, 0);
  EXPECT_THAT(items.cells, ElementsAre(ElementsAre("a", "bc"), ElementsAre("a|bc", ""), ElementsAre("1970-01-02", "")));

  const IdPairs pairs = ReadPairs(Frame({Strings("item"), Plain<int32_t>("user", "i", {1, 2}, "\x02")}).stream());
  EXPECT_THAT(pairs.users, ElementsAre("", "2"));
  EXPECT_THAT(pairs.items, ElementsAre("a", "bc"));
}

}  // namespace
}  // namespace walnut::test
