import createSpinner from 'yocto-spinner';
import { durationText } from '../base/duration.ts';
import { oneLine, plainText } from '../base/text.ts';
import type { Emit } from '../run/events.ts';
import { redact } from '../system/secrets.ts';
import { eventText } from './event-text.ts';
import { jsonLine } from './json-text.ts';

interface RunView {
  emit: Emit;
  close(): void;
}

/** One event a line, a live line on a terminal, or plain lines anywhere else. */
export function runView(asJson: boolean): RunView {
  const asLine: Emit = (event) => process.stdout.write(jsonLine({ at: new Date().toISOString(), ...event }));
  if (asJson) return { emit: asLine, close() {} };
  if (process.stdout.isTTY && process.env.TERM !== 'dumb' && !('CI' in process.env)) return liveView();
  return { emit: (event) => print(plainText(eventText(event))), close() {} };
}

function liveView(): RunView {
  const spinner = createSpinner({ stream: process.stdout, handleSignals: false });
  const startedAtMs = Date.now();
  let [phase, action] = ['', ''];
  const draw = (): void => {
    // Setting the text draws it, even after the spinner has stopped.
    if (!spinner.isSpinning) return;
    const elapsed = durationText(Math.max(1000, Date.now() - startedAtMs));
    const text = plainText([phase, elapsed, action].filter(Boolean).join(' · '));
    spinner.text = oneLine(text, (process.stdout.columns || 80) - 3);
  };
  const clock = setInterval(draw, 250).unref();
  return {
    emit(event) {
      if (event.type === 'phase_started') [phase, action] = [eventText(event), ''];
      else if (event.type === 'action') action = event.text;
      else {
        spinner.stop();
        print(plainText(eventText(event)));
      }
      if (phase && event.type !== 'run_ended' && !spinner.isSpinning) spinner.start();
      draw();
    },
    close() {
      clearInterval(clock);
      spinner.stop();
    },
  };
}

function print(line: string): void {
  process.stdout.write(`${redact(line)}\n`);
}
