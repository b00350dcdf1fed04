export const STYLE = `
:root { color-scheme: light dark; --page: light-dark(#fff, #14161a); --card: light-dark(#f6f7f9, #1d2026); --ink: light-dark(#1b1f24, #e4e7eb);
  --soft: light-dark(#59626d, #9aa4b0); --line: light-dark(#d5dae0, #363c45); --bad: light-dark(#b3261e, #ff8a80); --bad-bg: light-dark(#fdecea, #45211f);
  --good: light-dark(#186a3b, #7ad9a0); --good-bg: light-dark(#e4f4ea, #183426); --warn: light-dark(#805300, #f2c15c); --warn-bg: light-dark(#fff4d9, #3b3014); }
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 1rem; max-width: 76rem; background: var(--page); color: var(--ink); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 1rem; color: var(--soft); } h2 { font-size: 1.3rem; margin: 2rem 0 0; } h3 { font-size: 1.05rem; margin: 0 0 .75rem; }
section > h3 { margin-top: 1.75rem; }
code, pre, time, .event { font: 13px/1.4 ui-monospace, Menlo, Consolas, monospace; }
pre { white-space: pre-wrap; margin: .4rem 0; max-height: 22rem; overflow: auto; }
summary { cursor: pointer; color: var(--soft); font: 13px system-ui, sans-serif; }
article { border: 1px solid var(--line); border-radius: 8px; padding: 1rem; margin: 1rem 0; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .25rem 1rem; margin: .75rem 0; } dt, .soft, time { color: var(--soft); } dd { margin: 0; min-width: 0; }
.bad { color: var(--bad); } .good { color: var(--good); } .warn { color: var(--warn); }
.lanes { display: grid; grid-template-columns: max-content repeat(var(--lanes), minmax(0, 1fr)); gap: .3rem .6rem; }
.lane { grid-row: 1 / span var(--rows); grid-column: var(--lane); border-left: 2px solid var(--line); padding-left: .5rem; font-weight: 600; }
.lanes time { grid-column: 1; grid-row: var(--row); padding-top: .35rem; }
.lanes::before { content: ''; grid-area: 1 / 1; height: 1.6rem; }
.event { grid-row: var(--row); grid-column: var(--lane); padding: .35rem .5rem; background: var(--card); border-left: 2px solid var(--soft); border-radius: 0 6px 6px 0; }
.event.faulty { background: var(--warn-bg); border-color: var(--warn); } .event.evidence { outline: 2px solid var(--bad); }
.event b { display: block; color: var(--warn); } .event i { display: none; font-style: normal; font-weight: 700; }
.scroll { overflow-x: auto; } table { border-collapse: collapse; font-size: 13px; overflow-wrap: normal; }
th, td { border: 1px solid var(--line); padding: .15rem .45rem; text-align: right; white-space: nowrap; }
tbody th { text-align: left; font-weight: 400; position: sticky; left: 0; background: var(--page); }
thead th { vertical-align: bottom; text-align: center; font-weight: 500; } thead span { writing-mode: vertical-rl; transform: rotate(180deg); }
td.good { background: var(--good-bg); } td.bad { background: var(--bad-bg); font-weight: 700; }
@media (max-width: 44rem) {
  .lanes { grid-template-columns: max-content minmax(0, 1fr); } .lane, .lanes::before { display: none; } .event { grid-column: 2; } .event i { display: block; }
  dl { grid-template-columns: 1fr; gap: 0; } dd { margin-bottom: .4rem; }
}`;
