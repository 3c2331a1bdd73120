// Abseil's and Boost's flat maps behind a C interface. flat_maps.py compiles this file and times its functions.
#include <absl/container/flat_hash_map.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

namespace {

// A map, and its inputs in the form in which a C++ program would have them.
template <typename Map>
struct Case {
  using Key = typename Map::key_type;

  // A string takes `width` bytes of the array, padded with zeros.
  static std::vector<Key> KeysOf(const char* array, int64_t count, int64_t width) {
    std::vector<Key> keys(count);
    for (Key& key : keys) {
      if constexpr (std::is_same_v<Key, std::string>) {
        key.assign(array, strnlen(array, width));
      } else {
        std::memcpy(&key, array, sizeof(key));
      }
      array += width;
    }
    return keys;
  }

  std::vector<Key> keys;
  std::vector<Key> queries;
  Map map;
};

template <typename Key>
using Abseil = Case<absl::flat_hash_map<Key, int64_t>>;
template <typename Key>
using Boost = Case<boost::unordered_flat_map<Key, int64_t>>;

std::variant<Abseil<int64_t>, Abseil<std::string>, Boost<int64_t>, Boost<std::string>> current;

}  // namespace

extern "C" {

// Starts a case with an empty map, and as many queries as keys.
void Start(bool is_boost, bool has_strings, const char* keys, const char* queries, int64_t count, int64_t width) {
  const auto start = [&]<typename Chosen>(Chosen) {
    current = Chosen{Chosen::KeysOf(keys, count, width), Chosen::KeysOf(queries, count, width)};
  };
  if (is_boost) return has_strings ? start(Boost<std::string>()) : start(Boost<int64_t>());
  return has_strings ? start(Abseil<std::string>()) : start(Abseil<int64_t>());
}

// Empties the map, and frees its memory.
void Clear() {
  std::visit([](auto& its) { its.map = decltype(its.map)(); }, current);
}

void Insert(const int64_t* values) {
  const auto insert = [values](auto& its) {
    its.map.reserve(its.keys.size());
    for (size_t i = 0; i < its.keys.size(); ++i) its.map.insert_or_assign(its.keys[i], values[i]);
  };
  std::visit(insert, current);
}

// Writes each query's value, or -1.
void Find(int64_t* values, int threads) {
  const auto find = [=](const auto& its) {
#pragma omp parallel for num_threads(threads)
    for (size_t i = 0; i < its.queries.size(); ++i) {
      const auto entry = its.map.find(its.queries[i]);
      values[i] = entry != its.map.end() ? entry->second : -1;
    }
  };
  std::visit(find, current);
}
}
