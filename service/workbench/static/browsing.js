// A study as a table: its columns, the rows that the filters leave in the order chosen, and means by condition.

import { chance, share } from "./format.js";
import { byName, keyOf, linkName } from "./links.js";
import { record } from "./request.js";
import { scoring } from "./scoring.js";
import { state } from "./store.js";
import { trialAt } from "./work.js";

const MOST_LINKS = 30;
/** So many of the user's columns come before the scores, which more would push out of sight. */
const LEADING_COLUMNS = 2;

/** `make`, called again only when one of the values that `read` lists has been replaced. */
function derived(read, make) {
  let seen, made;
  return () => {
    const values = read();
    if (!seen?.every((value, index) => value === values[index])) [seen, made] = [values, make()];
    return made;
  };
}

const scoreAt = (index) => scoring?.scores?.[index];

/** The user's own columns, each with its distinct `values` in order. */
export const conditions = derived(
  () => [state.trials],
  () => {
    const cells = state.trials.map((trial) => record(trial.columns));
    return [...new Set(cells.flatMap(Object.keys))].map((title) => {
      const at = (index) => (Object.hasOwn(cells[index], title) ? String(cells[index][title]) : "");
      return { key: `own ${title}`, title, at, values: inOrder([...new Set(cells.map((_, index) => at(index)))]) };
    });
  },
);

function inOrder(values) {
  const numeric = values.every((value) => !Number.isNaN(Number(value)));
  return values.sort(numeric ? (first, second) => first - second : byName);
}

function meanOf(link, indices) {
  const chances = indices.map((index) => scoreAt(index).chances[link.place]).filter((each) => each !== undefined);
  if (!chances.length) return undefined;
  return { mean: chances.reduce((sum, each) => sum + each, 0) / chances.length, trials: chances.length };
}

/** Those to show: all, or the likeliest. */
export const shownLinks = derived(
  () => [scoring?.links],
  () => {
    const [links, all] = [scoring?.links ?? [], [...state.trials.keys()]];
    const means = new Map(links.map((link) => [link, links.length > MOST_LINKS ? meanOf(link, all).mean : 0]));
    const likeliest = links.toSorted((first, second) => means.get(second) - means.get(first)).slice(0, MOST_LINKS);
    return likeliest.sort((first, second) => byName(keyOf(first), keyOf(second)));
  },
);

/** Each has a `key`, a `title` and its value `at` a trial's index. Those of numbers have a `format`. */
export const columns = derived(
  () => [state.trials, scoring?.scores],
  () => {
    const scored = (key, title, format) => ({ key, title, format, at: (index) => scoreAt(index)?.[key] });
    const note = (index) => scoreAt(index)?.error ?? (scoreAt(index)?.warning || undefined);
    const ofLink = (link) => ({
      key: keyOf(link),
      title: linkName(link),
      format: chance,
      link,
      at: (index) => scoreAt(index).chances[link.place],
    });
    return [
      { key: "id", title: "Trial", at: (index) => String(trialAt(index).id) },
      ...conditions().slice(0, LEADING_COLUMNS),
      scored("best", "Best structure"),
      scored("probability", "Its chance", share),
      scored("entropy", "Entropy", (bits) => bits.toFixed(2)),
      ...shownLinks().map(ofLink),
      ...conditions().slice(LEADING_COLUMNS),
      ...(scoring?.scores?.some((_, index) => note(index))
        ? [{ key: "note", title: "Error or warning", at: note }]
        : []),
    ];
  },
);

const searchable = derived(
  () => [columns()],
  () => {
    const worded = columns().filter((column) => !column.format);
    return state.trials.map((_, index) =>
      worded
        .map((column) => column.at(index) ?? "")
        .join("\n")
        .toLowerCase(),
    );
  },
);

/** The indices of the trials that pass the search and the filters. */
export const filtered = derived(
  () => [columns(), state.browsing.search, state.browsing.filters, state.browsing.failed],
  () => {
    const { search, filters, failed } = state.browsing;
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    const tests = filters.flatMap(([key, value]) =>
      conditions()
        .filter((each) => each.key === key)
        .map(
          ({ at }) =>
            (index) =>
              at(index) === value,
        ),
    );
    if (words.length) tests.push((index) => words.every((word) => searchable()[index].includes(word)));
    if (failed && scoring?.scores) tests.push((index) => scoreAt(index).error);
    return [...state.trials.keys()].filter((index) => tests.every((test) => test(index)));
  },
);

/** Those in the order chosen. Blanks come last either way. */
export const browsed = derived(
  () => [filtered(), state.browsing.sort, state.browsing.descending],
  () => {
    const column = columns().find(({ key }) => key === state.browsing.sort);
    if (!column) return filtered();
    const values = state.trials.map((_, index) => column.at(index));
    const words = !column.format && (column.values ?? inOrder([...new Set(values)].filter(Boolean)));
    const places = new Map((words || []).map((word, place) => [word, place]));
    const ranks = words ? values.map((value) => (value === "" ? undefined : places.get(value))) : values;
    const sign = state.browsing.descending ? -1 : 1;
    const blank = (index) => ranks[index] === undefined;
    return filtered().toSorted(
      (first, second) => blank(first) - blank(second) || sign * (ranks[first] - ranks[second]) || 0,
    );
  },
);

/** The column to group by: the one chosen, or else the one most like a condition, which has few values. */
export function grouping() {
  const { group } = state.browsing;
  const likely = conditions()
    .filter(({ values }) => values.length > 1 && values.length <= Math.min(12, state.trials.length / 2))
    .sort((first, second) => first.values.length - second.values.length);
  const usual = likely.find(({ title }) => /cond|group/i.test(title)) ?? likely[0];
  return group === undefined ? usual : conditions().find(({ key }) => key === group);
}

/** For each value of that column, how many of the filtered trials were scored, and `means` for each of these links. */
export function byCondition(links) {
  const column = grouping();
  const scored = filtered().filter((index) => !scoreAt(index).error);
  const groups = Map.groupBy(scored, (index) => column?.at(index));
  return (column?.values ?? [undefined])
    .filter((value) => groups.has(value))
    .map((value) => ({
      name: value === "" ? "(blank)" : (value ?? "all"),
      trials: groups.get(value).length,
      means: new Map(links.map((link) => [link, meanOf(link, groups.get(value))])),
    }));
}
