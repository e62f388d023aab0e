import { type Fields, readEditedJson } from '../base/edited-json.ts';
import { UsageError } from '../base/error.ts';
import { coerce, describeInvalid, type Validated, validateFields } from '../base/fields.ts';
import { SETTINGS_PATH } from '../base/paths.ts';
import * as format from '../generated/settings.js';

const UNITS: Record<string, number> = { k: 1e3, m: 1e6 };

/** "2M" has been read by then. */
export type Options = Omit<format.Options, 'max_tokens'> & { max_tokens?: number };

/** The loop options, by their key in the settings. A switch has no value. */
export const OPTION_HELP = {
  max_iterations: ['n', 'stop after this many iterations (default: no limit; 40 in a run)'],
  completion_promise: ['text', 'what the agent must write to finish (default: OMK_RALPH_DONE)'],
  verify: ['command', 'must exit 0 before "done" stands; repeatable (default: the project\'s usual checks)'],
  no_verify: ['', "do not look for the project's usual checks"],
  accept: ['text', 'an acceptance criterion; repeatable'],
  protect: ['glob', 'refuse "done" while these files differ from the start; repeatable'],
  progress_scope: ['path', 'only changes here count as progress; repeatable'],
  max_stagnant_iterations: ['n', 'stop after this many iterations without progress (default: 6; 0 is off)'],
  max_time: ['duration', 'wall-clock limit, such as 90m'],
  max_tokens: ['n', 'stop after this many input and output tokens, such as 2M'],
  max_cost: ['amount', 'stop at this cost; needs the setting "prices"'],
  check_timeout: [
    'duration',
    'time for all the checks of one claim (default: 9m, the most in Kimi; 2h in a run)',
  ],
  allow_old_failures: ['', 'let tests that failed before the first change go on failing'],
  no_baseline: ['', 'do not run the checks before the first change'],
  review: ['', 'have a second agent review each "done" (default: in a run, and for ultrawork)'],
} as const satisfies Record<
  Exclude<
    keyof Options,
    | '$schema'
    | 'deny'
    | 'sandbox'
    | 'setup'
    | 'after'
    | 'copy'
    | 'commit_message'
    | 'prices'
    | 'pr'
    | 'parallel'
    | `${'' | 'review_'}${'agent' | 'acp' | 'agent_command' | 'model'}`
    | 'fallback_model'
    | `jira_${string}`
  >,
  [value: string, help: string]
>;

/** `key` may be that of an opposite. */
export type Flag = [key: string, value: string];

/** Flags that turn a switch off, and have no setting of their own. */
export const OPPOSITES: Record<string, [key: string, help: string]> = {
  no_review: ['review', 'accept a claim once its checks pass'],
};

export function flagName(key: string): string {
  return `--${key.replaceAll('_', '-')}`;
}

export function isSwitch(key: string): boolean {
  return format.properties[key]?.type === 'boolean' || key in OPPOSITES;
}

export function readFlags(flags: Flag[]): Options {
  const fields: Fields = {};
  for (const [key, value] of flags) {
    const isList = format.properties[key]?.type === 'array';
    const [opposite] = OPPOSITES[key] ?? [];
    if (opposite) fields[opposite] = !validFlags({ [opposite]: value }, key)[opposite as keyof Options];
    else fields[key] = isList ? flags.filter(([other]) => other === key).map(([, item]) => item) : value;
  }
  return validFlags(fields);
}

function validFlags(fields: Fields, typedKey?: string): Options {
  const result = validateOptions(fields);
  if (result.kind === 'valid') return result.value;
  throw new UsageError(`${flagName(typedKey ?? result.key)} ${result.complaint}.`);
}

export function readSettings(bytes: Uint8Array): Options {
  const { fields, problem, locate } = readEditedJson(bytes, Object.keys(format.properties));
  const result = validateOptions(fields);
  if (!problem && result.kind === 'valid') return result.value;
  const cause = result.kind === 'invalid' && describeInvalid(result, locate);
  throw new UsageError(`${SETTINGS_PATH}, ${problem ?? cause}. Correct the file and try again.`);
}

function validateOptions(given: Fields): Validated<Options> {
  const fields = coerce(given, format);
  for (const key of ['completion_promise', 'max_time', 'check_timeout']) {
    if (typeof fields[key] === 'string') fields[key] = fields[key].trim();
  }
  if (fields.max_iterations === 0) fields.max_iterations = -1;
  const tokens = readTokenCount(fields.max_tokens);
  if (tokens !== undefined) fields.max_tokens = tokens;
  const result = validateFields(fields, format) as Validated<Options>;
  for (const prefix of ['', 'review_']) {
    const [first, key] = ['agent', 'acp', 'agent_command'].flatMap((it) =>
      fields[prefix + it] ? prefix + it : [],
    );
    if (key) return { kind: 'invalid', key, complaint: `names a second agent beside "${first}"` };
  }
  const broken =
    result.kind === 'valid' ? result.value.deny?.find((pattern) => !isPattern(pattern)) : undefined;
  if (broken === undefined) return result;
  const complaint = `holds ${JSON.stringify(broken)}, which is no regular expression`;
  return { kind: 'invalid', key: 'deny', complaint };
}

function isPattern(text: string): boolean {
  try {
    return Boolean(new RegExp(text));
  } catch {
    return false;
  }
}

export function isDuration(text: string): boolean {
  return new RegExp(format.properties.max_time?.pattern ?? '').test(text);
}

/** Reads "500k", "1.5M" or "2,000,000". Anything else is left as it is. */
function readTokenCount(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  const [, amount, unit = ''] =
    /^\s*(\d{1,3}(?:[,_]\d{3})+|\d+|\d+\.\d+(?= ?[km])) ?([km]?)\s*$/i.exec(value) ?? [];
  return amount ? Math.round(Number(amount.replace(/[,_]/g, '')) * (UNITS[unit.toLowerCase()] ?? 1)) : value;
}
