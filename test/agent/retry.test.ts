import { expect, onTestFinished, test, vi } from 'vitest';
import { retrying } from '../../src/agent/retry.ts';

const REFUSED = { kind: 'provider_error', cause: 'quota' };

/** Each wait is skipped by moving the clock. */
async function retry(attempt, control) {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const events = [];
  const emit = (event) => events.push(event);
  const mustYield = () => !vi.setSystemTime(Date.now() + 15 * 60_000);
  return { result: await retrying(attempt, { maxWaitMs: 3_600_000, mustYield, emit, ...control }), events };
}

test('waits double from a second to fifteen minutes, and end with --max-wait', async () => {
  const { result, events } = await retry(async () => REFUSED);
  expect(events.map(({ wait_ms }) => wait_ms / 1000)).toEqual([
    1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900, 777,
  ]);
  expect(result.cause).toMatch(/after 1h00m of waiting.*quota/);
});

test('the fallback is tried at once, and after a wait the first model again', async () => {
  const models = [];
  const attempt = async (model = 'first') => (models.push(model) < 4 ? REFUSED : { kind: 'finished' });
  const { events } = await retry(attempt, { fallbackModel: 'second' });
  expect(models).toEqual(['first', 'second', 'first', 'second']);
  expect(events.map(({ wait_ms }) => wait_ms)).toEqual([0, 1000, 0]);
});

test('a fallback that cannot work is named, and the first model is waited for', async () => {
  const results = [REFUSED, { kind: 'login_error', cause: '401' }, { kind: 'finished' }];
  const { result, events } = await retry(async () => results.shift(), { fallbackModel: 'second' });
  expect([result.kind, events[1].cause]).toEqual(['finished', expect.stringMatching(/fallback second.*401/)]);
});
