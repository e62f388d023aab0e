import { oneLine } from '../../base/text.ts';
import type { Options } from '../../loop/options.ts';
import { note } from '../../prompt/template.ts';
import type { Source } from '../../queue/source.ts';
import type { Emit } from '../../run/events.ts';
import { changeJiraFile, type Debt, loadJiraFile, lockJira, withTaken } from '../../store/jira-file.ts';
import type { Item, ItemOutcome } from '../../store/ledger.ts';
import type { Place } from '../../store/place.ts';
import { loadSettings } from '../../store/settings-file.ts';
import { describeError } from '../../system/describe-error.ts';
import { jiraApi } from './api.ts';
import { readCredentials } from './credentials.ts';
import { deliver, type Line } from './deliver.ts';
import { ESCALATION, MAX_BLOCKS } from './outcome-text.ts';
import { dropMoved, takeTicket } from './take.ts';
import { ticketQueue } from './ticket-queue.ts';
import { addToWorkLog } from './work-log.ts';

export function jiraSource(place: Place, jql: string, emit: Emit): Source {
  const queue = ticketQueue(place, jql);
  const tell = (text: string) => emit({ type: 'notice', text });
  /** Read at the first call, before any agent could change them. */
  let settings: Options | undefined;
  let hasSearched = false;
  let trouble: string | undefined;
  const complaints: string[] = [];
  const complain = (text: string) => {
    complaints.push(text);
    tell(text);
  };
  const tried = new Set<string>();

  /** Until the first search has worked, any trouble is an error. After that, work may be under way. */
  async function talk(
    signal: AbortSignal | undefined,
    action: (line: Line) => Promise<void>,
  ): Promise<boolean> {
    if (trouble) return false;
    try {
      const api = jiraApi(readCredentials(), signal);
      if (!settings) {
        settings = loadSettings(place);
        await api.logIn();
      }
      await action({ api, settings, signal, tell, complain });
      return true;
    } catch (error) {
      if (signal?.aborted) return false;
      if (!hasSearched) throw error;
      const owed = loadJiraFile(place).owed.map(({ key }) => key);
      trouble = `${describeError(error)}${owed.length > 0 ? ` The next run will update ${owed.join(', ')}.` : ''}`;
      tell(trouble);
      return false;
    }
  }

  return {
    name: `the Jira query ${oneLine(jql, 200)}`,
    paths: [],
    branch: () => undefined,
    open: queue.open,
    notes: () => [note('ticket-rules')],
    ended: () => ({}),
    remote: {
      lock: () => lockJira(place),
      trouble: () => [...complaints.slice(0, 3), ...(trouble ? [trouble] : [])].join(' ') || undefined,
      async settle(signal) {
        await talk(signal, async (line) => {
          if (!hasSearched) await dropMoved(place, line);
          for (const debt of loadJiraFile(place).owed.filter(({ ref }) => !tried.has(ref))) {
            await pay(place, line, debt);
            tried.add(debt.ref);
          }
        });
      },
      async refresh(signal) {
        await talk(signal, queue.refresh);
        hasSearched = true;
      },
      async take({ id }, signal) {
        const ticket = queue.take(id);
        return ticket !== undefined && talk(signal, (line) => takeTicket(place, line, ticket));
      },
      owe(item, outcome) {
        if (outcome.kind === 'passed') queue.passed(item.id);
        if (owe(place, item, outcome) === 'escalated')
          emit({ type: 'escalated', story: item.id, reason: ESCALATION });
      },
    },
  };
}

/** One ticket that Jira keeps failing on must not hold up the others. */
async function pay(place: Place, line: Line, debt: Debt): Promise<void> {
  const isDelivered = await deliver(line, debt).catch(async (error: unknown) => {
    await line.api.logIn();
    line.complain(
      `${debt.key} could not be updated, which the next run tries again: ${describeError(error)}`,
    );
    return false;
  });
  if (isDelivered)
    changeJiraFile(place, ({ owed }) => ({ owed: owed.filter(({ ref }) => ref !== debt.ref) }));
}

/** Turns a taken ticket into a debt, in one write. */
function owe(place: Place, item: Item, outcome: ItemOutcome): Debt['kind'] | undefined {
  const held = loadJiraFile(place).taken.find(({ key }) => key === item.id);
  if (!held) return undefined;
  const kind = outcome.kind === 'passed' ? 'done' : held.blocks + 1 >= MAX_BLOCKS ? 'escalated' : 'blocked';
  addToWorkLog(place, item, outcome, held.ref);
  changeJiraFile(place, ({ taken, owed }) => ({
    taken: withTaken(taken, held.key),
    owed: [...owed, { ...held, kind, outcome }],
  }));
  return kind;
}
