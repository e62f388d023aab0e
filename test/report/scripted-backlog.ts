import { backlog, story } from '../support/backlog.ts';
import { claims, reports, verdict } from '../support/run.ts';
import { CLI } from '../support/sandbox.ts';

/** Runs a real backlog, in which one story fails its check and its review before it passes, and one is blocked. */
export async function runScriptedBacklog(words) {
  const decisions = [{ choice: words.decision, confidence: 40 }];
  const done = claims({ reason: `${words.summary} OMK_RALPH_DONE`, evidence: [words.evidence], decisions });
  const stories = [story('A', { title: words.title, validationCommand: 'sh ../check.sh' }), story('B')];
  const { box } = backlog(stories, {
    A: `echo $n > a; ${done}`,
    B: `touch half; ${reports({ status: 'blocked', blocker_reason: words.blocker })}`,
  });
  box.write('../check.sh', `[ "$(cat a)" != 1 ] || { echo 'a.ts(1,1): error TS2322: no'; exit 2; }`);
  box.write(
    '../both.sh',
    `[ $OMK_RALPH_PHASE = work ] && exec sh "$OUT/stories.sh"
if [ -f half ]; then ${verdict('BLOCKED')}; elif [ "$(cat a)" = 2 ]; then ${verdict('REVISE', words.feedback)}; else ${verdict('SHIP')}; fi`,
  );
  const run = await box.start(process.execPath, [CLI, 'run', '--backlog', '--agent-command', 'sh ../both.sh'])
    .done;
  return { box, run };
}
