#pragma once

namespace walnut::als {

// A side of the factorization. The users are the rows of the matrix, and the items are its columns.
enum class Side { kUsers, kItems };

constexpr Side Opposite(Side side) { return side == Side::kUsers ? Side::kItems : Side::kUsers; }

}  // namespace walnut::als
