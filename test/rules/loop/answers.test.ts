import { expect, test } from 'vitest';
import { isBlockersNote, isSingleTaskNote, readAnswers } from '../../../src/loop/answers.ts';

const NOTE = `# These stories need you

## US-1: Paint it

Which colour (red or blue)?

    No paint.

> An answer that was given before.

Your answer to US-1:

## US-12: Ship it

Which port?

Which port? The docs name two.

Which port? The docs name two. Both are free.

Your answer to US-12:
`;

const FIRST_RELEASE = `# These stories need you

- US-1: Which colour?
- US-12: Which port?

Put right what they need, and run again.
`;

/** The answers once a person has replaced one piece of the note. */
function answers(piece, replacement, note = NOTE) {
  const edited = note.replace(piece, replacement);
  return Object.fromEntries(readAnswers(edited, note.split('\n'), ['US-1', 'US-12']));
}

const toAll = (text) => ({ 'US-1': text, 'US-12': text });

test.for([
  ['under a story is for that story', 'to US-1:', '$&\nblue', { 'US-1': 'blue' }],
  ['on the line of its question is for that story', 'to US-12:', '$& 8080', { 'US-12': '8080' }],
  ['after the longer of two like lines is only what was added', 'are free.', '$& 80', { 'US-12': '80' }],
  [
    'that begins like a short line of ours is kept whole',
    'to US-12:',
    '$&\nWhich port? 80',
    { 'US-12': 'Which port? 80' },
  ],
  ['at the very top is for all', /^/, 'Use staging.\n', toAll('Use staging.')],
  ['under the title is for all', 'need you', '$&\nUse staging.', toAll('Use staging.')],
  ['that begins with an id is for that story', 'to US-1:', '$&\n US-12: 80\nor 81', { 'US-12': '80\nor 81' }],
  ['below a bare id is for that story', /^/, 'US-12\n80\n', { 'US-12': '80' }],
  [
    'keeps its indents, and one blank line of several',
    'to US-1:',
    '$&\na  \n  b\n\n\n\nc',
    { 'US-1': 'a\n  b\n\nc' },
  ],
  ['may have any line ends', 'to US-1:', '$&\na\rb\r\nc', { 'US-1': 'a\nb\nc' }],
  ['may be given in two places', 'to US-1:', '$& blue\nUS-1:  matt', { 'US-1': 'blue\nmatt' }],
  ['written over the whole note is for all', /.*/s, 'Use staging.', toAll('Use staging.')],
])('an answer %s', ([, piece, replacement, expected]) => {
  expect(answers(piece, replacement)).toEqual(expected);
});

test.for([
  ['leaves the note alone', '', ''],
  ['wraps a line', 'colour (red or', 'colour\n  (red\nor'],
  ['indents and wraps a line', 'Which colour (red', ' \tWhich colour\n(red'],
  ['wraps a quotation', 'was given', 'was\n> given'],
  ['lowers a heading', '## US-1:', '### US-1:'],
  ['raises a heading', '## US-1:', '# US-1:'],
])('an editor that %s gives no answer', ([, piece, replacement]) => {
  expect(answers(piece, replacement)).toEqual({});
});

test.for([
  '- the colour',
  '#12 must be merged first.',
  'Put right the paint.',
  'See - US-12, under # These stories.',
])('the reason %j does not send the answer below it to another story', (reason) => {
  expect(answers('to US-1:', '$& blue', NOTE.replace('No paint.', reason))).toEqual({ 'US-1': 'blue' });
});

test("in the first release's list, an answer is for the story above it, and below the advice for all", () => {
  expect(answers('colour?', '$&\nblue', FIRST_RELEASE)).toEqual({ 'US-1': 'blue' });
  expect(answers(/$/, 'Use staging.', FIRST_RELEASE)).toEqual(toAll('Use staging.'));
});

test.for([
  ['# The run is blocked\n\nNo key.', true, true],
  ['Here it is.\n  # The run is blocked', true, true],
  ['I saw "# The run is blocked" and "Your answer to US-1".', true, false],
  ['Mine.\n  # These tickets need you', false, false],
  ['Your answer to US-1: blue', false, false],
  ['', false, false],
])("the note %j may be one task's: %s, and surely is: %s", ([note, mayBe, surelyIs]) => {
  expect([isSingleTaskNote(note), isBlockersNote(note)]).toEqual([mayBe, surelyIs]);
});

test.for([
  [
    'under a heading that has been marked',
    NOTE.replace('## US-12: Ship it', '## [answered] US-12\n\n8080'),
    'US-12',
    '8080',
  ],
  ['as a bullet at the end', `${NOTE}\n- US-1: red\n`, 'US-1', 'red'],
  ['after a bold id at the end', `${NOTE}\n**US-1:** red\n`, 'US-1', 'red'],
])('an answer %s reaches its own story alone', ([, note, id, text]) => {
  expect([...readAnswers(note, NOTE.split('\n'), ['US-1', 'US-12'])]).toEqual([[id, text]]);
});
