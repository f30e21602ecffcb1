// The table of nodes: their names, and which may be causes and effects.

import { $, html, refill } from "../dom.js";
import { withSeriesRenamed } from "../marks.js";
import { rolesOf, withRoles } from "../request.js";
import { edit, state, subscribe } from "../store.js";

function row(node, index, roles) {
  const replace = (changed, request = state.request) => edit(withRoles(request, roles.toSpliced(index, 1, ...changed)));
  const rename = ({ target }) => {
    const name = target.value.trim();
    const taken = roles.some((other) => other !== node && other.name === name);
    target.setCustomValidity(taken ? "Another node has this name." : name ? "" : "Give the node a name.");
    if (target.reportValidity()) replace([{ ...node, name }], withSeriesRenamed(state.request, node.name, name));
  };
  const role = (own, other) =>
    html("input", {
      type: "checkbox",
      id: `${own}-${index}`,
      checked: node[own],
      "aria-label": `${node.name} as ${own}`,
      // A node with neither role would drop out of the request, so it takes the other.
      change: ({ target }) => replace([{ ...node, [own]: target.checked, [other]: node[other] || !target.checked }]),
    });
  const remove = () => replace([], withSeriesRenamed(state.request, node.name, undefined));
  return html(
    "tr",
    {},
    [
      html("input", {
        id: `name-${index}`,
        value: node.name,
        "aria-label": `Name of node ${index + 1}`,
        change: rename,
      }),
      role("cause", "effect"),
      role("effect", "cause"),
      html(
        "button",
        { id: `remove-${index}`, class: "quiet", "aria-label": `Remove ${node.name}`, click: remove },
        "×",
      ),
    ].map((control) => html("td", {}, control)),
  );
}

function add() {
  const roles = rolesOf(state.request);
  const names = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ", ...roles.map((_, index) => `N${index + 1}`)];
  const name = names.find((each) => roles.every((node) => node.name !== each));
  edit(withRoles(state.request, [...roles, { name, cause: true, effect: roles.every((node) => node.effect) }]));
}

export function startNodes() {
  $("#add-node").addEventListener("click", add);
  // After the event, so that a Tab out of a name has already moved the focus that `refill` keeps.
  subscribe(() => setTimeout(() => refill($("#nodes tbody"), rolesOf(state.request).map(row))));
  subscribe(() => {
    const listed = Boolean(state.request.hypotheses?.structures);
    $("#listed").hidden = !listed;
    $("#nodes").hidden = $("#space").hidden = listed;
  });
}
