import { findProject, type Place, placeOf, ralphHome } from '../store/place.ts';

export function here(purpose: 'new' | 'existing'): Place {
  return placeOf(findProject(process.cwd(), purpose), ralphHome());
}
