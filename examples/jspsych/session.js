// The participant's data, written to the browser's storage as they come, so that a reload loses no finished part.

/** From ?participant=… in the address. Otherwise it is made up, and lasts as long as the tab. */
export const participant =
  new URLSearchParams(location.search).get("participant") ??
  (sessionStorage.participant ??= Math.random().toString(36).slice(2));

const place = `lamp ${participant}`;

/** By part of the experiment: what jsPsych recorded. */
export const parts = JSON.parse(localStorage.getItem(place)) ?? {};

/** A real study would also send this to its own server. */
export function keep(part, data) {
  parts[part] = { ...parts[part], ...data };
  localStorage.setItem(place, JSON.stringify(parts));
}
