import { milliseconds } from 'date-fns/milliseconds';

const UNITS = { s: 'seconds', m: 'minutes', h: 'hours', d: 'days' } as const;

/** Such as "850ms", "12s", "3m05s" or "2h10m". */
export function durationText(totalMs: number): string {
  const seconds = Math.round(totalMs / 1000);
  const pad = (count: number) => String(count % 60).padStart(2, '0');
  if (totalMs < 1000) return `${Math.round(totalMs)}ms`;
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m${pad(seconds)}s` : `${Math.floor(minutes / 60)}h${pad(minutes)}m`;
}

/** Timers fire at once when given more than about 24 days. */
export function timerMs(totalMs: number): number {
  return Math.min(Math.max(0, Math.ceil(totalMs)), 2 ** 31 - 1);
}

/** Reads a duration that the settings schema has accepted, such as "1h30m". */
export function durationMs(text: string): number {
  let totalMs = 0;
  for (const [, amount, unit] of text.matchAll(/([\d.]+) ?([smhd])/g)) {
    totalMs += milliseconds({ [UNITS[unit as keyof typeof UNITS]]: Number(amount) });
  }
  return totalMs;
}
