// Fills the dashboard while its tab is open. It shares the page's `ask`, and so its token.
const kRefreshMilliseconds = 5000;
const rounded = (value, options) => value.toLocaleString("en", {maximumSignificantDigits: 3, ...options});
const whole = (value) => value.toLocaleString("en");
const compact = (value) => rounded(value, {notation: "compact"});
const percent = (value) => Number.isFinite(value) ? rounded(value, {style: "percent"}) : "–";
const duration = (seconds) => seconds < 1 ? `${rounded(seconds * 1000)} ms` : `${rounded(seconds)} s`;
const remark = (text) => element("p", {className: "note"}, text);

// The first `labels` columns hold text, and the others numbers.
function table(labels, heads, rows) {
  const line = (tag, cells) =>
    element("tr", {}, ...cells.map((cell, i) => element(tag, {className: i < labels ? "" : "number"}, cell)));
  const lines = [line("th", heads), ...rows.map((cells) => line("td", cells))];
  return element("div", {className: "scrolls"}, element("table", {}, ...lines));
}

function drawTimeline(points, versions) {
  const times = points.map((point) => Date.parse(point.time));
  const start = times[0] - points[0].seconds * 1000;
  const marks = versions.map(({time, version}) => ({time: Date.parse(time), label: `v${version}`}));
  const draw = (id, spell, measures) => {
    const series = Object.entries(measures).map(([name, measure]) => ({name, values: points.map(measure)}));
    $(id).replaceChildren(...plotOverTime({times, start, series, spell, marks}));
  };
  const perSecond = (count) => (point) => point[count] / point.seconds;
  const perAnswer = (count) => (point) => point[count] / point.answers;
  draw("traffic", compact, {requests: perSecond("requests"), lists: perSecond("answers"), errors: perSecond("errors")});
  draw("latency", duration, {median: (point) => point.median_seconds, "99th percentile": (point) => point.p99_seconds});
  draw("fallbacks", percent, {fallbacks: perAnswer("fallbacks"), empty: perAnswer("empty")});
  draw("click-rates", percent, {clicks: perAnswer("clicks"), conversions: perAnswer("conversions")});
}

function drawTrial(trial) {
  if (!trial.running) return $("trial").replaceChildren(remark("To try a second model, serve it with --candidate."));
  const arms = ["main", "candidate"].map((arm) =>
    [arm, whole(trial[arm].users), percent(trial[arm].click_rate), percent(trial[arm].conversion_rate)]);
  const rows = ["clicks", "conversions"].map((what) => ({...trial[what], label: `${what}: ${trial[what].verdict}`}));
  $("trial").replaceChildren(
    table(1, ["Model", "Users", "Clicks", "Conversions"], arms),
    plotIntervals(rows, (value) => rounded(100 * value, {signDisplay: "exceptZero"})),
    remark("The candidate less the main model, in percentage points. These 95% intervals allow for repeated looks."));
}

function drawVersions({current, versions, refusals = []}, model) {
  const serving = remark(`Serving ${model.fingerprint}, written ${new Date(model.written).toLocaleString()}.`);
  const refusal = refusals.at(-1);
  const isStuck = refusal && versions.every(({time}) => Date.parse(time) <= Date.parse(refusal.time));
  const notes = isStuck ? [serving, remark(`The latest retraining made no version: ${refusal.reason}`)] : [serving];
  if (!versions.length) return $("versions").replaceChildren(...notes);
  const ordered = versions.toSorted((a, b) => a.version - b.version);
  const series = ["users", "items"].map((name) => ({name, values: ordered.map((version) => version[name])}));
  const plot = plotOverTime({times: ordered.map(({time}) => Date.parse(time)), series, spell: compact});
  const name = (version) => version ? `v${version}${version === current ? " (serving)" : ""}` : "none";
  const attempts = [...ordered, ...refusals].toSorted((a, b) => Date.parse(a.time) - Date.parse(b.time));
  const rows = attempts.toReversed().map(({version, time, verdict, events}) =>
    [name(version), spellClock(Date.parse(time), Infinity), verdict, version ? whole(events) : ""]);
  $("versions").replaceChildren(...notes, ...plot, table(3, ["Version", "Made", "Verdict", "Events"], rows));
}

// Returns a function that adds to a fingerprint what an operator calls that model.
function modelNamer({versions}, trial) {
  const names = new Map(versions.map(({model, version}) => [model, `v${version}`]));
  if (trial.running && trial.candidate.model !== trial.main.model) names.set(trial.candidate.model, "candidate");
  return (model) => names.has(model) ? `${model} (${names.get(model)})` : model;
}

function drawAnswers({since, rows, in_events, in_questions, uncounted}, named) {
  const unknown = ({unknown, items}) => `${whole(unknown)} of ${whole(items)}`;
  const cells = rows.map(({route, source, model, answers, empty, clicks, conversions}) => [
    route, source, named(model), whole(answers),
    ...[empty, clicks, conversions].map((count) => percent(count / answers))]);
  $("answers").replaceChildren(
    remark(`Since ${new Date(since).toLocaleString()}. Unknown items: ${unknown(in_events)} in events, and ` +
           `${unknown(in_questions)} in questions. Events with an answer_id that did not count: ` +
           `${whole(uncounted.unknown + uncounted.expired)}.`),
    table(3, ["Route", "Source", "Model", "Answers", "Empty", "Clicks", "Conversions"], cells));
}

async function refreshDashboard() {
  if ($("dashboard").hidden || document.hidden) return;
  const turn = latest.dashboard = {};
  try {
    const [{points}, measured, trial, model, kept] = await Promise.all([
      ask("timeline", {hours: $("hours").value}), ask("measurements"), ask("trial"), ask("model"), ask("versions")]);
    if (latest.dashboard !== turn) return;
    drawTimeline(points, kept.versions);
    drawTrial(trial);
    drawVersions(kept, model);
    drawAnswers(measured, modelNamer(kept, trial));
    $("problem").textContent = "";
  } catch (error) {
    if (latest.dashboard === turn) $("problem").textContent = error.message;
  }
}

function showTab() {
  const isOpen = location.hash === "#monitor";
  $("dashboard").hidden = !isOpen;
  document.querySelector("main").hidden = isOpen;
  $("monitor-tab").ariaCurrent = String(isOpen);
  $("explore-tab").ariaCurrent = String(!isOpen);
  refreshDashboard();
}

addEventListener("hashchange", showTab);
document.addEventListener("visibilitychange", refreshDashboard);
$("login").addEventListener("submit", refreshDashboard);
$("hours").onchange = refreshDashboard;
setInterval(refreshDashboard, kRefreshMilliseconds);
showTab();
