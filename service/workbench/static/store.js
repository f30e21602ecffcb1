// The page's one state. It is never changed in place, so it is also what is undone and what is stored.

const MOST_UNDONE = 100;

/** What belongs to one lot of data, and so starts afresh with the next. */
export const BLANK = {
  name: "workbench",
  about: "",
  example: undefined,
  /** The request that the trials share, less its timelines. */
  request: {},
  /** Whether the user wrote that, so that it should go on to the next table. */
  authored: false,
  /** Values that were switched off, by their place, for when they are switched on again. */
  shelf: {},
  /** Text in the JSON box that is not yet a request. */
  unparsed: undefined,
  /** The items of a batch, as they were read: {id, columns, timelines} and any fields of their own. */
  trials: [{ id: "workbench", timelines: [{}] }],
  /** Trials that have been changed since, by index. */
  edits: {},
  /** Whether the trials are scored as a batch's items, or are one plain request. */
  batch: false,
  /** The files that they were read from and how, {events, timelines, table}, and the `nodes` if those gave them. */
  source: undefined,
  /** A source that is being read or described. */
  importing: undefined,
  /** The links last simulated. */
  truth: undefined,
  view: "trial",
  trial: 0,
  episode: 0,
  linksAs: undefined,
  browsing: { search: "", filters: [], failed: false, sort: undefined, descending: false, group: undefined },
};

export let state = BLANK;
export const history = { past: [], future: [] };

/** Change the work, as one step of Undo. */
export function commit(changes) {
  history.past = [...history.past, state].slice(-MOST_UNDONE);
  history.future = [];
  amend(changes);
}

/** Change what is looked at, or is only half done. */
export function amend(changes) {
  state = { ...state, ...changes };
  refresh();
}

function travel(from, to) {
  if (!history[from].length) return;
  history[to] = [...history[to], state];
  state = history[from].at(-1);
  history[from] = history[from].slice(0, -1);
  refresh();
}

export const undo = () => travel("past", "future");
export const redo = () => travel("future", "past");

/** Begin from what an earlier visit left. */
export function resume({ past, present, future }) {
  const whole = (each) => ({ ...BLANK, ...each });
  Object.assign(history, { past: past.map(whole), future: future.map(whole) });
  state = whole(present);
}

const watchers = [];
let [refreshing, again] = [false, false];

/** Call `react` whenever any of the values that `read` lists has been replaced; with no `read`, at every refresh. */
export const watch = (read, react) => watchers.push({ read, react, seen: undefined });

/** Bring the page up to date with the state, and with the answers that have come for it. */
export function refresh() {
  again = true;
  if (refreshing) return;
  refreshing = true;
  while (again) {
    again = false;
    for (const watcher of watchers) {
      // One part that cannot draw an odd request must not keep the rest from saving it, or from undoing it.
      try {
        const values = watcher.read?.();
        if (values && watcher.seen?.every((value, index) => Object.is(value, values[index]))) continue;
        watcher.seen = values;
        watcher.react();
      } catch (error) {
        reportError(error);
      }
    }
  }
  refreshing = false;
}
