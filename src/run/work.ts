import type { CallOutcome } from '../agent/call.ts';
import { oneLine } from '../base/text.ts';
import { inScope, workMark } from '../checkpoint/progress.ts';
import { type Look, lookAtWork } from '../checkpoint/record.ts';
import { hasBudget } from '../loop/usage.ts';
import { workPrompt } from '../prompt/run-prompts.ts';
import { mainPlace } from '../store/place.ts';
import { transact } from '../store/transaction.ts';
import { redact } from '../system/secrets.ts';
import { usersWorkNotes, withoutQueueFiles } from './checkpoints.ts';
import type { RunContext } from './context.ts';
import { readMaterial } from './material.ts';
import { messagesForWorker } from './messages.ts';
import { beginPhase, callInPhase, countFailure } from './phase.ts';

const QUESTION = /\p{L}[`*_")]*(\?[*_")]*(\s|$)|？)/u;

/** Asking whether to go on is no blocker: the next iteration answers it. */
const ASKS_TO_GO_ON = /\b(I|me to) (go on|go ahead|continue|proceed)\?/gi;

/** Nothing for a run that was cut off while a claim was being judged, which goes straight back to judging it. */
export async function runWork(context: RunContext): Promise<CallOutcome | undefined> {
  const { place, guard, team, options, assignment } = context;
  const { loop, problem } = guard.own();
  if (loop.state.status !== 'active' && !problem) return undefined;
  await assignment?.beforeWork();
  beginPhase(context, 'work');
  const usersWork = await usersWorkNotes(context);
  const messages = messagesForWorker(place);
  const prompt = () => {
    const own = guard.own();
    messages.markHeard(own.loop);
    return workPrompt(
      own,
      readMaterial(mainPlace(place).project, options),
      team.worker.agent.guard !== 'none',
      [...usersWork, ...(assignment?.notes() ?? [])],
    );
  };
  const outcome = await callInPhase(context, {
    phase: 'work',
    place,
    prompt,
    reportFile: place.stateFile,
    messages,
    filesMark: async () =>
      workMark(await lookAtWork(place, loop.id), loop.options.progress_scope, assignment?.ownFiles),
  });
  await assignment?.afterWork(guard.own().loop);
  return outcome;
}

/** Puts on record how a work phase has ended, given the files that it has left. */
export async function noteOutcome(context: RunContext, outcome: CallOutcome, look: Look | undefined) {
  const { place, guard, log } = context;
  const { state, options } = guard.own().loop;
  const hasMoved =
    look && inScope(withoutQueueFiles(context, look.changes), options.progress_scope).length > 0;
  // An agent that stumbles after its report has still made one.
  const failure = state.status === 'active' && 'cause' in outcome ? outcome : undefined;
  // Of an agent that has done nothing and reported nothing, there are only its words.
  const words = (hasMoved === false && outcome.kind === 'finished' && outcome.lastWords) || '';
  const question =
    failure?.kind === 'question' ? failure.cause : QUESTION.test(words.replace(ASKS_TO_GO_ON, '')) && words;
  const quote = (text: string, length: number) => oneLine(redact(text), length);

  if (failure && !question) countFailure(context, 'agent_failed', failure);
  else if (words && !question)
    log.failure = {
      outcome: 'agent_failed',
      kind: 'idle',
      cause: `the agent changed nothing, and said: ${quote(words, 300)}`,
    };
  // Under a budget, only work whose tokens are known is worth another phase.
  const isWorthwhile = hasMoved && failure?.kind !== 'provider_error' && (log.spent || !hasBudget(options));
  // Spinning counts towards the limit on stagnation, and not towards this one.
  const counts = failure && !question && failure.kind !== 'spinning' && !isWorthwhile;
  if (!counts) context.failures = 0;
  await transact(place, (tx) => {
    const { loop, problem } = guard.own(tx);
    const left = { summary: oneLine(loop.state.reason, 500), failure: log.failure?.cause };
    const noted = { ...loop, run: loop.run && { ...loop.run, ...left } };
    if (!question || problem) return tx.remember(noted);
    const blocker_reason = `The agent asks: ${quote(question, 1000)}`;
    tx.publish({ ...noted, state: { ...loop.state, status: 'blocked', blocker_reason } });
  });
}
