import { STATE, shellQuote } from '../support/sandbox.ts';

// The fixtures hold these commands, so they reach the sandbox only through $HOME.
export const AGENT = ['--agent-command', 'sh ~/agent.sh'];
export const check = (name) => `echo ${name} >> ~/checks`;

const put = (path, value) =>
  `printf %s ${shellQuote(JSON.stringify(value))} > ${path}.tmp; mv ${path}.tmp ${path}`;
export const CLAIM = { status: 'done', reason: 'Finished. OMK_RALPH_DONE', evidence: ['it ran'] };
export const reports = (fields) => put(STATE, fields);
export const builds = (fields) => `echo "$id" >> "$id.txt"; ${reports({ ...CLAIM, ...fields })}`;
export const BLOCKS = `echo half > "$id.half"; ${reports({ status: 'blocked', blocker_reason: 'I need the key' })}`;
export const verdict = (decision, feedback = '') =>
  put('.omk/state/ralph-review.json', { decision, assessment: 'I looked', feedback, evidence: ['read it'] });

/**
 * Writes the program behind AGENT, which does `steps[id]`, or else builds or ships.
 * `$id` is "review", or the task up to its first colon, and `$n` counts the calls with that id.
 */
export function shellAgent(box, steps = {}) {
  const cases = Object.entries({ review: verdict('SHIP'), ...steps }).map(
    ([id, step]) => `${id}) ${step}\n;;`,
  );
  box.write(
    `${box.home}/agent.sh`,
    `prompt=$(cat); id=$(printf '%s\\n' "$prompt" | sed -n '/^<task>$/{n;s/:.*//p;q;}')
[ "$OMK_RALPH_PHASE" = work ] || id=review
echo "$id" >> ~/calls; n=$(grep -cx "$id" ~/calls); printf %s "$prompt" > ~/"$id-$n"
case $id in\n${cases.join('\n')}\n*) ${builds()}\n;;\nesac\n`,
  );
  const lines = (name) =>
    box.exists(`${box.home}/${name}`) ? box.read(`${box.home}/${name}`).trim().split('\n') : [];
  return {
    calls: () => lines('calls'),
    checks: () => lines('checks'),
    prompt: (id, number = 1) => box.read(`${box.home}/${id}-${number}`),
  };
}
