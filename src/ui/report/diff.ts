import { clip, plural } from '../../base/text.ts';
import { publishable } from '../../system/leaks.ts';
import { type Content, html } from './html.ts';

const SHOWN_LINES = 400;
const LINE_LENGTH = 300;
const TONES: [RegExp, string][] = [
  [/^diff --git /, 'file'],
  [/^@@/, 'quiet'],
  [/^\+/, 'added'],
  [/^-/, 'removed'],
];

/** Folded, so that the page still reads at a glance. */
export function diffView(patch: string | undefined): Content {
  if (!patch) return undefined;
  // Whole, since a private key has many lines.
  const files = publishable(patch).split(/^(?=diff --git )/m);
  const lines = files.flatMap((file) =>
    file
      .replace(/^index .*\n(--- .*\n\+\+\+ .*\n)?/m, '')
      .trimEnd()
      .split('\n'),
  );
  const count = (sign: string) => lines.filter((line) => line.startsWith(sign)).length;
  const shown = lines.slice(0, SHOWN_LINES).map((line) => {
    const tone = TONES.find(([pattern]) => pattern.test(line))?.[1];
    return html`<span class="${tone}">${clip(line.replace(/\r$/, ''), LINE_LENGTH)}\n</span>`;
  });
  const rest =
    lines.length > SHOWN_LINES &&
    html`<span class="quiet">… and ${plural(lines.length - SHOWN_LINES, 'more line')}</span>`;
  return html`<details><summary>Diff: ${plural(files.length, 'file')}, +${count('+')} −${count('-')}</summary><pre class="diff">${shown}${rest}</pre></details>`;
}
