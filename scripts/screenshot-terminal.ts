import { findChromium, openBrowser } from '../test/support/browser.ts';
import { setUpKimi } from '../test/support/kimi.ts';
import { findKimiNode } from '../test/support/kimi-node.ts';
import { CHECKING, obedientAgent } from '../test/support/obedient-agent.ts';
import { createSandbox, ROOT, STATE, until } from '../test/support/sandbox.ts';
import { bash, write } from '../test/support/scripted-agent.ts';

// Writes docs/terminal.png: the real Kimi's screen during a loop, with a scripted model. Run `npm run build` first.

const PLAN = [
  bash('ls'),
  write('slugify.js', "module.exports = (text) => text.toLowerCase().replaceAll(' ', '-');"),
  write(STATE, '{"status": "done", "reason": "slugify joins words. OMK_RALPH_DONE"}'),
  { text: CHECKING },
];

const box = createSandbox();
try {
  box.env.COLORTERM = 'truecolor';
  box.write('slugify.js', '');
  box.write('package.json', { scripts: { test: 'node --test' } });
  box.write(`${box.bin}/npm`, '#!/bin/sh\nif grep -qi lower slugify.js; then sleep 30; fi\n', 0o755);
  const kimi = await setUpKimi(box, findKimiNode().node, obedientAgent(PLAN), { terminalSize: [104, 60] });
  await box.cli(['install']);
  const terminal = await kimi.terminal('--auto');
  await terminal.type('/skill:omk-ralph make slugify join words with hyphens');
  await until(() => terminal.footer().includes('checking: npm test'), terminal.screen);
  const lines = terminal.inColour().trimEnd().split('\n');
  const shown = lines.slice(lines.findIndex((line) => line.includes('Activated skill')));

  const page = await (await openBrowser(box, findChromium())).newPage({ deviceScaleFactor: 1.5 });
  const style =
    'display:inline-block;margin:0;padding:16px;background:#16161a;color:#ddd;font:14px/1.2 monospace';
  await page.setContent(`<pre style="${style}">${asHtml(shown.join('\n'))}</pre>`);
  await page.locator('pre').screenshot({ path: `${ROOT}/docs/terminal.png` });
} finally {
  await box.dispose();
}

/** Keeps the text's colours, of all that the terminal's escape codes say. */
function asHtml(screen: string): string {
  let colour = 'inherit';
  const spans = `m${screen}`.split('\x1b[').map((piece) => {
    const [, codes, text] = /^([\d;]*)m(.*)$/s.exec(piece);
    const rgb = /38;2;(\d+);(\d+);(\d+)/.exec(codes)?.slice(1);
    if (rgb || /^(0|39)\b/.test(codes)) colour = rgb ? `rgb(${rgb})` : 'inherit';
    return `<span style="color:${colour}">${text.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</span>`;
  });
  return spans.join('');
}
