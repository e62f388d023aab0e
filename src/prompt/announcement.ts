import { listSome, oneLine, plural } from '../base/text.ts';
import { quoted } from '../loop/check-run.ts';
import { checksOf } from '../loop/checks.ts';
import { stagnantLimit } from '../loop/limits.ts';
import { type Loop, startNotes, wantsReview } from '../loop/loop.ts';
import { RESUMED } from '../loop/resume.ts';
import { UNLIMITED } from '../loop/state.ts';
import { countText } from '../loop/usage.ts';

/** Where the user watches a conversation: Kimi's terminal, `kimi -p`, or an editor. */
export type Surface = 'terminal' | 'print' | 'editor';

/** With these, all that `kimi -p` prints before the work stays under 2,000 characters. */
const SHOWN_CHECKS = 4;
const CHECK_LENGTH = 50;
const NOTES_LENGTH = 340;

const HOW_TO_STOP: Record<Surface, string> = {
  terminal: 'Esc stops it.',
  print: 'Ctrl-C stops it.',
  editor:
    'This editor shows only the first turn: after that the loop goes on unseen, and the Stop button does nothing. Type `/skill:omk-ralph cancel` to stop it, and `/skill:omk-ralph status` to see how it stands.',
};

/** What the user is told once, when a loop begins in a conversation. */
export function announcement(loop: Loop, surface: Surface, notices: string[]): string {
  const { options, state } = loop;
  const stagnant = stagnantLimit(loop);
  const limits = [
    state.max_iterations !== UNLIMITED && plural(state.max_iterations, 'iteration'),
    options.max_time,
    options.max_tokens && `${countText(options.max_tokens)} tokens`,
    options.max_cost && `a cost of ${options.max_cost}`,
    Number.isFinite(stagnant) && `${plural(stagnant, 'iteration')} without progress`,
  ];
  const terms = `${checksText(loop)}${wantsReview(loop) ? ' Review: on.' : ''} Limits: ${limits.filter(Boolean).join(', ') || 'none'}.`;
  const notes = oneLine([loop.replaced ?? '', ...notices, ...startNotes(loop)].join(' '), NOTES_LENGTH);
  return `Ralph has ${loop.state.reason.startsWith(RESUMED) ? 'resumed' : 'begun'}. ${terms} ${HOW_TO_STOP[surface]} ${notes}`.trim();
}

export function checksText(loop: Loop): string {
  const commands = checksOf(loop).map((command) => quoted(oneLine(command, CHECK_LENGTH)));
  if (commands.length === 0)
    return 'Checks: none. Give one with --verify "COMMAND", or "done" is only the agent\'s word.';
  return `Checks: ${listSome(commands, SHOWN_CHECKS)}${loop.detected?.length ? ' (detected; --no-verify skips)' : ''}.`;
}
