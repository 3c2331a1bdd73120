// Tables of user or item ids, and the rule for which spellings count as the same id.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "tables/string_index.h"
#include "walnut/log.h"

namespace walnut::data {

// Returns "17850" for "17850.0", which is how a spreadsheet or pandas may write that id. Any other id is returned
// unchanged.
std::string_view WithoutZeroFraction(std::string_view id);

// Whether the id is digits, with or without a minus sign and a fraction of zeros.
bool IsWholeNumber(std::string_view id);

// Returns the row of the id as it is spelled, or failing that without its ".0". Returns StringIndex::kAbsent if neither
// is there.
int32_t FindId(const tables::StringIndex& index, std::string_view id);

// An immutable table of ids. Copies share it, so it can outlive the events that it was read with.
class Ids {
 public:
  Ids() : Ids(tables::StringIndex()) {}
  explicit Ids(tables::StringIndex index, IdType type = IdType::kText)
      : index_(std::make_shared<const tables::StringIndex>(std::move(index))), type_(type) {}

  const tables::StringIndex& index() const { return *index_; }
  IdType type() const { return type_; }
  int32_t size() const { return index_->size(); }
  std::string_view Key(int32_t row) const { return index_->Key(row); }
  int32_t Find(std::string_view id) const { return FindId(*index_, id); }

 private:
  std::shared_ptr<const tables::StringIndex> index_;
  IdType type_;
};

// A copy of a table of ids, to which new ids can be added. The existing ids keep their rows.
class GrowingIds {
 public:
  explicit GrowingIds(const Ids& ids) : index_(ids.index()), type_(ids.type()) {}

  // Returns the id's row as FindId finds it, and adds the id if there is none. `given_as` is the type that the id had
  // in its source. A table of integers becomes a table of text when it gains a text id that does not spell an integer.
  int32_t RowOf(std::string_view id, IdType given_as = IdType::kText);

  Ids Finish() && { return Ids(std::move(index_), type_); }

 private:
  tables::StringIndex index_;
  IdType type_;
};

}  // namespace walnut::data
