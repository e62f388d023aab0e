import { isAbsolute, relative, resolve } from 'node:path';
import { UsageError } from '../base/error.ts';
import { SETTINGS_PATH } from '../base/paths.ts';
import type { Loop } from '../loop/loop.ts';
import { flagName, type Options } from '../loop/options.ts';
import { detectChecks } from '../proof/detect.ts';
import { digestProtected } from '../proof/protect.ts';
import type { Place } from '../store/place.ts';
import { loadSettings } from '../store/settings-file.ts';
import { protectedFile } from '../store/side-file.ts';
import type { Transaction } from '../store/transaction.ts';
import { isTrusted, trustCommands } from '../store/trust-file.ts';
import { withSlashes } from '../system/spelling.ts';

/** Who asked for a loop. A hook needs no approval, so it runs only commands that the user gave or trusts. */
export type Requester = 'user' | 'agent';

export interface TermsRequest {
  flags: Options;
  requester: Requester;
  /** `flags.verify` are an item's own checks, and the user has given its queue none. */
  detectsChecks?: boolean;
}

/** The terms of a new loop. The user's flags win over the settings, and the settings over the agent's flags. */
export function chooseTerms(
  tx: Transaction,
  { flags, requester, detectsChecks }: TermsRequest,
): Pick<Loop, 'options' | 'detected' | 'untrusted'> {
  const { $schema, ...settings } = loadSettings(tx.place);
  refuseUnpriced({ ...settings, ...flags });
  if (requester === 'user') {
    const options = pinToProject(tx, { ...settings, ...flags });
    return { options, detected: detectedFor(tx.place, detectsChecks ? { ...options, verify: [] } : options) };
  }
  // The agent has no say in how it is judged.
  const { verify, no_verify, allow_old_failures, no_baseline, review, ...rest } = flags;
  const harmless = { ...rest, ...(review && { review }) };
  const { verify: given, ...others } = settings;
  const usual = withUsualChecks(tx.place, settings);
  if (usual.verify?.length && !isTrusted(tx.place, usual))
    return { options: pinToProject(tx, { ...harmless, ...others }), untrusted: usual.verify };
  return {
    options: pinToProject(tx, { ...harmless, ...settings }),
    detected: detectedFor(tx.place, settings),
  };
}

/** The settings, with the detected checks if they name none: the commands that `trust` is about. */
export function withUsualChecks(place: Place, settings: Options): Options {
  return { ...settings, verify: detectedFor(place, settings) ?? settings.verify };
}

/** The user starts a loop with `flags`, and so allows the checks that it takes from the project. */
export function trustIfUsed(place: Place, flags: Options): void {
  const usual = withUsualChecks(place, { ...loadSettings(place), ...flags });
  if (!flags.verify && usual.verify?.length) trustCommands(place, usual);
}

function detectedFor({ project }: Place, { verify, no_verify }: Options): string[] | undefined {
  const detected = verify?.length || no_verify ? [] : detectChecks(project);
  return detected.length > 0 ? detected : undefined;
}

export function refuseUnpriced({ max_cost, prices = {} }: Options): void {
  if (max_cost === undefined || Object.keys(prices).length > 0) return;
  throw new UsageError(
    `--max-cost needs "prices" in ${SETTINGS_PATH}: each model's price for a million tokens, as in {"MODEL": {"input": 1, "cached": 0.2, "output": 4}}.`,
  );
}

/** Why a budget is refused. `who` reports no usage. */
export function unenforceableBudgetText(who: string): string {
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
    const snapshot = tx.waitFor(`protect ${protect}`, () => digestProtected(project, protect));
    tx.alsoWrite(() => protectedFile(tx.place).save(snapshot));
  }
  return options;
}

function insideProject(project: string, key: string, path: string): string {
  // Settings are shared between systems, so a backslash before a name is a Windows separator.
  const portable = path.trim().replace(/\\(?=[\w.*]|$)/g, '/');
  const inside = withSlashes(relative(project, resolve(project, portable)));
  if (inside === '..' || inside.startsWith('../') || isAbsolute(inside)) {
    throw new UsageError(`${flagName(key)} ${path} is outside the project. Give a path inside ${project}.`);
  }
  return inside || '.';
}
