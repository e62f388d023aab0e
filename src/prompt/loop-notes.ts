import { millisecondsToMinutes } from 'date-fns/millisecondsToMinutes';
import type { Refusal } from '../loop/decide.ts';
import { stagnantLeft, timeLeftMs } from '../loop/limits.ts';
import { iterationsLeft, type Loop } from '../loop/loop.ts';
import { callerFields } from '../loop/state.ts';
import { clip, oneLine, plural } from '../loop/text.ts';
import { bullets, note } from './template.ts';

type Notes = (string | false | undefined)[];

const TASK_LENGTH = 4000;
const SHOWN_EVIDENCE = 3;
const SHOWN_FIELDS = 12;
const SHOWN_FILES = 20;
const WARN_WITHIN = 2;

export function taskText(task: string): string {
  return task.length <= TASK_LENGTH ? task : `${clip(task, TASK_LENGTH)}\n${note('task-cut')}`;
}

export function termsNotes({ options: { accept, verify, protect }, state, task }: Loop): Notes {
  return [
    state.task !== task && note('task-differs', { task: taskText(state.task) }),
    !!accept?.length && note('accept', { items: bullets(accept) }),
    !!verify?.length && note('verify', { items: bullets(verify) }),
    !!protect?.length && note('protect', { globs: protect.join(', ') }),
  ];
}

export function standingNotes({ state }: Loop, refusal?: Refusal): Notes {
  const fields = callerFields(state)
    .slice(0, SHOWN_FIELDS)
    .map(([key, value]) => `${oneLine(key, 40)}=${clip(JSON.stringify(value), 120)}`);
  const evidence = state.evidence.slice(-SHOWN_EVIDENCE).map((item) => oneLine(item, 200));
  return [
    fields.length > 0 && note('caller', { fields: fields.join(', ') }),
    !refusal && state.reason && note('standing', { reason: oneLine(state.reason, 300) }),
    state.next_step && note('next-step', { step: oneLine(state.next_step, 300) }),
    evidence.length > 0 && note('evidence', { items: bullets(evidence) }),
  ];
}

export function refusalNotes({ state, failures }: Loop, refusal: Refusal): Notes {
  switch (refusal.kind) {
    case 'promise_missing':
      return [note('promise-missing', { promise: state.completion_promise })];
    case 'protected_changed': {
      const more = refusal.changes.length - SHOWN_FILES;
      const items = [...refusal.changes.slice(0, SHOWN_FILES), ...(more > 0 ? [`${more} more`] : [])];
      return [note('protected-changed', { items: bullets(items) })];
    }
    case 'command_failed': {
      const { failureClass } = refusal;
      const count = failures[failureClass] ?? 0;
      return [
        note('command-failed', { ...refusal }),
        count > 1 && note('failed-again', { count, failureClass }),
      ];
    }
  }
}

export function limitNotes(loop: Loop, nowMs: number): Notes {
  const stagnant = loop.progress?.stagnant ?? 0;
  const left = stagnantLeft(loop);
  const leftMs = timeLeftMs(loop, nowMs);
  const scope = loop.options.progress_scope;
  const progress = scope?.length
    ? `a change in ${scope.join(', ')}`
    : 'a changed file, a commit or new evidence';
  return [
    iterationsLeft(loop) <= 0 && note('last-iteration'),
    Number.isFinite(leftMs) &&
      note('time-left', { time: plural(millisecondsToMinutes(leftMs) || 1, 'minute') }),
    stagnant > 0 &&
      left <= WARN_WITHIN &&
      note('stagnant', { count: plural(stagnant, 'iteration'), left, progress }),
  ];
}
