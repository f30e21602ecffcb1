// The fields for a law: of a delay, a prevention window or a background.

import { menu, pair } from "../controls.js";
import { html } from "../dom.js";
import { isTimed, record, schemeOf, withValue } from "../request.js";
import { state } from "../store.js";
import { editRequest } from "../work.js";
import { field, given, rareField } from "./fields.js";

/** Each law's name for users, and its numbers. */
const LAWS = {
  gamma: ["gamma", { mean: "Mean", sd: "SD" }],
  exponential: ["exponential", { mean: "Mean" }],
  lognormal: ["lognormal", { mean: "Mean", sd: "SD" }],
  uniform: ["uniform", { low: "At least", high: "At most" }],
  fixed: ["fixed", { value: "Exactly" }],
};
const BACKGROUNDS = {
  poisson: ["at random", { mean: "Mean gap" }],
  gamma: ["regular", { mean: "Mean gap", sd: "SD of the gap" }],
  bernoulli: ["by chance", { chance: "Chance a timeline" }],
  none: ["none", {}],
};
/** Other ways to give a number, each with the one that it stands in for. */
const STAND_INS = { shape: ["Shape", "sd"], dispersion: ["Dispersion", "sd"], rate: ["Rate", "mean"] };
/** A prevention has these whatever its law. */
const BESIDES = ["strength", "profile"];

function lawOf(value, laws) {
  const keys = Object.keys(record(value)).filter((key) => !BESIDES.includes(key));
  if (!keys.length) return value === "none" ? value : undefined;
  if (keys.includes("law")) return [record(value).law].flat()[0];
  if (keys.includes("chance")) return "bernoulli";
  return laws === BACKGROUNDS && keys.every((key) => key === "mean" || key === "rate") ? "poisson" : "gamma";
}

/** A law of another kind with about the same place and spread. */
function recast(value, law, laws) {
  if (law === "none" || law === undefined) return law;

  const { mean, value: exactly, low, high, rate, sd } = record(value);
  const centre = [mean, exactly, (low + high) / 2, 1 / rate].find(Number.isFinite);
  const reach = Math.min(centre, Number.isFinite(sd) ? Math.sqrt(3) * sd : centre / 2);
  const numbers = { mean: centre, value: centre, sd, low: centre - reach, high: centre + reach };
  const known = Object.keys(laws[law][1]).filter((key) => Number.isFinite(numbers[key]));
  return { law, ...Object.fromEntries(known.map((key) => [key, Number(numbers[key].toPrecision(6))])) };
}

/** The numbers that were typed for the old law go on the shelf, and come back with it. */
function changeLaw(pointer, place, law, laws) {
  const old = given(pointer);
  const shelf = { ...state.shelf, [`${place} ${lawOf(old, laws)}`]: old };
  const value = law && (shelf[`${place} ${law}`] ?? recast(old, law, laws));
  const carried = (request, key) =>
    key in record(old) ? withValue(request, `${pointer}/${key}`, record(old)[key]) : request;
  editRequest(BESIDES.reduce(carried, withValue(state.request, pointer, value)), { shelf });
}

/** `owner` names the link or node whose own law this is, if it is not the model's. */
function lawFields(laws, words, pointer, owner, ...more) {
  const [law, unset] = [lawOf(given(pointer), laws), owner ? "the model's" : "learned"];
  const offered = ([name]) =>
    name === law || name !== (isTimed(schemeOf(state.request)) ? "bernoulli" : laws === BACKGROUNDS && "gamma");
  const choices = [
    [undefined, unset],
    ...Object.entries(laws)
      .filter(offered)
      .map(([name, [said]]) => [name, said]),
  ];
  const change = (wanted) => changeLaw(pointer, `${owner ?? "model"} ${words}`, wanted, laws);
  const standIns = Object.entries(STAND_INS).filter(([key]) => given(`${pointer}/${key}`) !== undefined);
  const replaced = (key) => given(`${pointer}/${key}`) === undefined && standIns.some(([, [, usual]]) => usual === key);
  const [, numbers] = Object.hasOwn(laws, law) ? laws[law] : Object.values(laws)[0];
  return html(
    "div",
    { class: "law", role: "group", "aria-label": words, "data-pointer": pointer },
    html("label", { class: "inline" }, words, menu(choices, law, change, { "data-pointer": `${pointer}/law` })),
    pair(
      Object.entries(numbers).map(
        ([key, said]) => !replaced(key) && field(said, `${pointer}/${key}`, law ? "learned" : unset),
      ),
      standIns.map(([key, [said]]) => rareField(said, `${pointer}/${key}`)),
      more,
    ),
  );
}

export const delayFields = (...place) => lawFields(LAWS, ...place);
export const backgroundFields = (...place) => lawFields(BACKGROUNDS, "Background", ...place);
