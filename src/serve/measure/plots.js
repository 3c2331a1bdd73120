// Draws plots as SVG. All text goes in as text nodes, and never as markup.
const kPlot = {width: 360, height: 150, left: 52, right: 350, top: 12, bottom: 130};

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const canvas = (height, label, ...children) =>
  shape("svg", {viewBox: `0 0 ${kPlot.width} ${height}`, role: "img", "aria-label": label}, ...children);

// Returns the linear map that takes `low` to `from` and `high` to `to`.
const scale = (low, high, from, to) => (value) => from + (to - from) * (value - low) / (high - low || 1);

// Returns a round number for the end of an axis, at least as large as `value`.
function roundUp(value) {
  if (!(value > 0)) return 1;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((step) => unit * step >= value * (1 - 1e-9));
}

// `span` is the length of the axis in milliseconds, which decides whether days or seconds matter.
function spellClock(time, span) {
  const finerOrCoarser = span < 600e3 ? {second: "2-digit"} : span > 12 * 3600e3 ? {month: "short", day: "numeric"} : {};
  return new Date(time).toLocaleString("en", {hour: "2-digit", minute: "2-digit", hourCycle: "h23", ...finerOrCoarser});
}

// A value that is not a number leaves a gap. Each value also has a dot, which tells it when it is pointed at.
function curve(times, {name, values}, x, y, spell) {
  const isKnown = (i) => Number.isFinite(values[i]);
  const known = [...times.keys()].filter(isKnown);
  const path = known.map((i) => `${isKnown(i - 1) ? "L" : "M"}${x(times[i])},${y(values[i])}`).join("");
  const dot = (i) => {
    const isAlone = !isKnown(i - 1) && !isKnown(i + 1);
    const tip = shape("title", {}, `${new Date(times[i]).toLocaleString()}: ${name} ${spell(values[i])}`);
    return shape("circle", {cx: x(times[i]), cy: y(values[i]), r: isAlone ? 2.5 : 4, opacity: isAlone ? 1 : 0}, tip);
  };
  return [shape("path", {class: "curve", d: path}), ...known.map(dot)];
}

// Returns a legend and a plot of `series`, each {name, values}, over `times` in milliseconds. `spell` turns a value into
// text. `marks`, each {time, label}, become upright lines.
function plotOverTime({times, start = times[0], series, spell, marks = []}) {
  const {left, right, top, bottom, height} = kPlot;
  const end = times.at(-1);
  const highest = roundUp(Math.max(...series.flatMap(({values}) => values.filter(Number.isFinite))));
  const x = scale(start, end, left, right);
  const y = scale(0, highest, bottom, top);
  const levels = [0, highest / 2, highest].flatMap((value) => [
    shape("line", {class: "grid", x1: left, x2: right, y1: y(value), y2: y(value)}),
    shape("text", {x: left - 6, y: y(value) + 4, "text-anchor": "end"}, spell(value))]);
  const clocks = [[start, "start"], [end, "end"]].map(([time, anchor]) =>
    shape("text", {x: x(time), y: height - 4, "text-anchor": anchor}, spellClock(time, end - start)));
  const uprights = marks.filter(({time}) => start <= time && time <= end).flatMap(({time, label}) => [
    shape("line", {class: "mark", x1: x(time), x2: x(time), y1: top, y2: bottom}),
    shape("text", {x: x(time), y: top - 3, "text-anchor": "middle"}, label)]);
  const curves = series.map((one, i) => shape("g", {class: `series-${i}`}, ...curve(times, one, x, y, spell)));
  const captions = series.map(({name, values}) => {
    const last = values.findLast(Number.isFinite);
    return last === undefined ? name : `${name} ${spell(last)}`;
  });
  const keys = captions.map((caption, i) => element("span", {className: `series-${i}`}, caption));
  return [element("p", {className: "legend"}, ...keys),
          canvas(height, captions.join(", "), ...levels, ...clocks, ...uprights, ...curves)];
}

// Returns a plot of `rows`, each {label, difference, interval}, around a line at zero. A row may lack the last two.
function plotIntervals(rows, spell) {
  const kRowHeight = 36;
  const bottom = rows.length * kRowHeight;
  const reach = roundUp(Math.max(...rows.flatMap(({interval = []}) => interval.map(Math.abs))));
  const x = scale(-reach, reach, 4, kPlot.width - 4);
  const ranges = rows.map(({label, difference, interval}, i) => {
    const y = i * kRowHeight + 24;
    const range = interval ? [shape("line", {class: "range", x1: x(interval[0]), x2: x(interval[1]), y1: y, y2: y}),
                              shape("circle", {cx: x(difference), cy: y, r: 5})] : [];
    return shape("g", {class: `series-${i}`}, shape("text", {x: 0, y: y - 11}, label), ...range);
  });
  const ticks = [[-reach, "start"], [0, "middle"], [reach, "end"]].map(([value, anchor]) =>
    shape("text", {x: x(value), y: bottom + 14, "text-anchor": anchor}, spell(value)));
  return canvas(bottom + 18, rows.map(({label}) => label).join(", "),
    shape("line", {class: "mark", x1: x(0), x2: x(0), y1: 0, y2: bottom}), ...ranges, ...ticks);
}
