import { appendFileSync } from 'node:fs';
import { expect } from 'vitest';
import { bareKimi, kimiTest, kimiWithRalph } from './real-kimi.ts';

// Facts that the design rests on, and that the other tests would not show if they changed.

kimiTest('Kimi honours one Stop block in a turn, so a hook alone gives two replies', async () => {
  const { kimi, model } = await bareKimi(() => ({ text: 'Stopping.' }));
  appendFileSync(kimi.config, '[[hooks]]\nevent = "Stop"\ncommand = "echo go on >&2; exit 2"\n');

  await kimi.print('hello');

  expect(model.requests.map(({ news }) => news.includes('go on'))).toEqual([false, true]);
});

kimiTest('Kimi lets a hook that times out through, whatever it would have said', async () => {
  const { box, kimi, model } = await bareKimi(() => ({ text: 'Stopping.' }));
  appendFileSync(
    kimi.config,
    '[[hooks]]\nevent = "Stop"\ntimeout = 1\ncommand = "touch ran; sleep 30; exit 2"\n',
  );

  await kimi.print('hello');

  expect([box.exists('ran'), model.requests.length]).toEqual([true, 1]);
});

kimiTest(
  "doctor passes the install until Kimi rejects a rule, and the skill's description reaches the model whole",
  async () => {
    const { box, kimi, model } = await kimiWithRalph(() => ({ text: 'Hello.' }));

    expect(await box.cli(['doctor'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Kimi Code [\d.]+:\n {2}ok/),
    });
    await kimi.print('What does ralph do?');
    expect(model.requests).toHaveLength(1);
    expect(model.requests[0].system).toContain('Not for questions, look-ups or one-off edits.');
    expect(box.exists('.omk')).toBe(false);

    appendFileSync(kimi.config, '\n[[hooks]]\nevent = "Stopp"\ncommand = "true"\n');
    expect(await box.cli(['doctor'])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('ignores them all'),
    });
  },
);
