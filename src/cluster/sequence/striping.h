// Assigns a table's rows to the servers round-robin, which spreads the popular items and the layers evenly.
#pragma once

#include <cstdint>
#include <span>

#include "core/copy.h"

namespace walnut::cluster {

// The rows of one server are called its stripe, and a row's index within the stripe is its place.
struct Striping {
  int ServerOf(int64_t row) const { return static_cast<int>(row % servers); }
  int64_t PlaceOf(int64_t row) const { return row / servers; }
  int64_t RowAt(int server, int64_t place) const { return place * servers + server; }
  int64_t PlacesOn(int server) const { return (rows + servers - 1 - server) / servers; }

  // Read copies one server's rows from a whole table into its stripe, and Write copies them back. A table is any type
  // with Row().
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
