import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FOOTER_FOLDER } from '../../hooks/rules.ts';
import { listSome, oneLine, plainText } from '../base/text.ts';
import { lacksBaseline } from '../control/baseline.ts';
import { checksOf } from '../loop/checks.ts';
import { refusalText } from '../loop/claim.ts';
import { type Loop, reasonOf } from '../loop/loop.ts';
import type { Present } from '../loop/observe.ts';
import { failedCheckOf, resultText } from '../loop/proof.ts';
import { UNLIMITED } from '../loop/state.ts';
import { countedTokens, countText, usageOf } from '../loop/usage.ts';
import { attempt, removeFile, writeAtomic } from '../system/files.ts';
import { redact } from '../system/secrets.ts';
import type { Reply } from './answer.ts';
import { commandsText } from './background.ts';
import { type HookContext, ownLoop } from './context.ts';
import { whyHalted } from './goal-notes.ts';

// Kimi runs its status line's command every second. So the hook writes the line, and footer.sh only prints it.

const LINE_LENGTH = 140;
/** Leaves room for the way on, in a narrow terminal. */
const CAUSE_LENGTH = 60;
const PHASE_LENGTH = 20;
const SHOWN_TESTS = 2;

/** Follows the conversation's loop to its end, which stays until the next prompt drops the footer. */
export function updateFooter(context: HookContext, reply: Reply): void {
  const { conversation, tx } = context;
  const own = ownLoop(context);
  const loopId = own?.loop.id ?? conversation.footer?.loopId;
  if (!loopId) return;
  const loop = tx.loop?.id === loopId ? tx.loop : undefined;
  const news = own
    ? phaseOf(own.loop) + activity(own, reply)
    : ((loop && ending(loop)) ?? `stopped: ${whyHalted(context)}`);
  const usage = usageOf(loop?.spent);
  const tokens = usage ? ` · ${countText(countedTokens(usage))} tokens` : '';
  const line =
    oneLine(plainText(redact(`Ralph${loop ? position(loop) : ''} · ${news}`)), LINE_LENGTH) + tokens;
  conversation.footer = { line, loopId: own && loopId };
}

/** A footer that cannot be written must not stop the loop. */
export function saveFooter(home: string, sessionId: string, line: string | undefined): void {
  if (!/^[\w-]+$/.test(sessionId)) return;
  const file = join(home, FOOTER_FOLDER, sessionId);
  attempt(() => {
    if (!line) return removeFile(file);
    mkdirSync(join(home, FOOTER_FOLDER), { recursive: true });
    writeFileSync(file, `${line}\n`);
  });
}

/** footer.sh does this itself where it is told Kimi's pid. */
export function markFooterShown(home: string, kimiPid: number): void {
  attempt(() => writeAtomic(join(home, FOOTER_FOLDER, `kimi.${kimiPid}`), '', { fsync: false }));
}

function position({ state: { iteration, max_iterations } }: Loop): string {
  return max_iterations === UNLIMITED ? ` ${iteration}` : ` ${iteration}/${max_iterations}`;
}

/** A calling skill, such as ultrawork, keeps it in the state file. */
function phaseOf({ state: { phase } }: Loop): string {
  return typeof phase === 'string' && phase ? `${oneLine(phase, PHASE_LENGTH)} · ` : '';
}

function activity({ loop, problem }: Present, reply: Reply): string {
  const { claim, baseline } = loop;
  const checks = checksOf(loop).join(', ');
  if (problem) return `the state file cannot be used: ${problem}`;
  if (reply.kind === 'wait' && !reply.isProbe) return `waiting for: ${commandsText(reply.commands)}`;
  if (claim?.kind === 'checking') return `checking: ${checks || 'the protected files'}`;
  if (claim?.kind === 'reviewing') return 'a second agent is reviewing · Esc stops it';
  if (claim?.kind === 'refused') {
    const tests = failedCheckOf(claim.refusal)?.tests ?? [];
    const failing = tests.length > 0 ? `failing: ${listSome(tests, SHOWN_TESTS)} · ` : '';
    return `working · ${failing}${refusalText(claim.refusal)}`;
  }
  if (baseline && lacksBaseline(loop)) return `checking before any change: ${checks}`;
  return 'working · Esc stops it';
}

function ending(loop: Loop): string | undefined {
  const { stage } = loop;
  const goOn = '/skill:omk-ralph resume goes on';
  if (stage.kind === 'paused') return `paused · ${goOn} · ${stage.cause}`;
  if (stage.kind !== 'ended') return undefined;
  if (stage.stopReason === 'task_complete') return `done · ${resultText(loop)}`;
  const reason = oneLine(reasonOf(loop), CAUSE_LENGTH);
  return `${stage.stopReason === 'task_blocked' ? 'blocked: ' : ''}${reason} · ${goOn}`;
}
