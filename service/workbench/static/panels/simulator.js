// Drawing new events from a structure that the user chooses.

import { Problem, run } from "../api.js";
import { typed } from "../controls.js";
import { $, $$, html, refill, showDialog } from "../dom.js";
import { showFaults } from "../faults.js";
import { rounded } from "../format.js";
import { inquiry, resolved } from "../inquiry.js";
import { linkName } from "../links.js";
import { withSeries } from "../marks.js";
import { admitting, lone, nodesOf, record, valueAt } from "../request.js";
import { commit, state, watch } from "../store.js";
import { perform } from "../tasks.js";
import { givenTimeline, holderOf, ownFields, shownTimeline, shownTrial, withTimeline } from "../work.js";

const [dialog, form] = [$("#simulator"), $("#simulator form")];
const CHOICES = { "": "·", generative: "→ causes", preventative: "⊣ prevents" };

const having = (role) => nodesOf(holderOf("hypotheses"), role);

/** The table starts from the structure last simulated, or else the best one. */
function open() {
  const links = state.truth ?? inquiry.outcomes.main?.result?.structures[0].links ?? [];
  const loops = lone(valueAt(holderOf("hypotheses"), "/hypotheses/self_links"));
  const picker = (cause, effect) => {
    const chosen = links.find((link) => link.cause === cause && link.effect === effect)?.relation;
    return html(
      "select",
      { "aria-label": `${cause} to ${effect}`, "data-cause": cause, "data-effect": effect },
      Object.entries(CHOICES).map(([value, words]) => html("option", { value, selected: value === chosen }, words)),
    );
  };
  const heading = (scope, words) => html("th", { scope, title: words }, words);
  const row = (cause) =>
    having("effect").map((effect) => html("td", {}, (loops || cause !== effect) && picker(cause, effect)));
  refill(
    $("#truth"),
    html(
      "tr",
      {},
      html("td", {}),
      having("effect").map((effect) => heading("col", `to ${effect}`)),
    ),
    having("cause").map((cause) => html("tr", {}, heading("row", `from ${cause}`), row(cause))),
  );
  showFaults([], [form], form);
  showDialog(dialog, true);
}

/** Nothing explains an event at the start, or on a node that is only a cause, so those are given and stay. */
function givenParts() {
  const [{ start, end, lanes }, nodes, effects] = [
    shownTimeline(),
    [...having("cause"), ...having("effect")],
    having("effect"),
  ];
  const series = (pick, among = lanes.keys()) =>
    [...among].map((node) => [node, [...pick(lanes.get(node), node)]]).filter(([, some]) => some.length);
  const used = (pick) =>
    Object.fromEntries(
      series(
        pick,
        [...lanes.keys()].filter((node) => nodes.includes(node)),
      ),
    );
  const outside = (lane, node) => lane.events.filter((time) => time > start && !effects.includes(node));
  const watched = (time) => time >= start && time <= end;
  const cut = (span) => span.map((time) => Math.max(start, Math.min(time, end)));
  return {
    kept: new Map(series((lane, node) => lane.events.filter((time) => time === start || !effects.includes(node)))),
    timeline: {
      start,
      end,
      events: used((lane) => lane.events.filter((time) => time === start)),
      interventions: used((lane, node) => [...lane.interventions, ...outside(lane, node)].filter(watched)),
      blocks: used((lane) => lane.blocks.map(cut).filter(([from, to]) => from < to)),
    },
  };
}

async function simulate(links, following) {
  const own = Object.keys(ownFields(shownTrial())).length > 0;
  const request = own ? await resolved(state.request, shownTrial(), following.signal) : state.request;
  const options = { seed: typed(form.elements.seed.value), resolution: valueAt(request, "/options/resolution") };
  const order = {
    structure: { links },
    effects: having("effect"),
    model: request.model,
    timeline: givenParts().timeline,
    options,
  };
  const { result } = await run("v1/simulate", order, following);
  if (!result.runaways.length) return result;
  const detail = `These links run away by time ${rounded(result.runaways[0].time)}. Break a loop, or lower the strength.`;
  throw new Problem({ detail });
}

function accept(links, { timelines, seed, parameters }) {
  const events = new Map([
    ...givenParts().kept,
    ...Object.entries(timelines[0].events).filter(([node]) => having("effect").includes(node)),
  ]);
  const counts = Object.entries(record(record(givenTimeline()).counts)).filter(
    ([node]) => !having("effect").includes(node),
  );
  const timeline = withSeries(withSeries(givenTimeline(), "events", [...events]), "counts", counts);
  if (!counts.length) delete timeline.at_risk;
  const holder = holderOf("hypotheses");
  const widened = admitting(holder, links);
  const values = parameters.map(
    ({ parameter, effect, value }) => `${parameter}${effect ? ` (${effect})` : ""} ${rounded(value)}`,
  );
  const about = `Simulated from ${links.map(linkName).join(", ") || "no links"}, with ${[`seed ${seed}`, ...values].join(", ")}.`;
  dialog.close();
  commit({
    ...(holder === state.request ? { request: widened, ...withTimeline(timeline) } : withTimeline(timeline, widened)),
    ...(!state.batch && {
      example: undefined,
      about: widened === holder ? about : `${about} The hypotheses now allow it.`,
    }),
    truth: links,
  });
}

function submit(event) {
  event.preventDefault();
  const links = $$("#truth select")
    .filter(({ value }) => value)
    .map(({ dataset, value }) => ({ ...dataset, relation: value }));
  perform("Simulating…", (following) => simulate(links, following), {
    onDone: (result) => accept(links, result),
    onProblem: ({ faults }) => showFaults(faults, [form], form),
  });
}

export function startSimulator() {
  $("#simulate").onclick = open;
  form.onsubmit = submit;
  watch(
    () => [shownTrial(), state.request, state.view, state.importing],
    () => {
      dialog.close();
      $("#simulate").disabled = state.view !== "trial";
    },
  );
}
