import type { Halt } from './halt.ts';
import type { Options } from './options.ts';

/** Tokens. `input` leaves out those that were read from a cache. */
export interface Usage {
  input: number;
  cached: number;
  output: number;
}

/** By model, since each has its own price. Where an agent reports nothing, there is none, and never an empty one. */
export type Spent = Record<string, Usage>;

const PRICED_TOKENS = 1e6;

export function addSpent(before: Spent | undefined, more: Spent): Spent {
  const sum = { ...before };
  for (const [model, usage] of Object.entries(more)) sum[model] = sumUsage([sum[model], usage]) ?? usage;
  return sum;
}

/** `null` if none is known. */
export function sumUsage(usages: (Usage | null | undefined)[]): Usage | null {
  const known = usages.filter((usage) => usage !== null && usage !== undefined);
  const total = (key: keyof Usage) => known.reduce((sum, usage) => sum + usage[key], 0);
  return known.length > 0
    ? { input: total('input'), cached: total('cached'), output: total('output') }
    : null;
}

export function usageOf(spent: Spent = {}): Usage | null {
  return sumUsage(Object.values(spent));
}

/** `null` unless every model has a price. Cached tokens without one of their own cost as much as input. */
export function costOf(spent: Spent = {}, prices: Options['prices'] = {}): number | null {
  let cost: number | null = null;
  for (const [model, { input, cached, output }] of Object.entries(spent)) {
    const price = prices[model];
    if (!price) return null;
    const sum = input * price.input + cached * (price.cached ?? price.input) + output * price.output;
    cost = (cost ?? 0) + sum / PRICED_TOKENS;
  }
  return cost;
}

/** What a budget counts. */
export function countedTokens({ input, output }: Usage): number {
  return input + output;
}

export function hasBudget({ max_tokens, max_cost }: Options): boolean {
  return max_tokens !== undefined || max_cost !== undefined;
}

export function isBudget(stopReason: string | undefined): boolean {
  return stopReason === 'max_tokens_reached' || stopReason === 'max_cost_reached';
}

/** Why no more may be spent, if so. */
export function budgetHalt(
  { max_tokens, max_cost, prices = {} }: Options,
  spent: Spent = {},
): Halt | undefined {
  const usage = usageOf(spent);
  if (!usage) return undefined;
  if (max_tokens !== undefined && countedTokens(usage) >= max_tokens)
    return {
      stopReason: 'max_tokens_reached',
      reason: `Stopped at the limit of ${countText(max_tokens)} tokens.`,
    };
  if (max_cost === undefined) return undefined;
  const unpriced = Object.keys(spent).find((model) => !prices[model]);
  const reason = unpriced
    ? `The cost limit cannot be held, as "prices" in the settings has no model "${unpriced}". Add it, and resume.`
    : `Stopped at the cost limit of ${max_cost}.`;
  return (costOf(spent, prices) ?? Infinity) >= max_cost
    ? { stopReason: 'max_cost_reached', reason }
    : undefined;
}

/** Such as "950", "12.3k" or "2M". */
export function countText(count: number): string {
  const [unit, size] = count >= 999_950 ? ['M', 1e6] : count >= 1e3 ? ['k', 1e3] : ['', 1];
  return `${Number((count / size).toFixed(unit === 'M' ? 2 : 1))}${unit}`;
}

export function usageText(usage: Usage | null | undefined, cost?: number | null): string {
  if (!usage) return 'unknown';
  const text = `${countText(usage.input)} in, ${countText(usage.output)} out, ${countText(usage.cached)} cached`;
  return typeof cost === 'number'
    ? `${text}; cost ${cost < 0.1 ? cost.toPrecision(2) : cost.toFixed(2)}`
    : text;
}
