import type { Conversation, Turn } from './conversation.ts';

export interface ConversationV1 extends Omit<Conversation, 'version' | 'turn'> {
  version: 1;
  turn: Omit<Turn, 'origin'> & {
    origin: 'plain' | 'ours' | 'goal' | 'wake' | 'builtin';
    command?: { kind: 'resume' | 'no_work'; answer?: string };
  };
  isWritingState?: boolean;
  watchedVersion?: number;
}

export function migrateConversation(stored: ConversationV1): Conversation {
  const { turn: oldTurn, isWritingState, watchedVersion, ...rest } = stored;
  const { origin, command, ...turn } = oldTurn;
  const kind = command?.kind ?? origin;
  return {
    ...rest,
    version: 2,
    turn: { ...turn, origin: kind === 'no_work' ? { kind: 'answer', text: command?.answer } : { kind } },
    stateWrite: isWritingState ? { kind: 'unwatched' } : undefined,
  };
}
