import { runCommandFor } from '../app/backlog-file.ts';
import type { Planned } from '../app/manager/plan.ts';
import type { Retro } from '../app/manager/retro.ts';
import { GUARDRAILS_PATH, SETTINGS_PATH } from '../base/paths.ts';
import { oneLine, plural } from '../base/text.ts';
import { usageText } from '../loop/usage.ts';

export function planText({
  backlog,
  spec,
  question,
  stories,
  checks,
  assumptions,
  settings: { verify = [], setup },
  objection,
  notices,
  usage,
}: Planned): string {
  const tokens = `Tokens: ${usageText(usage)}`;
  if (question)
    return `The planner asks: ${question}\nNothing was changed. Plan again, with the answer in the request.\n${tokens}`;
  const listed = stories.flatMap(({ id, title = '', dependsOn, acceptanceCriteria = [] }) => [
    `${id}: ${oneLine(title, 200)}${dependsOn ? ` (after ${dependsOn.join(', ')})` : ''}`,
    ...acceptanceCriteria.map((text) => `  - ${oneLine(text, 300)}`),
  ]);
  const commands = [
    ...stories.flatMap(({ id, validationCommand }) =>
      validationCommand ? `  ${id}: ${validationCommand}` : [],
    ),
    ...checks.map((command) => `  each story, from the project: ${command}`),
    ...verify.map((command) => `  each story, now in ${SETTINGS_PATH}: ${command}`),
    ...(setup ? [`  each workspace, now in ${SETTINGS_PATH}: ${setup}`] : []),
  ];
  return [
    `Added to ${backlog}, with the spec in ${spec}:`,
    '',
    ...listed,
    '',
    ...(assumptions.length > 0
      ? ['The planner assumes:', ...assumptions.map((it) => `  - ${oneLine(it, 300)}`), '']
      : []),
    ...notices,
    ...(objection ? [`The critic still objects: ${objection}`] : []),
    tokens,
    '',
    'A run would execute these commands. A model wrote the new ones, so read them:',
    ...commands,
    '',
    `Next: ${runCommandFor(backlog)}`,
  ].join('\n');
}

export function retroText({ read, lessons, applied, notices, usage }: Retro): string {
  if (read === 0) return 'There is nothing to learn from: the history has no failure, refusal or blocker.';
  const from = plural(read, 'setback');
  const heading = applied ? `Added to ${GUARDRAILS_PATH}:` : `Proposed, from ${from}:`;
  return [
    lessons.length > 0 ? heading : `Nothing new is proposed from ${from}.`,
    ...lessons.map(({ text, iterations }) => `- ${text} (${iterations.map((it) => `#${it}`).join(', ')})`),
    ...notices,
    ...(usage ? [`Tokens: ${usageText(usage)}`] : []),
    ...(lessons.length > 0 && !applied
      ? [`\`omk-ralph retro --apply\` adds these to ${GUARDRAILS_PATH}.`]
      : []),
  ].join('\n');
}
