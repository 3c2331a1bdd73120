// Inline SVG charts. Positions are percentages of the width, so a chart fits any window and its text keeps its size.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "eval/report/html.h"
#include "walnut/evaluate.h"

namespace walnut::eval {

// A `tone` names a CSS class of the style sheet, which gives the colour.

struct Bar {
  std::string label;
  std::string tone;
  Estimate estimate;
};

// Draws horizontal bars from zero, each with its confidence interval.
Html BarChart(std::string_view title, std::span<const Bar> bars);

struct Category {
  std::string label;
  std::string note;
};

struct Series {
  std::string label;
  std::string tone;
  std::vector<double> values;  // One for each category.
};

// Draws a cluster of columns for each category, and a legend.
Html ColumnChart(std::string_view title, std::span<const Category> categories, std::span<const Series> series);

struct StepChartOptions {
  std::string step;  // What the horizontal axis counts from 1, such as "Epoch".
  bool joined = false;
  int64_t marked = -1;          // The index of the value to highlight, or -1.
  std::string reference_label;  // If set, the chart has a dashed line at `reference`, and a legend.
  double reference = 0;
};

// Draws a dot for each value, in order.
Html StepChart(std::string_view title, std::span<const double> values, const StepChartOptions& options);

}  // namespace walnut::eval
