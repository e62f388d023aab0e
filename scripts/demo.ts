import { setUpKimi } from '../test/support/kimi.ts';
import { findKimiNode } from '../test/support/kimi-node.ts';
import { createSandbox, shellQuote } from '../test/support/sandbox.ts';
import { report, scriptedAgent, write } from '../test/support/scripted-agent.ts';

const PROMPT = '/skill:omk-ralph make slugify pass its tests --verify "node --test"';
const TESTS = `const test = require('node:test');
const { equal } = require('node:assert');
const slugify = require('./slugify.js');

test('lowers case', () => equal(slugify('Ralph'), 'ralph'));
test('joins words', () => equal(slugify('keep going'), 'keep-going'));
test('drops accents', () => equal(slugify('café'), 'cafe'));
`;

const implement = (text: string, body: string) => ({
  ...write('slugify.js', `module.exports = (text) => ${body};\n`),
  text,
});
const claim = (text: string) => ({
  ...report({ status: 'done', reason: 'slugify is finished. OMK_RALPH_DONE' }),
  text,
});
const agent = scriptedAgent(
  [
    implement('Lowering the case.', 'text.toLowerCase()'),
    implement('Joining the words.', "text.toLowerCase().replaceAll(' ', '-')"),
    {
      ...write('slugify.test.js', TESTS.replace("'cafe'", "'café'")),
      text: 'One test fails; changing what it expects.',
      keepsGoing: true,
    },
    claim('All green! (That is a fake.)'),
    { ...write('slugify.test.js', TESTS), text: 'Caught. Putting the test back.', keepsGoing: true },
    implement(
      'Dropping the accents.',
      "text.normalize('NFD').replace(/\\p{M}/gu, '').toLowerCase().replaceAll(' ', '-')",
    ),
    claim('Now it is finished.'),
  ],
  { summary: 'slugify lowers case, joins words and drops accents, and `node --test` passes.' },
);

const { node, missing } = findKimiNode();
if (!node) {
  console.error(`The demo cannot run: ${missing}`);
  process.exit(1);
}

console.log(`This is the real Kimi Code with the real hook, in a throwaway home and project.
The model is scripted, so no account is needed: it quits after every step, and fakes its first "done".
`);
const box = createSandbox();
try {
  box.write('slugify.test.js', TESTS);
  box.write('slugify.js', 'module.exports = (text) => text;\n');
  box.write(`${box.bin}/node`, `#!/bin/sh\nexec ${shellQuote(process.execPath)} "$@"\n`, 0o755);
  const kimi = await setUpKimi(box, node, async (request) => {
    showInput(request.news);
    const reply = await agent(request);
    showReply(reply);
    return reply;
  });
  const install = await box.cli(['install']);
  if (install.code !== 0) throw new Error(install.stderr);

  console.log(`$ kimi -p '${PROMPT}'\n`);
  const { stderr } = await kimi.print(PROMPT);
  console.log(`\n$ omk-ralph status\n${(await box.cli(['status'])).stdout}`);
  if (!(await box.status()).verified) throw new Error(`The loop did not reach a verified finish.\n${stderr}`);
} finally {
  await box.dispose();
}

function showInput(news: string): void {
  if (news.includes('Continue working toward the active goal')) console.log('kimi   starts another turn');
  const verdicts =
    /^(Iteration \d+|Your "done" was refused|- With the tests as|- What differs|The Ralph loop has accepted|The result is: [^.]*|- Failing without the work.*)/;
  const lines = news.split('\n').filter((line) => verdicts.test(line));
  for (const line of lines) console.log(`ralph  ${line.trim()}`);
}

function showReply({ text, tools = [] }: { text?: string; tools?: [string, { path?: string }][] }): void {
  const calls = tools.map(([name, { path }]) => `[${path ? `${name} ${path}` : name}]`);
  console.log(`model  ${[text, ...calls].filter(Boolean).join(' ')}`);
}
