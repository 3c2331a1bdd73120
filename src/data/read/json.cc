#include "core/errors.h"
#include "data/read/text_table.h"

namespace walnut::data {

bool LooksLikeJson(std::string_view head) { return head.starts_with("{\"") || head.starts_with("[{"); }
TextForm DetectJson(std::string_view name, std::string_view, bool) { throw Unimplemented("{} is JSON", name); }
std::unique_ptr<Table> OpenTable(ArrowArrayStream*) { throw Unimplemented("frames cannot be read yet"); }

}  // namespace walnut::data
