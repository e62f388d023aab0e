import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { startJira, UNFINISHED } from '../support/jira.ts';
import { acpCommand, jsonLines, STATE, until } from '../support/sandbox.ts';
import { startWebhooks } from '../support/webhooks.ts';
import { AGENT, BLOCKS, builds, CLAIM, shellAgent } from './agent.ts';
import { restore } from './snapshot.ts';

// Each reader gives a flat list of facts about a build, so that a later one can be asked for all of them.

const isToldBy = (facts, path) => facts.some((fact) => fact.startsWith(`${path}: `));
/** A bare path says only that it exists, which any other fact about it says too. */
const unique = (facts) => [...new Set(facts)].filter((fact) => !isToldBy(facts, fact)).sort();

/** The differences that would break a program written against `released`. */
export function breaches(released, current) {
  const pathOf = (fact) => fact.split(': ')[0];
  const isDemand = (fact) => fact.includes(': requires ');
  const isType = (fact) => /: (string|number|boolean|array|object)$/.test(fact);
  const lost = released.filter(
    (fact) => !isDemand(fact) && !current.includes(fact) && !isToldBy(current, fact),
  );
  const added = current.filter((fact) => !released.includes(fact) && isToldBy(released, pathOf(fact)));
  return [
    ...lost.map((fact) => `lost ${fact}`),
    ...added.filter((fact) => isDemand(fact) || isType(fact)).map((fact) => `new ${fact}`),
  ];
}

/** Takes nothing from the help but its usage line, and the lines that begin with a flag. */
export async function commandFacts(box, commands) {
  const facts = [];
  for (const command of commands) {
    const { stdout } = await box.cli([...command.split(' ').slice(1), '--help']);
    // An unknown command gets its parent's help.
    if (!new RegExp(`^usage:\\s+${command}\\b`, 'im').test(stdout)) continue;
    facts.push(command);
    for (const [, names, bracket] of stdout.matchAll(/^ {0,8}(-[\w-]+(?:, -[\w-]+)*)(?:[ =]([<[]))?/gm)) {
      const value = { '<': 'takes a value', '[': 'may take a value' }[bracket] ?? 'takes no value';
      facts.push(...names.split(', ').map((flag) => `${command} ${flag}: ${value}`));
    }
  }
  return unique(facts);
}

export function schemaFacts(build) {
  const read = (name) => JSON.parse(readFileSync(join(build, `schemas/${name}.schema.json`), 'utf8'));
  return unique(['settings', 'state', 'story', 'review'].flatMap((name) => inSchema(name, read(name))));
}

function inSchema(path, schema) {
  const { type = [], items, properties = {}, required = [] } = schema;
  const values = schema.enum ?? ('const' in schema ? [schema.const] : []);
  return [
    path,
    ...[type].flat().map((name) => `${path}: ${name}`),
    ...values.map((value) => `${path}: may be ${JSON.stringify(value)}`),
    ...required.map((name) => `${path}: requires ${name}`),
    ...(items ? inSchema(`${path}[]`, items) : []),
    ...Object.entries(properties).flatMap(([name, field]) => inSchema(`${path}.${name}`, field)),
  ];
}

/** A null shows only that the field is there. */
function inJson(path, value) {
  if (value === null) return [path];
  if (Array.isArray(value)) return [`${path}: array`, ...value.flatMap((item) => inJson(`${path}[]`, item))];
  const fields = typeof value === 'object' ? Object.entries(value) : [];
  return [`${path}: ${typeof value}`, ...fields.flatMap(([name, field]) => inJson(`${path}.${name}`, field))];
}

export async function mcpFacts(box, build) {
  restore(box, 'backlog-parked');
  const client = new Client({ name: 'test', version: '1' });
  const args = [join(build, 'dist/omk-ralph.cjs'), 'mcp'];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, cwd: box.project, env: box.env }),
  );
  box.onDispose(() => client.close());
  const { tools } = await client.listTools();
  const facts = tools.flatMap(({ name, inputSchema }) => inSchema(name, inputSchema));
  for (const [name, input] of Object.entries({
    story_add: { title: 'More' },
    story_edit: { id: 'B', priority: 1 },
    story_list: {},
  })) {
    const { content } = await client.callTool({ name, arguments: input });
    facts.push(...inJson(`${name} result`, JSON.parse(content[0].text)));
  }
  return unique(facts);
}

/** Brings about every type of event, and every field that is not always there. */
export async function jsonFacts(newBox) {
  const facts = [];
  const note = (name, values) => facts.push(...values.flatMap((value) => inJson(name, value)));
  const noteEvents = (text) => {
    for (const event of jsonLines(text)) note(`run ${event.type}`, [event]);
  };
  const printed = async (box, ...args) => (await box.cli([...args, '--json'])).stdout;

  const finished = newBox();
  restore(finished, 'conversation-verified');
  note('status', [await finished.status()]);
  const live = newBox();
  restore(live, 'conversation-live', { kimiPid: process.pid });
  note('status', [await live.status()]);

  const box = newBox();
  restore(box, 'backlog-proven');
  const webhooks = await startWebhooks(box);
  box.write('prd.json', {
    userStories: [
      { id: 'D', title: 'Is broken later', validationCommand: 'test -f D.txt' },
      { id: 'E', title: 'Is parked', priority: 1, validationCommand: 'false' },
      { id: 'F', title: 'Breaks D' },
      { id: 'G', title: 'Waits', dependsOn: ['E'] },
    ],
  });
  shellAgent(box, {
    D: `echo Working; [ $n = 1 ] && exit 75; ${builds({ decisions: [{ choice: 'CSV', confidence: 65 }] })}`,
    F: `rm D.txt; ${builds()}`,
  });
  const terms =
    '--model m --review-model r --source README.md --accept a --protect spec --progress-scope . --max-time 8h --check-timeout 1h --max-stagnant-iterations 2';
  noteEvents(await printed(box, 'run', 'fix it', '--dry-run', ...AGENT, ...terms.split(' ')));
  await box.cli(['log', '--mark', 'now']);
  noteEvents(await printed(box, 'run', '--backlog', '--max-attempts', '1', ...AGENT));
  note('status', [await box.status()]);
  note('story list', [JSON.parse(await printed(box, 'story', 'list'))]);
  note('log', jsonLines(await printed(box, 'log', '--since', 'now')));
  note('webhook', webhooks.plain);

  const alarmed = newBox();
  alarmed.write('.omk/ralph.json', { deny: ['forbidden'] });
  const writes = (state) => `require('fs').writeFileSync('${STATE}', '${JSON.stringify(state)}')`;
  // The worker is refused a command and claims done. It is sent back, pulls the cord, and waits to be killed.
  const revises = JSON.stringify({ decision: 'REVISE', assessment: 'No', evidence: ['read'] });
  const agent = acpCommand(
    `require('fs').readFileSync('${STATE}').includes('"done"')
      ? require('fs').writeFileSync('.omk/state/ralph-review.json', '${revises}')
      : (globalThis.calls = (globalThis.calls ?? 0) + 1) === 1
      ? ask('terminal/create', { command: 'echo forbidden' }).then(() => ${writes(CLAIM)})
      : new Promise(() => ${writes({ status: 'blocked', andon: true, reason: 'Danger' })})`,
  );
  const detached = await printed(alarmed, 'run', 'fix it', '--detach', '--acp', agent);
  const log = () => alarmed.read(JSON.parse(detached).log);
  await until(() => /"run_ended".*\n/.test(log()), log);
  noteEvents(detached + log());
  note('log', jsonLines(await printed(alarmed, 'log')));

  const thrashing = newBox();
  await startJira(thrashing, restore(thrashing, 'jira-blocked').tickets);
  shellAgent(thrashing, { 'APP-2': BLOCKS });
  noteEvents(await printed(thrashing, 'run', '--jira', UNFINISHED, '--no-review', ...AGENT));
  return unique(facts);
}
