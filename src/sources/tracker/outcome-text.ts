import { capitalised, clip, oneLine } from '../../base/text.ts';
import type { Assurance } from '../../loop/assurance.ts';
import { decisionText } from '../../loop/decisions.ts';
import { proofDetails, proofText, storedAssurance } from '../../loop/proof.ts';
import type { ItemOutcome } from '../../queue/source.ts';
import type { Block } from './blocks.ts';

export const MAX_BLOCKS = 3;
/** Keeps a comment well inside the lowest limit, Jira's 32,767 characters. */
const SHOWN_ITEMS = 20;

export const ESCALATION = `It has been blocked ${MAX_BLOCKS} times, and is skipped until a person comments on it or edits its summary or description.`;

/** What the ticket's comment and the work log say. */
export function outcomeBlocks(outcome: ItemOutcome, howToAnswer: string): Block[] {
  // The pull request gives the account.
  if (outcome.kind === 'passed' && outcome.pull)
    return [
      { text: outcome.pull.state === 'merged' ? 'Merged:' : 'In review:', link: outcome.pull.url },
      { text: outcome.summary },
    ];
  const decisions = outcome.decisions.slice(-SHOWN_ITEMS).map(decisionText);
  return [
    ...(outcome.kind === 'passed' ? passedBlocks(outcome) : blockedBlocks(outcome, howToAnswer)),
    { text: "The agent's evidence:", items: outcome.evidence },
    { text: 'Decisions to look over:', items: decisions },
  ];
}

function passedBlocks(outcome: ItemOutcome & { kind: 'passed' }): Block[] {
  const { commit, summary, checks, isReviewed } = outcome;
  const assurance = storedAssurance(checks, outcome);
  const { caveats } = assurance;
  const results = checks
    .slice(0, SHOWN_ITEMS)
    .map((command) => `${oneLine(command, 200)}: ${caveats.length > 0 ? 'see below' : 'passed'}`);
  return [
    { text: commit ? `Done in commit ${commit.slice(0, 12)}.` : 'Done, and left uncommitted.' },
    { text: summary },
    results.length > 0 ? { text: 'Checks:', items: results } : { text: 'No checks were run.' },
    ...proofBlocks(assurance),
    { text: isReviewed ? 'An independent review by a second agent accepted it.' : 'It was not reviewed.' },
  ];
}

export function proofBlocks(assurance: Assurance): Block[] {
  const items = proofDetails(assurance)
    .slice(0, SHOWN_ITEMS)
    .map((it) => clip(it, 1000));
  const result = capitalised(proofText(assurance));
  return [items.length > 0 ? { text: `${result}:`, items } : { text: `${result}.` }];
}

function blockedBlocks(
  { kind, reason, branch }: Exclude<ItemOutcome, { kind: 'passed' }>,
  howToAnswer: string,
): Block[] {
  const [opening, next] =
    kind === 'andon'
      ? [
          'URGENT: the andon cord was pulled. All work has stopped, and nothing was committed.',
          'No run starts on that machine until a person runs omk-ralph resume there.',
        ]
      : ['Blocked. This needs a person:', howToAnswer];
  return [
    { text: opening },
    { text: reason },
    { text: branch ? `The work so far is on the branch ${branch}.` : '' },
    { text: next },
  ];
}
