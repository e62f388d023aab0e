import { isAbsolute, relative, resolve, sep } from 'node:path';
import { UsageError } from '../base/error.ts';
import { SETTINGS_PATH } from '../base/paths.ts';
import type { Loop } from '../loop/loop.ts';
import { flagName, type Options } from '../loop/options.ts';
import { snapshotProtected } from '../proof/protect.ts';
import { loadSettings } from '../store/settings-file.ts';
import { protectedFile } from '../store/side-file.ts';
import type { Transaction } from '../store/transaction.ts';
import { isTrusted } from '../store/trust-file.ts';

/** Who asked for a loop. A hook needs no approval, so it runs only commands that the user gave or trusts. */
export type Requester = 'user' | 'agent';

/** The terms of a new loop. The user's flags win over the settings, and the settings over the agent's flags. */
export function chooseTerms(
  tx: Transaction,
  flags: Options,
  requester: Requester,
): Pick<Loop, 'options' | 'untrusted'> {
  const { $schema, ...settings } = loadSettings(tx.place);
  refuseUnpriced({ ...settings, ...flags });
  if (requester === 'user') return { options: pinToProject(tx, { ...settings, ...flags }) };
  // The agent has no say in how it is judged.
  const { verify, allow_old_failures, no_baseline, ...harmless } = flags;
  const { verify: checks, ...others } = settings;
  const untrusted = checks?.length && !isTrusted(tx.place, settings) ? checks : undefined;
  return { options: pinToProject(tx, { ...harmless, ...(untrusted ? others : settings) }), untrusted };
}

export function refuseUnpriced({ max_cost, prices = {} }: Options): void {
  if (max_cost === undefined || Object.keys(prices).length > 0) return;
  throw new UsageError(
    `--max-cost needs "prices" in ${SETTINGS_PATH}: each model's price for a million tokens, as in {"MODEL": {"input": 1, "cached": 0.2, "output": 4}}.`,
  );
}

/** Why a budget is refused. `who` reports no usage. */
export function unheldBudget(who: string): string {
  return `${who} reports no token usage, so --max-tokens and --max-cost cannot be held. Leave them out, in the settings too, and use --max-iterations or --max-time.`;
}

/** Makes paths relative to the project, and notes the protected files as they are now. */
export function pinToProject(tx: Transaction, given: Options): Options {
  const { project } = tx.place;
  const options = { ...given };
  for (const key of ['protect', 'progress_scope'] as const) {
    if (given[key]) options[key] = given[key].map((path) => insideProject(project, key, path));
  }
  const { protect } = options;
  if (protect?.length) {
    const snapshot = tx.waitFor(`protect ${protect}`, () => snapshotProtected(project, protect));
    tx.alsoWrite(() => protectedFile(tx.place).save(snapshot));
  }
  return options;
}

function insideProject(project: string, key: string, path: string): string {
  // Settings are shared between systems, so a backslash before a name is a Windows separator.
  const portable = path.trim().replace(/\\(?=[\w.*]|$)/g, '/');
  const inside = relative(project, resolve(project, portable)).replaceAll(sep, '/');
  if (inside === '..' || inside.startsWith('../') || isAbsolute(inside)) {
    throw new UsageError(`${flagName(key)} ${path} is outside the project. Give a path inside ${project}.`);
  }
  return inside || '.';
}
