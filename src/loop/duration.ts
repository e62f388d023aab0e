import { milliseconds } from 'date-fns/milliseconds';

const UNITS = { s: 'seconds', m: 'minutes', h: 'hours', d: 'days' } as const;

/** Reads a duration that the settings schema has accepted, such as "1h30m". */
export function durationMs(text: string): number {
  let totalMs = 0;
  for (const [, amount, unit] of text.matchAll(/([\d.]+) ?([smhd])/g)) {
    totalMs += milliseconds({ [UNITS[unit as keyof typeof UNITS]]: Number(amount) });
  }
  return totalMs;
}
