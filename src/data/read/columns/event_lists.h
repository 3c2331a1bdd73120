// Decides whether a row is an event, or holds its events in a list of objects.
#pragma once

#include <string>

#include "data/read/cells/table.h"
#include "walnut/log.h"

namespace walnut::data {

// Renames the columns of a list's objects. The key `id` in `products` is called `products.id`, and also goes by `id`
// and `product id`.
void NameKeysOfList(const std::string& list, Layout& inner);

// Ranks the reasons to take the objects of a list for events. Zero means that the record itself is the event, and the
// list is only a detail, such as the pictures of a review.
int CaseForList(const Layout& outer, const Layout& inner, const ReadOptions& options);

}  // namespace walnut::data
