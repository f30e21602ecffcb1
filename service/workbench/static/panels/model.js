// The model, its entries for single links and nodes, and the options.

import { cross, menu, pair, plain } from "../controls.js";
import { $, hint, html, refill } from "../dom.js";
import { linkName } from "../links.js";
import { isTimed, list, nodesOf, record, relationsOf, schemeOf, valueAt } from "../request.js";
import { state, watch } from "../store.js";
import { holderOf, setValue } from "../work.js";
import { choice, field, flag, given, rareField } from "./fields.js";
import { backgroundFields, delayFields } from "./laws.js";

const timed = () => isTimed(schemeOf(state.request));

/** Of the model, or of the one link named `owner`. */
function linkFields(pointer, owner) {
  const blank = owner ? "the model's" : "learned";
  const prevention = `${pointer}/prevention`;
  const prevents = relationsOf(holderOf("hypotheses")).includes("preventative") || given(prevention);
  const profiles = [[undefined, "usual"], ...plain(["window", "pulse"])];
  const profile =
    (schemeOf(state.request) === "rate" || given(`${prevention}/profile`)) &&
    choice("Profile", `${prevention}/profile`, profiles);
  return [
    timed() && delayFields("Delay", `${pointer}/delay`, owner),
    pair(field("Strength", `${pointer}/strength`, blank), rareField("Peak rate", `${pointer}/peak`)),
    prevents &&
      delayFields(
        "Prevention",
        prevention,
        owner,
        field("Strength", `${prevention}/strength`, owner ? blank : "usual"),
        profile,
      ),
  ];
}

/** A box for each entry of the list at `pointer`, and a menu that adds one of the `candidates`. */
function entries(pointer, words, candidates, nameOf, fieldsOf) {
  const held = list(valueAt(state.request, pointer));
  const names = held.map((entry) => nameOf(record(entry)));
  const set = (changed) => setValue(pointer, changed.length ? changed : undefined);
  const box = (name, index) =>
    html(
      "div",
      { class: "entry", role: "group", "aria-label": name, "data-pointer": `${pointer}/${index}` },
      html(
        "div",
        { class: "bar" },
        html("h3", {}, name),
        cross(`the entry for ${name}`, () => set(held.toSpliced(index, 1))),
      ),
      fieldsOf(`${pointer}/${index}`, name),
    );
  const free = candidates.filter((entry) => !names.includes(nameOf(entry))).map((entry) => [entry, nameOf(entry)]);
  const add = (entry) => entry && set([...held, entry]);
  return [
    names.map(box),
    free.length > 0 &&
      menu([[undefined, `+ ${words}`], ...free], undefined, add, {
        class: "adder",
        "aria-label": words,
        "data-key": words,
      }),
  ];
}

function drawModel() {
  const [causes, effects] = ["cause", "effect"].map((role) => nodesOf(holderOf("hypotheses"), role));
  const links = causes.flatMap((cause) => effects.map((effect) => ({ cause, effect })));
  const allowed = links.filter(({ cause, effect }) => cause !== effect || given("/hypotheses/self_links"));
  const nodes = effects.map((node) => ({ node, background: "none" }));
  refill(
    $("#model"),
    html("h2", {}, "Model"),
    hint("A blank is learned from the data."),
    linkFields("/model"),
    backgroundFields("/model/background"),
    flag("Only nodes with no cause have it", "/model/background_on", "roots"),
    flag("Each link has its own unknowns", "/model/sharing", "per_link"),
    flag("Each node fires at most once", "/model/once"),
    entries("/model/links", "Values for one link", allowed, linkName, linkFields),
    entries(
      "/model/nodes",
      "Background for one node",
      nodes,
      ({ node }) => String(node),
      (pointer, name) => backgroundFields(`${pointer}/background`, name),
    ),
  );
}

function drawOptions() {
  const scheme = schemeOf(state.request);
  refill(
    $("#options"),
    html("h2", {}, "Options"),
    pair(
      field("Clock's step", "/options/resolution", "exact times"),
      scheme === "rate" && field("Bin width", "/options/bin_width", "no bins"),
      scheme === "summary" && field("Window", "/options/window", "to the next"),
      scheme === "contingency" && field("Chain length", "/options/chain_length", "no sampler"),
      field("Seed", "/options/seed", "0"),
    ),
    flag("Drop times outside the watch", "/options/clip"),
  );
}

export function startModel() {
  watch(() => [state.request, holderOf("hypotheses").hypotheses], drawModel);
  watch(() => [state.request], drawOptions);
}
