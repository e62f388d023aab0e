import { AGENT_ENV } from '../agent/agent.ts';
import { git, splitNul } from '../system/git.ts';

const MARK = AGENT_ENV.GIT_REFLOG_ACTION;
const MOST_MOVES = 1000;

/**
 * Who has moved HEAD, which stands at `tip`. Git writes the mark in the agent's environment into the reflog, so
 * what lacks it is someone else's. In a workspace that is `private`, nobody else is at work.
 */
export async function readMoves(folder: string, tip: string, isPrivate: boolean) {
  const log = (...args: string[]) => git(folder, ['log', '-z', '--no-show-signature', ...args, '--']);
  const moves = splitNul(await log('--walk-reflogs', `-${MOST_MOVES}`, '--format=%H %gs', 'HEAD')).map(
    (entry) => {
      const [, to = '', how = ''] = /^(\w+) (.*)$/s.exec(entry) ?? [];
      return { to, how };
    },
  );
  const agents = moves[0]?.to === tip ? moves.findIndex(({ how }) => !how.startsWith(MARK)) : 0;
  const made = new Set(
    moves.map(({ to, how }) => `${to} ${isPrivate ? how.replace(/^commit.*?:/, `${MARK}:`) : how}`),
  );
  const squeezed = (text: string) => text.replace(/\s+/g, ' ').trim();
  return {
    /** The last move that was not the agent's. It is at `tip` if the agent has made none since. */
    others: agents > 0 ? moves[agents] : undefined,
    /** The commits of `to` that `from` lacks, and that the agent was not seen to make, or that have been pushed. */
    async foreignCommits(from: string, to: string): Promise<string[]> {
      const unpushed = await log('--format=%H', to, `^${from}`, '--not', '--remotes');
      return splitNul(await log('--format=%H %B', `${from}..${to}`)).flatMap((entry) => {
        const [, id = '', subject = ''] = /^(\w+) (.*)/.exec(entry) ?? [];
        // A commit's entry has its first line. That of a pull or a reset that only arrives at it has not.
        return made.has(squeezed(`${id} ${MARK}: ${subject}`)) && unpushed.includes(id) ? [] : id;
      });
    },
  };
}
