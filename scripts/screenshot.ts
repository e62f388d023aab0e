import { pathToFileURL } from 'node:url';
import { findChromium, openBrowser } from '../test/support/browser.ts';
import { CLI, createSandbox, ROOT } from '../test/support/sandbox.ts';

// Writes docs/report.png, from a real backlog run with a scripted agent. Run `npm run build` first.

const STORIES = [
  { id: 'US-1', title: 'Export orders as CSV' },
  { id: 'US-2', title: 'Refund part of an order' },
  { id: 'US-3', title: 'Add a download button', dependsOn: ['US-1'] },
];
const done = (reason: string, more = {}) => ({ status: 'done', reason: `${reason} OMK_RALPH_DONE`, ...more });
const review = (decision: string, assessment: string) => ({ decision, assessment, evidence: ['the diff'] });
const decisions = [{ choice: 'Dates are ISO 8601, as in the API.', confidence: 70 }];
/** What the agent writes at each call, after how many seconds. */
const CALLS = [
  [9, done('Added the export.')],
  [4, done('Mended the types.')],
  [3, review('REVISE', 'A comma in a name breaks the row.')],
  [5, done('Orders export as CSV, with a header row and quoted fields.', { decisions })],
  [2, review('SHIP', 'All criteria are met, and tested.')],
  [6, { status: 'blocked', blocker_reason: "The payment provider's test key is needed in .env." }],
  [2, review('BLOCKED', 'No refund can be tested without the key.')],
  [7, done('The orders page has a download button.')],
  [2, review('SHIP', 'The button works, also by keyboard.')],
];
const AGENT = `const fs = require('fs');
fs.appendFileSync(process.env.CALLS, '.');
const call = fs.statSync(process.env.CALLS).size;
const [seconds, report] = ${JSON.stringify(CALLS)}[call - 1];
if (report.status) fs.writeFileSync('work.txt', String(call));
setTimeout(() => fs.writeFileSync('.omk/state/ralph-' + (report.status ? 'state' : 'review') + '.json', JSON.stringify(report)), seconds * 1000);`;

const box = createSandbox();
try {
  box.write(`${box.home}/.gitconfig`, '[user]\nname = Ralph\nemail = bot@example.com\n');
  box.env.GIT_COMMITTER_DATE = '2020-01-01T00:00:00Z';
  box.git('init', '-q');
  box.git('commit', '-qm', 'Begin', '--allow-empty');
  delete box.env.GIT_COMMITTER_DATE;
  box.write('prd.json', { userStories: STORIES });
  box.write('../agent.cjs', AGENT);
  box.env.CALLS = box.path('../calls');
  box.write(
    `${box.bin}/npm`,
    `#!/bin/sh\nsleep 1\ngrep -qv 1 work.txt || { echo 'a.ts(1,1): error TS2322: no'; exit 2; }`,
    0o755,
  );
  const args = [
    'run',
    '--backlog',
    '--verify',
    'npm test',
    '--agent-command',
    `'${process.execPath}' ../agent.cjs`,
  ];
  await box.start(process.execPath, [CLI, ...args]).done;
  const file = (await box.cli(['report'])).stdout.trim();
  const page = await (await openBrowser(box, findChromium())).newPage({
    viewport: { width: 900, height: 985 },
  });
  await page.goto(pathToFileURL(file).href);
  await page.screenshot({ path: `${ROOT}/docs/report.png` });
} finally {
  await box.dispose();
}
