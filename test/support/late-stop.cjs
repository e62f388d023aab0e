// Has the pinned Kimi send Stop as releases from 2.6.3 are known to: after the turn, which it does not hold.
// Whether they send one when a goal starts the next turn at once is not known, so LATE_STOP says.

const { rmSync, writeFileSync } = require('node:fs');

/** It is there while a stop awaits its answer. */
const MARK = `${process.env.HOME}/stop-under-way`;
let underWay = 0;

function sendStop(hooks, { turnId, reason }) {
  if (reason !== 'completed' || hooks.blockedTurns?.includes(turnId)) return;
  const loop = hooks.loopOfStep;
  if (underWay++ === 0) writeFileSync(MARK, '');
  setTimeout(() => askHook(hooks, loop, turnId).finally(() => --underWay === 0 && rmSync(MARK)), 30);
}

async function askHook(hooks, loop, turnId) {
  if (process.env.LATE_STOP === 'skipped' && loop.snapshot().state !== 'idle') return;
  const { sessionId } = hooks.sessionContext;
  const inputData = hooks.withSessionFacts({ turnId, stopHookActive: false });
  const block = await hooks.runner.triggerBlock('Stop', { sessionId, inputData });
  if (!block) return;
  if (loop.snapshot().state === 'idle') hooks.blockedTurns = [turnId + 1];
  const origin = { kind: 'system_trigger', name: 'stop_hook' };
  const content = [{ type: 'text', text: block.reason }];
  loop.notify({ message: { role: 'user', content, toolCalls: [], origin }, turnScoped: false });
}
globalThis.sendStop = sendStop;

const PATCHES = [
  ['const reason = await this.runStop(ctx);', 'this.loopOfStep = loop; const reason = undefined;'],
  ['this.stopHookContinuationUsed = false;', 'globalThis.sendStop(this, event);'],
];

require('node:module').registerHooks({
  load(url, context, next) {
    const loaded = next(url, context);
    if (!url.endsWith('dist/main.mjs')) return loaded;
    const source = PATCHES.reduce((text, [old, fresh]) => {
      if (!text.includes(old)) throw new Error(`This Kimi has no \`${old}\``);
      return text.replace(old, fresh);
    }, String(loaded.source));
    return { ...loaded, source };
  },
});
