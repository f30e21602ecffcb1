// Reading and changing a request. It may have been typed by hand, so nothing here trusts its shape.

/** Each scheme, what it assumes, and the options that only it honours. */
export const SCHEMES = {
  event: { gist: "Each event has one cause", options: ["attribution", "prevention"] },
  rate: { gist: "Causes change the rate of events", options: ["bin_width", "lag", "extrapolate"] },
  summary: { gist: "Delays and counts after interventions", options: ["window", "cues", "simulations"] },
  contingency: { gist: "Only which nodes fired in each timeline, and not when", options: ["chain_length"] },
};

export const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
/** The API takes a lone value for a list of one and the other way about, and `{}` for `[]`. */
export const lone = (value) => (Array.isArray(value) && value.length === 1 ? value[0] : value);
export const record = (value) => (isRecord(lone(value)) ? lone(value) : {});
export function list(value) {
  if (Array.isArray(value)) return value;
  return value === undefined || value === null || (isRecord(value) && !Object.keys(value).length) ? [] : [value];
}

export const schemeOf = (request) => Object.keys(SCHEMES).find((each) => each === lone(request.scheme)) ?? "event";

const keys = (pointer) => pointer.split("/").slice(1);
const isIndex = (key) => /^\d+$/.test(key);
const member = (part, key) => (isIndex(key) ? list(part) : record(part))[key];

export const valueAt = (request, pointer) => keys(pointer).reduce(member, request);

/** A copy with the value set, or if it is undefined, removed along with any object that this leaves empty. */
export const withValue = (request, pointer, value) => replaced(request, keys(pointer), value) ?? {};

function replaced(part, [key, ...rest], value) {
  if (key === undefined) return value;
  const inner = replaced(member(part, key), rest, value);
  if (isIndex(key)) return list(part).with(Number(key), inner ?? {});
  const changed = { ...record(part), [key]: inner };
  if (inner === undefined) delete changed[key];
  return Object.keys(changed).length ? changed : undefined;
}

/** The options that this scheme would refuse, as [pointer, undefined]. */
export const foreignOptions = (scheme) =>
  Object.entries(SCHEMES)
    .filter(([other]) => other !== scheme)
    .flatMap(([, { options }]) => options.map((option) => [`/options/${option}`, undefined]));

export const isTimed = (scheme) => scheme !== "contingency";

/** What must change, as [pointer, value], because this scheme reads times or because it does not. */
export function concessions(request, scheme) {
  const own = list(valueAt(request, "/model/nodes")).map((_, index) => `/model/nodes/${index}/background`);
  const backgrounds = ["/model/background", ...own].flatMap((pointer) => {
    const { chance, mean, rate, law, ...spread } = record(valueAt(request, pointer));
    if (isTimed(scheme)) return chance === undefined ? [] : [[pointer, undefined]];
    return Object.keys(spread).length || law === "gamma" ? [[pointer, mean === undefined ? undefined : { mean }]] : [];
  });
  const relays = rolesOf(request).filter((node) => node.cause && node.effect).length;
  const cyclic = relays > 1 && !isListed(request) && !lone(valueAt(request, "/hypotheses/acyclic"));
  const looped = lone(valueAt(request, "/hypotheses/self_links")) && !isListed(request);
  const cycles = [cyclic && ["/hypotheses/acyclic", true], looped && ["/hypotheses/self_links", undefined]];
  return isTimed(scheme) ? backgrounds : [...backgrounds, ...cycles.filter(Boolean)];
}

export const withValues = (request, changes) => changes.reduce((each, change) => withValue(each, ...change), request);

/** The same question, or the nearest, put to another scheme. */
export const forScheme = (request, scheme) =>
  withValues({ ...request, scheme }, [...foreignOptions(scheme), ...concessions(request, scheme)]);

const names = (value) => list(value).map((name) => String(lone(name)));
const linksOf = (structure) => list(record(structure).links).map(record);
const listedLinks = (request) => list(valueAt(request, "/hypotheses/structures")).flatMap(linksOf);

export const isListed = (request) => valueAt(request, "/hypotheses/structures") !== undefined;

/** Each node that the request names, and whether it may be a cause and an effect. One that is neither is ignored. */
export function rolesOf(request) {
  const { nodes, causes, effects } = record(request.hypotheses);
  const having = (given, end) => [given, nodes, listedLinks(request).flatMap((link) => link[end] ?? [])].flatMap(names);
  const [from, to] = [new Set(having(causes, "cause")), new Set(having(effects, "effect"))];
  return [...new Set([...from, ...to, ...names(valueAt(request, "/options/ignore"))])].map((name) => ({
    name,
    cause: from.has(name),
    effect: to.has(name),
  }));
}

export const nodesOf = (request, role) =>
  rolesOf(request)
    .filter((node) => !role || node[role])
    .map((node) => node.name);

export function withRoles(request, roles) {
  const { nodes, causes, effects, ...rest } = record(request.hypotheses);
  const named = (test) => roles.filter(test).map((node) => node.name);
  const [from, to] = [named((node) => node.cause), named((node) => node.effect)];
  const space = roles.every((node) => node.cause === node.effect) ? { nodes: from } : { causes: from, effects: to };
  const ignored = named((node) => !node.cause && !node.effect);
  const changed = { ...request, hypotheses: { ...space, ...rest } };
  return withValue(changed, "/options/ignore", ignored.length ? ignored : undefined);
}

/** The relations that the hypotheses allow somewhere. */
export function relationsOf(request) {
  const given = isListed(request)
    ? listedLinks(request).map((link) => link.relation ?? "generative")
    : (valueAt(request, "/hypotheses/relations") ?? "generative");
  return ["generative", "preventative"].filter((relation) => names(given).includes(relation));
}

const NAME_LISTS = ["/hypotheses/nodes", "/hypotheses/causes", "/hypotheses/effects", "/options/ignore"];
const ENTRY_LISTS = ["/model/links", "/model/nodes"];
const STRUCTURE_LISTS = ["/hypotheses/structures", "/options/named"];

/** With a node renamed wherever it is named; or, with no new name, without it and whatever was about it. */
export function withNodeRenamed(request, name, newName) {
  const isIt = (value) => value !== undefined && String(lone(value)) === name;
  const renameIn = (entry) => {
    const fields = ["cause", "effect", "node"].filter((field) => isIt(record(entry)[field]));
    if (!fields.length) return [entry];
    return newName ? [{ ...record(entry), ...Object.fromEntries(fields.map((field) => [field, newName])) }] : [];
  };
  const changes = [
    [NAME_LISTS, (each) => (isIt(each) ? list(newName) : [each])],
    [ENTRY_LISTS, renameIn],
    [STRUCTURE_LISTS, (structure) => [{ ...record(structure), links: linksOf(structure).flatMap(renameIn) }]],
  ];
  for (const [pointers, change] of changes) {
    for (const pointer of pointers) {
      const given = valueAt(request, pointer);
      if (given !== undefined) request = withValue(request, pointer, list(given).flatMap(change));
    }
  }
  return request;
}

/** With the hypotheses widened, if need be, so that the structure with these links is among them. */
export function admitting(request, links) {
  const spelled = (some) =>
    some.map(({ cause, effect, relation }) => JSON.stringify(names([cause, effect, relation ?? "generative"])));
  const space = { ...record(request.hypotheses) };
  if (isListed(request)) {
    const same = (structure) => String(spelled(linksOf(structure)).sort()) === String(spelled(links).sort());
    if (!list(space.structures).some(same)) space.structures = [...list(space.structures), { links }];
  } else {
    const relations = new Set([...relationsOf(request), ...links.map((link) => link.relation)]);
    if (relations.size > relationsOf(request).length) space.relations = [...relations].sort();
    const parents = Math.max(0, ...[...Map.groupBy(links, (link) => link.effect).values()].map((some) => some.length));
    if (parents > (lone(space.max_parents) ?? Infinity)) space.max_parents = parents;
    if (hasCycle(links)) delete space.acyclic;
  }
  return JSON.stringify(space) === JSON.stringify(request.hypotheses) ? request : { ...request, hypotheses: space };
}

function hasCycle(links) {
  const fed = links.filter((link) => links.some((other) => other.effect === link.cause));
  return fed.length === links.length ? links.length > 0 : hasCycle(fed);
}
