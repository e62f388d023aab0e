import { listSome } from '../../base/text.ts';
import type { Source } from '../../queue/source.ts';
import type { Place } from '../../store/place.ts';
import { pullsFile } from '../../store/pulls-file.ts';

/** Without --pr, what the last run with it left in review is not done a second time. */
export function withoutThoseInReview(place: Place, inner: Source): Source {
  const inReview = pullsFile(place).inReview(inner.id);
  if (inner.tickets) return inner;
  return {
    ...inner,
    list(files) {
      const { open, notices = [], ...rest } = inner.list(files);
      const held = open.flatMap(({ item }) => (inReview(item) ? item.id : []));
      const notice =
        held.length > 0 ? [`In review, which a run with --pr follows: ${listSome(held, 10)}.`] : [];
      return {
        ...rest,
        open: open.filter(({ item }) => !inReview(item)),
        notices: [...notices, ...notice],
      };
    },
  };
}
