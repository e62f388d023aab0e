/** For each id, those of all the items that it is linked to by dependencies, in either direction. */
export function groupsOf(needs: Map<string, string[]>): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  const groupOf = (id: string) => groups.get(id) ?? (groups.set(id, [id]).get(id) as string[]);
  for (const [id, others] of needs)
    for (const other of others) {
      const [a, b] = [groupOf(id), groupOf(other)];
      const [small, large] = a.length <= b.length ? [a, b] : [b, a];
      if (small === large) continue;
      for (const member of small) {
        large.push(member);
        groups.set(member, large);
      }
    }
  return groups;
}
