// The participant's data, written to the browser's storage as they come, so that a reload loses no finished part.

/** A browser may refuse storage, or have no room. The session then goes on, and only a reload would lose it. */
function attempt(use) {
  try {
    return use();
  } catch (error) {
    console.warn(`The data are not being stored. ${error.message}`);
  }
}

const madeUp = Math.random().toString(36).slice(2);

/** From ?participant=… in the address. Otherwise it is made up, and lasts as long as the tab. */
export const participant =
  new URLSearchParams(location.search).get("participant") ||
  (attempt(() => (sessionStorage.participant ??= madeUp)) ?? madeUp);

const place = `lamp ${participant}`;

/** By part of the experiment: what jsPsych recorded. */
export const parts = attempt(() => JSON.parse(localStorage.getItem(place))) ?? {};

/** A real study would also send this to its own server. */
export function keep(part, data) {
  parts[part] = { ...parts[part], ...data };
  attempt(() => localStorage.setItem(place, JSON.stringify(parts)));
}
