// The hypotheses: the nodes, which may be causes and effects, and the kinds of graph.

import { Problem } from "../api.js";
import { action, cross, labelled, menu, pair, textBox, tickBox } from "../controls.js";
import { $, hint, html, refill } from "../dom.js";
import { counted } from "../format.js";
import { isListed, list, nodesOf, relationsOf, rolesOf, valueAt, withRoles } from "../request.js";
import { state, watch } from "../store.js";
import { fail } from "../tasks.js";
import { editRequest, nodesWithMarks, renameNode, setValue } from "../work.js";
import { field, flag } from "./fields.js";

const RELATIONS = ["generative", "generative or preventative", "preventative"];

/** Those of the request, and then any that only the data have. */
function allNodes() {
  const roles = rolesOf(state.request);
  const strays = [...nodesWithMarks()].filter((name) => roles.every((node) => node.name !== name));
  return [...roles, ...strays.map((name) => ({ name, cause: false, effect: false, stray: true }))];
}

const takenNames = () =>
  new Set([
    ...allNodes().map(({ name }) => name),
    ...state.trials.flatMap((trial) => (trial.hypotheses ? nodesOf(trial) : [])),
  ]);

function rename(name, box) {
  const wanted = box.value.trim().normalize();
  if (wanted === name) return;
  if (wanted && ![...takenNames()].some((other) => other !== name && other.normalize() === wanted)) {
    return renameNode(name, wanted);
  }
  box.value = name;
  const detail = wanted ? `Another node is named ${wanted}, so ${name} keeps its name.` : "A node needs a name.";
  fail(new Problem({ detail }));
}

function row(node, index, nodes) {
  const role = (own) => {
    const changed = (on) => nodes.with(index, { ...node, [own]: on, stray: false }).filter((each) => !each.stray);
    const label = { id: `${own}-${index}`, "aria-label": `${node.name} as ${own}`, disabled: !hasSpace() };
    return tickBox(node[own], (on) => editRequest(withRoles(state.request, changed(on))), label);
  };
  const name = textBox(node.name, undefined, {
    id: `name-${index}`,
    title: node.name,
    "aria-label": `Name of node ${index + 1}`,
    onchange: ({ target }) => rename(node.name, target),
  });
  const controls = [name, role("cause"), role("effect"), cross(node.name, () => renameNode(node.name, undefined))];
  return html(
    "tr",
    {},
    controls.map((control) => html("td", {}, control)),
  );
}

function add() {
  const [roles, taken] = [rolesOf(state.request), takenNames()];
  const names = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ", ...[...taken].map((_, index) => `N${index + 1}`)];
  const node = {
    name: names.find((each) => !taken.has(each)),
    cause: true,
    effect: roles.every((each) => each.effect),
  };
  editRequest(withRoles(state.request, [...roles, node]));
}

/** Whether there are roles to choose, and not a list of structures or a space for each trial. */
const hasSpace = () => !isListed(state.request) && ("hypotheses" in state.request || !state.trials[0].hypotheses);

function space(nodes) {
  const setRelations = (words) =>
    setValue("/hypotheses/relations", words === RELATIONS[0] ? undefined : words.split(" or "));
  const chosen = relationsOf(state.request).join(" or ");
  return [
    action("+ Add a node", add, { id: "add-node" }),
    nodes.some((node) => !node.cause && !node.effect && !node.stray) && hint("A node with neither tick is ignored."),
    labelled(
      "Links",
      menu(
        RELATIONS.map((words) => [words, words]),
        chosen,
        setRelations,
        { "data-pointer": "/hypotheses/relations" },
      ),
    ),
    pair(
      field("Link prior", "/hypotheses/link_prior", "usual"),
      field("Most parents", "/hypotheses/max_parents", "any"),
    ),
    flag("No cycles", "/hypotheses/acyclic"),
    flag("A node may act on itself", "/hypotheses/self_links"),
  ];
}

function draw() {
  const nodes = allNodes();
  const titles = ["Node", "Cause", "Effect"].map((title) => html("th", {}, title));
  const listed = counted(list(valueAt(state.request, "/hypotheses/structures")).length, "listed structure");
  refill(
    $("#hypotheses"),
    html("h2", {}, "Hypotheses"),
    html(
      "table",
      { id: "nodes" },
      html("thead", {}, html("tr", {}, titles, html("td", {}))),
      html("tbody", {}, nodes.map(row)),
    ),
    hasSpace()
      ? space(nodes)
      : hint(
          isListed(state.request)
            ? `There are ${listed}. Change them in the request's JSON.`
            : "Each trial has its own.",
        ),
  );
}

export const startHypotheses = () => watch(() => [state.request, state.trials, state.edits], draw);
