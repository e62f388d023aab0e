import { expect, inject, onTestFinished, test } from 'vitest';
import { compiledSandbox } from '../support/fixtures.ts';
import { KIMI_VERSION, setUpKimi } from '../support/kimi.ts';
import { until } from '../support/sandbox.ts';

export const kimiTest = test.skipIf(!inject('kimiNode'));
export const terminalTest = test.skipIf(!inject('kimiNode') || !inject('hasTmux'));

/** The real Kimi in a compiledSandbox, without omk-ralph. */
export async function bareKimi(script, options) {
  const box = compiledSandbox(options);
  Object.assign(box.env, options?.env);
  const kimi = await setUpKimi(box, inject('kimiNode'), script);
  const { model } = kimi;
  onTestFinished(() => expect(model.errors).toEqual([]));
  const transcript = () => model.requests.map(({ news }) => news.slice(0, 200)).join('\n---\n');
  const untilHeard = (text, times = 1) =>
    until(
      () => model.heard(text).length >= times,
      () => `"${text}" in\n${transcript()}`,
    );
  return { box, kimi, model, untilHeard };
}

/** The real Kimi, with omk-ralph installed as a user would install it. */
export async function kimiWithRalph(script, options) {
  const setup = await bareKimi(script, options);
  // Starting Kimi only to hear its version would add a second to every test. Those of `bareKimi` do.
  setup.box.write('../version/kimi', `#!/bin/sh\necho ${KIMI_VERSION}\n`, 0o755);
  const env = { PATH: setup.box.path('../version') };
  expect(await setup.box.cli(['install'], { env })).toMatchObject({ code: 0, stderr: '' });
  return setup;
}
