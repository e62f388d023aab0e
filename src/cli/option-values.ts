import { InvalidArgumentError } from 'commander';

export function wholeNumber(least: number, most = 1_000_000): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
