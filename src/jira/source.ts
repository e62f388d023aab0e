import type { Options } from '../loop/options.ts';
import { oneLine } from '../loop/text.ts';
import { note } from '../prompt/template.ts';
import type { Item, Outcome, Source } from '../queue/source.ts';
import type { Emit } from '../run/events.ts';
import { describeError } from '../store/fault.ts';
import { changeJiraFile, loadJiraFile, lockJira } from '../store/jira-file.ts';
import type { Place } from '../store/place.ts';
import { loadSettings } from '../store/settings-file.ts';
import { jiraApi } from './api.ts';
import { readCredentials } from './credentials.ts';
import { deliver, type Line } from './deliver.ts';
import { ESCALATION, MAX_BLOCKS } from './outcome-text.ts';
import { dropMoved, takeTicket } from './take.ts';
import { seenAs } from './ticket.ts';
import { ticketQueue } from './ticket-queue.ts';
import { addToWorkLog } from './work-log.ts';

export function jiraSource(place: Place, jql: string, emit: Emit): Source {
  const queue = ticketQueue(place, jql);
  const tell = (text: string) => emit({ type: 'notice', text });
  /** Read at the first call, before any agent could change them. */
  let settings: Options | undefined;
  let hasSearched = false;
  let trouble: string | undefined;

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
      await action({ api, settings, signal, tell });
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
      trouble: () => trouble,
      async settle(signal) {
        await talk(signal, async (line) => {
          if (!hasSearched) await dropMoved(place, line);
          for (const debt of loadJiraFile(place).owed) {
            await deliver(line, debt);
            changeJiraFile(place, ({ owed }) => ({
              owed: owed.filter(({ mark }) => mark.ref !== debt.mark.ref),
            }));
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

/** Turns a taken ticket into a debt, in one write. */
function owe(place: Place, item: Item, outcome: Outcome) {
  const held = loadJiraFile(place).taken.find(({ key }) => key === item.id);
  if (!held) return undefined;
  const { key, ref, statuses, wording, blocks } = held;
  const kind = outcome.kind === 'passed' ? 'done' : blocks + 1 >= MAX_BLOCKS ? 'escalated' : 'blocked';
  const mark = { kind, ref, seen: seenAs(kind, wording, statuses[0] ?? '') } as const;
  addToWorkLog(place, item, outcome, ref);
  changeJiraFile(place, ({ taken, owed }) => ({
    taken: taken.filter((it) => it.key !== key),
    owed: [...owed, { key, mark, statuses, outcome }],
  }));
  return kind;
}
