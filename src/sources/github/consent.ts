import { type ForgeApi, type User, unlessRefused } from './api.ts';

export interface Issue {
  number: number;
  title: string;
  body: string | null;
  state: string;
  user: User;
  labels: { id: number; name: string }[];
  updated_at: string;
  /** GitHub lists pull requests among the issues. */
  pull_request?: object | null;
  html_url: string;
  issue_dependencies_summary?: { blocked_by: number };
}

/** GitHub's names, and then Gitea's. */
interface TimelineEvent {
  event?: string;
  actor?: User;
  type?: string;
  user?: User;
  body?: string;
  label?: { name: string } | null;
  created_at: string;
}

/** Without `by`, it may have been anyone's. */
interface Edit {
  at: string;
  by?: User;
}

const EDITS = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    userContentEdits(first: 100) { totalCount nodes { editedAt editor { login } } }
  } }
}`;

export function isNamed(name: string | undefined, wanted: string): boolean {
  return name?.toLowerCase() === wanted.toLowerCase();
}

/** The label is a maintainer's consent to the text as it stood. Returns why the issue does not have that. */
export async function lackOfConsent(api: ForgeApi, issue: Issue, label: string): Promise<string | undefined> {
  // Only its author and the maintainers can edit an issue.
  if (await api.canWrite(issue.user)) return undefined;
  const events = await api.all<TimelineEvent>(`/issues/${issue.number}/timeline`);
  const labelled = events.findLast(
    (it) =>
      (it.event === 'labeled' || (it.type === 'label' && it.body === '1')) && isNamed(it.label?.name, label),
  );
  const again = `To consent to it as it stands, take the label "${label}" off and put it back.`;
  if (!labelled || !(await api.canWrite(labelled.actor ?? labelled.user)))
    return `Nobody with write access has labelled it. ${again}`;

  const labelledAtMs = Date.parse(labelled.created_at);
  const renames = events
    .slice(events.indexOf(labelled))
    .filter((it) => it.event === 'renamed' || it.type === 'change_title');
  const edits = await unlessRefused(
    api.title === 'Gitea' ? giteasEdits(api, issue) : gitHubsEdits(api, issue),
  );
  if (!edits && Date.parse(issue.updated_at) > labelledAtMs)
    return `It has been touched since it was labelled, and ${api.title} does not tell whether its author edited it. ${again}`;
  const editors = [
    ...renames.map((it) => it.actor ?? it.user),
    ...(edits ?? []).filter(({ at }) => Date.parse(at) >= labelledAtMs).map(({ by }) => by),
  ];
  for (const editor of editors)
    if (!(await api.canWrite(editor)))
      return `It has been edited since it was labelled${editor ? `, by ${editor.login}, who has no write access` : ''}. ${again}`;
  return undefined;
}

/** Its REST API does not tell of edits. The list is newest first, and ends with the text as it was first written. */
async function gitHubsEdits(api: ForgeApi, { number }: Issue): Promise<Edit[] | undefined> {
  type History = { totalCount: number; nodes: { editedAt: string; editor: User }[] };
  const [owner, name] = api.repository.split('/');
  const data = await api.query<{ repository?: { issue?: { userContentEdits?: History } } }>(EDITS, {
    owner,
    name,
    number,
  });
  const history = data?.repository?.issue?.userContentEdits;
  if (!history || history.totalCount > history.nodes.length) return undefined;
  return history.nodes.slice(0, -1).map(({ editedAt, editor }) => ({ at: editedAt, by: editor }));
}

/** Only its pages tell of edits, for a public repository, in the same order, and under names that anyone can choose. */
async function giteasEdits(api: ForgeApi, { number }: Issue): Promise<Edit[] | undefined> {
  const page = `${api.api.replace(/\/api\/v1$/, '')}/${api.repository}/issues/${number}/content-history/list?comment_id=0`;
  const { results } = await api.read<{ results?: { name: string }[] | null }>(page);
  const times = (results ?? []).map(
    ({ name }) => /<relative-time [^>]*datetime="([^"]+)"/.exec(name)?.[1] ?? '',
  );
  return results === undefined || times.includes('') ? undefined : times.slice(0, -1).map((at) => ({ at }));
}
