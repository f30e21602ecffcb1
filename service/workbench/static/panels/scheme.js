// Choosing the scheme.

import { segments } from "../controls.js";
import { $, refill } from "../dom.js";
import { capitalised } from "../format.js";
import { SCHEMES, concessions, forScheme, foreignOptions, isTimed, schemeOf, valueAt, withValues } from "../request.js";
import { state, watch } from "../store.js";
import { editRequest } from "../work.js";

/** What the new scheme cannot take goes on the shelf, and comes back with a scheme that can. */
function changeScheme(scheme) {
  const { request } = state;
  const kind = (each) => (isTimed(each) ? "timed" : "untimed");
  const [old, held] = [schemeOf(request), ([pointer]) => [pointer, valueAt(request, pointer)]];
  const options = foreignOptions(scheme)
    .map(held)
    .filter(([, value]) => value !== undefined);
  const crossing = kind(old) !== kind(scheme);
  const shelf = {
    ...state.shelf,
    [old]: options,
    ...(crossing && { [kind(old)]: concessions(request, scheme).map(held) }),
  };
  // An entry for a node may have gone since.
  const fits = ([pointer]) => valueAt(request, pointer.match(/^.*\/\d+/)?.[0] ?? "") !== undefined;
  const back = [...(shelf[scheme] ?? []), ...((crossing && shelf[kind(scheme)]) || [])].filter(fits);
  editRequest(withValues(forScheme(request, scheme), back), { shelf });
}

export function startScheme() {
  const choices = Object.entries(SCHEMES).map(([scheme, { gist }]) => [scheme, capitalised(scheme), gist]);
  watch(
    () => [schemeOf(state.request)],
    () => refill($("#scheme"), segments("scheme", choices, schemeOf(state.request), changeScheme)),
  );
}
