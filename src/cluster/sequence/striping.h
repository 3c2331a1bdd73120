// How a table's rows are dealt to the servers: in turn, which spreads the popular items and the layers evenly.
#pragma once

#include <cstdint>
#include <span>

#include "core/copy.h"

namespace walnut::cluster {

// A server's rows are its stripe, and a row's number there is its place.
struct Striping {
  int ServerOf(int64_t row) const { return static_cast<int>(row % servers); }
  int64_t PlaceOf(int64_t row) const { return row / servers; }
  int64_t RowAt(int server, int64_t place) const { return place * servers + server; }
  int64_t PlacesOn(int server) const { return (rows + servers - 1 - server) / servers; }

  // Copy from a whole table, which is anything with Row(), to a stripe; and back.
  template <typename Table>
  void Read(Table& table, int server, std::span<float> stripe) const {
    for (int64_t place = 0; place < PlacesOn(server); ++place) {
      CopyElements(table.Row(RowAt(server, place)), stripe.subspan(place * width));
    }
  }
  template <typename Table>
  void Write(std::span<const float> stripe, int server, Table& table) const {
    for (int64_t place = 0; place < PlacesOn(server); ++place) {
      CopyElements(stripe.subspan(place * width, width), table.Row(RowAt(server, place)));
    }
  }

  int servers = 1;
  int64_t rows = 0;
  int64_t width = 0;
};

}  // namespace walnut::cluster
