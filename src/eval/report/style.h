#pragma once

#include "eval/report/html.h"

namespace walnut::eval {

// The report's <style> element.
Html Style();

}  // namespace walnut::eval
