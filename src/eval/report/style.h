// The report's style sheet.
#pragma once

namespace walnut::eval {

inline constexpr const char* kStyle = R"css(
:root { color-scheme: light dark; --page: #f7f4ef; --card: #fff; --ink: #28211b; --faint: #6f655b; --rule: #e8e2d9;
        --accent: #b4581c; --good: #2c7a4b; --pass: #e4f1e6; --warn: #fdf1d6; }
@media (prefers-color-scheme: dark) {
  :root { --page: #191613; --card: #231f1b; --ink: #efe8df; --faint: #a89d90; --rule: #38322b; --accent: #e8914f;
          --good: #6cc490; --pass: #1f3326; --warn: #43361a; }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif;
       font-variant-numeric: tabular-nums; overflow-wrap: anywhere; }
main { max-width: 1080px; margin: auto; padding: clamp(12px, 3vw, 32px); }
h1 { margin: 0 0 4px; font-size: clamp(22px, 4vw, 30px); line-height: 1.2; }
h2 { margin: 0 0 2px; font-size: 19px; }
h2 + h3 { margin-top: 10px; }
h3, figcaption { margin: 0 0 8px; font-size: 14px; font-weight: 600; }
p { margin: 0 0 14px; }
.brand { margin: 0; color: var(--accent); font-size: 13px; font-weight: 700; letter-spacing: .08em; }
.note, small, dt, th, footer { color: var(--faint); }
.note, footer { font-size: 13.5px; }
.verdict, .warning { padding: 8px 14px; border-left: 4px solid; border-radius: 6px; }
.verdict { border-color: var(--good); background: var(--pass); }
.warning { border-color: #d99a1e; background: var(--warn); }
.warning:has(+ .warning) { margin-bottom: 4px; }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(230px, 1fr)); gap: 12px; margin: 16px 0; }
.tiles div { padding: 12px clamp(14px, 2.5vw, 24px); }
.tiles b { display: block; color: var(--accent); font-size: 30px; line-height: 1.25; }
.tiles small { display: block; font-size: 13.5px; }
.tiles div, section { border: 1px solid var(--rule); border-radius: 12px; background: var(--card); }
section { margin: 16px 0; padding: clamp(14px, 2.5vw, 24px); }
section > :last-child { margin-bottom: 0; }
.halves, .cards, dl { display: grid; gap: 18px 36px; margin: 0 0 18px; }
.halves { grid-template-columns: repeat(auto-fit, minmax(min(380px, 100%), 1fr)); }
.cards { grid-template-columns: repeat(auto-fill, minmax(min(260px, 100%), 1fr)); }
dl { grid-template-columns: repeat(auto-fill, minmax(125px, 1fr)); gap: 12px 20px; margin-top: 10px; }
dt { font-size: 13px; }
dd { margin: 0; font-size: 19px; font-weight: 600; }
ol { margin: 0; padding: 0; list-style: none; font-size: 14px; }
li { display: flex; justify-content: space-between; align-items: baseline; gap: 12px; padding: 3px 0;
     border-top: 1px solid var(--rule); }
h3 small { font-weight: 400; white-space: nowrap; }
li small { flex: none; }
summary { margin-bottom: 8px; color: var(--accent); cursor: pointer; }
/* A shadow says that there is more to the right, until the patch that scrolls with the table covers it. */
.scroll { margin-bottom: 18px; overflow-x: auto;
          background: linear-gradient(var(--card), var(--card)) right / 16px 100% no-repeat local,
                      linear-gradient(to left, #8886, #8880) right / 16px 100% no-repeat; }
table { width: 100%; border-collapse: collapse; font-size: 14px; white-space: nowrap; }
th, td { padding: 6px 0 6px 12px; border-bottom: 1px solid var(--rule); text-align: right; }
th { font-size: 13px; font-weight: 500; }
tr > :first-child { position: sticky; left: 0; padding: 6px 8px 6px 0; background: var(--card); text-align: left; }
td small { display: block; font-size: 11px; font-weight: 400; }
.chosen td { font-weight: 700; }
.ahead { color: var(--good); }
.behind { color: var(--accent); }
figure { margin: 0; }
.plot { padding-left: 46px; }
svg { display: block; overflow: visible; fill: var(--faint); font-size: 11.5px; }
svg .strong { fill: var(--ink); }
.bars svg { font-size: 14px; }
.middle { text-anchor: middle; }
.end { text-anchor: end; }
.grid { stroke: var(--rule); }
.track { fill: var(--page); }
.interval { stroke: var(--ink); stroke-width: 2; }
.reference { stroke: var(--faint); stroke-dasharray: 5 4; }
.curve { stroke: var(--accent); stroke-width: 2; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 6px 0 0; font-size: 13px; }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 2px; }
.legend .dashes { width: 18px; height: 5px; border-top: 1px dashed var(--faint); border-radius: 0; }
.model { fill: var(--accent); background: var(--accent); }
.earlier { fill: #e0b384; background: #e0b384; }
.popularity, .biases { fill: #a9a298; background: #a9a298; }
.recent_popularity { fill: #6c93b5; background: #6c93b5; }
.buy_again { fill: #79a884; background: #79a884; }
.content_neighbours { fill: #a58cc0; background: #a58cc0; }
@media (max-width: 520px) {
  td small { display: none; }
  th, td { padding-left: 10px; }
  table { font-size: 13px; }
}
@media print { section { break-inside: avoid; } }
)css";

}  // namespace walnut::eval
