#include "eval/report/charts.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/arithmetic.h"

namespace walnut::eval {
namespace {

constexpr double kPlotTop = 10;  // Pixels.
constexpr double kPlotHeight = 170;
constexpr double kPlotBottom = kPlotTop + kPlotHeight;

// Short enough for the margin: "40k" and "1.25M".
std::string TickLabel(double value) {
  for (const auto& [size, suffix] : {std::pair(1e9, "G"), {1e6, "M"}, {1e3, "k"}}) {
    if (std::abs(value) >= size) return fmt::format("{:.5g}{}", value / size, suffix);
  }
  return fmt::format("{:.5g}", value);
}

// A vertical scale that covers [least, most] and has round ticks.
class Axis {
 public:
  Axis(double least, double most) {
    const double range = most - least > 1e-9 * std::abs(most) ? most - least : std::max(std::abs(most), 1.0);
    const double power = std::pow(10, std::floor(std::log10(range / 5)));
    for (const double multiple : {1, 2, 5, 10}) {
      step_ = multiple * power;
      if (range / step_ <= 5) break;
    }
    first_ = std::floor(least / step_);
    steps_ = std::max(static_cast<int>(std::ceil(most / step_) - first_), 1);
  }

  double Y(double value) const { return kPlotBottom - kPlotHeight * (value / step_ - first_) / steps_; }

  Html Grid() const {
    Html grid;
    for (int tick = 0; tick <= steps_; ++tick) {
      const double value = (first_ + tick) * step_;
      grid.Add(R"(<line class="grid" x2="100%" y1="{0:.1f}" y2="{0:.1f}"/>)", Y(value));
      grid.Add(R"(<text class="end" x="-8" y="{:.1f}">{}</text>)", Y(value) + 4, TickLabel(value));
    }
    return grid;
  }

 private:
  double step_ = 1;
  double first_ = 0;  // In steps.
  int steps_ = 1;
};

Html Figure(std::string_view title, std::string_view kind, double height, const Html& shapes, const Html& legend = {}) {
  return Html(R"(<figure><figcaption>{0}</figcaption><div class="{1}">)"
              R"(<svg role="img" aria-label="{0}" width="100%" height="{2}">{3}</svg></div>{4}</figure>)",
              title, kind, height, shapes, legend);
}

Html Label(double x, double y, std::string_view text) {
  return Html(R"(<text class="middle" x="{:.2f}%" y="{}">{}</text>)", x, y, text);
}

}  // namespace

Html BarChart(std::string_view title, std::span<const Bar> bars) {
  constexpr int kRowHeight = 44;
  double most = 1e-12;
  for (const Bar& bar : bars) most = std::max({most, bar.estimate.value, bar.estimate.high});
  Html shapes;
  int y = 14;
  for (const auto& [label, tone, estimate] : bars) {
    shapes.Add(R"(<text class="strong" y="{0}">{1}</text><text class="strong end" x="100%" y="{0}">{2:.4f}</text>)", y,
               label, estimate.value);
    shapes.Add(R"(<rect class="track" y="{}" width="100%" height="14" rx="3"/>)", y + 7);
    shapes.Add(R"(<rect class="{}" y="{}" width="{:.2f}%" height="14" rx="3"/>)", tone, y + 7,
               96 * estimate.value / most);
    shapes.Add(R"(<line class="interval" x1="{0:.2f}%" x2="{1:.2f}%" y1="{2}" y2="{2}"/>)", 96 * estimate.low / most,
               96 * estimate.high / most, y + 14);
    y += kRowHeight;
  }
  return Figure(title, "bars", y - 18, shapes);
}

Html ColumnChart(std::string_view title, std::span<const Category> categories, std::span<const Series> series) {
  double most = 0;
  Html legend;
  for (const Series& one : series) {
    for (const double value : one.values) most = std::max(most, value);
    legend.Add(R"(<span><i class="{}"></i>{}</span>)", one.tone, one.label);
  }
  const Axis axis(0, most);
  Html shapes = axis.Grid();
  const double cluster = 100.0 / static_cast<double>(categories.size());
  const double column = 0.76 * cluster / static_cast<double>(series.size());
  for (int c = 0; c < std::ssize(categories); ++c) {
    double x = (c + 0.12) * cluster;
    for (const auto& [label, tone, values] : series) {
      shapes.Add(R"(<rect class="{}" x="{:.2f}%" y="{:.1f}" width="{:.2f}%" height="{:.1f}" rx="2">)", tone, x,
                 axis.Y(values[c]), 0.9 * column, kPlotBottom - axis.Y(values[c]));
      shapes.Add("<title>{}: {:.4f}</title></rect>", label, values[c]);
      x += column;
    }
    shapes.Add(R"(<g class="strong">{}</g>{})", Label((c + 0.5) * cluster, kPlotBottom + 17, categories[c].label),
               Label((c + 0.5) * cluster, kPlotBottom + 32, categories[c].note));
  }
  return Figure(title, "plot", kPlotBottom + 38, shapes, Html(R"(<p class="legend">{}</p>)", legend));
}

Html StepChart(std::string_view title, std::span<const double> values, const StepChartOptions& options) {
  std::vector<double> shown(values.begin(), values.end());
  if (!options.reference_label.empty()) shown.push_back(options.reference);
  std::erase_if(shown, [](double value) { return !std::isfinite(value); });
  if (shown.empty()) return {};
  const Axis axis(std::ranges::min(shown), std::ranges::max(shown));
  Html shapes = axis.Grid();
  Html legend;
  if (!options.reference_label.empty()) {
    shapes.Add(R"(<line class="reference" x2="100%" y1="{0:.1f}" y2="{0:.1f}"/>)", axis.Y(options.reference));
    legend.Add(R"(<p class="legend"><span><i class="model"></i>Chosen</span><span><i class="dashes"></i>{}</span></p>)",
               options.reference_label);
  }
  const int64_t count = std::ssize(values);
  const auto x = [&](int64_t i) { return 100 * (static_cast<double>(i) + 0.5) / static_cast<double>(count); };
  for (int64_t i = 0; i < count; ++i) {
    if (i % CeilDiv(count, 10) == 0) shapes.Add("{}", Label(x(i), kPlotBottom + 17, std::to_string(i + 1)));
    if (!std::isfinite(values[i])) continue;
    if (options.joined && i + 1 < count && std::isfinite(values[i + 1])) {
      shapes.Add(R"(<line class="curve" x1="{:.2f}%" y1="{:.1f}" x2="{:.2f}%" y2="{:.1f}"/>)", x(i), axis.Y(values[i]),
                 x(i + 1), axis.Y(values[i + 1]));
    }
    const bool marked = i == options.marked;
    shapes.Add(R"(<circle class="{}" cx="{:.2f}%" cy="{:.1f}" r="{}"><title>{} {}: {:.5g}</title></circle>)",
               marked || options.joined ? "model" : "popularity", x(i), axis.Y(values[i]), marked ? 6.0 : 3.5,
               options.step, i + 1, values[i]);
  }
  shapes.Add("{}", Label(50, kPlotBottom + 32, options.step));
  return Figure(title, "plot", kPlotBottom + 38, shapes, legend);
}

}  // namespace walnut::eval
