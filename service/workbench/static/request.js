// Reading and changing a request. It may have been typed by hand, so nothing here trusts its shape.

export const SCHEMES = ["event", "rate", "summary"];
const OWN_OPTIONS = {
  event: ["attribution", "prevention"],
  rate: ["bin_width", "lag", "extrapolate"],
  summary: ["window", "cues", "simulations"],
};

export const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
export const record = (value) => (isRecord(value) ? value : {});
/** The API takes a lone value for a list of one. */
export const list = (value) => (value === undefined || value === null ? [] : [value].flat());
export const lone = (value) => list(value)[0];

export const schemeOf = (request) => SCHEMES.find((scheme) => scheme === lone(request.scheme)) ?? "event";

const keys = (pointer) => pointer.split("/").slice(1);

export const valueAt = (request, pointer) => keys(pointer).reduce((part, key) => part?.[key], request);

/** A copy with the value set, or if it is undefined, removed along with any object that this leaves empty. */
export function withValue(part, pointer, value) {
  if (!pointer) return value;
  const [key] = keys(pointer);
  const inner = withValue(part?.[key], pointer.slice(key.length + 1), value);
  if (Array.isArray(part) && Object.hasOwn(part, key)) return part.with(Number(key), inner ?? {});
  const changed = { ...record(part), [key]: inner };
  if (inner === undefined) delete changed[key];
  return Object.keys(changed).length ? changed : undefined;
}

/** The same question, put to another scheme. */
export function forScheme(request, scheme) {
  const foreign = SCHEMES.filter((other) => other !== scheme).flatMap((other) => OWN_OPTIONS[other]);
  return foreign.reduce((each, option) => withValue(each, `/options/${option}`, undefined), { ...request, scheme });
}

/** Each node of the hypotheses, and whether it may be a cause and an effect. */
export function rolesOf(request) {
  const { nodes, causes, effects, structures } = record(request.hypotheses);
  const links = list(structures).flatMap((structure) => list(structure?.links));
  const names = (given, end) => [given, nodes, links.map((link) => link?.[end])].flatMap(list).map(String);
  const [from, to] = [names(causes, "cause"), names(effects, "effect")];
  return [...new Set([...from, ...to])].map((name) => ({
    name,
    cause: from.includes(name),
    effect: to.includes(name),
  }));
}

export function withRoles(request, roles) {
  const { nodes, causes, effects, ...rest } = record(request.hypotheses);
  const named = (role) => roles.filter((node) => node[role]).map((node) => node.name);
  const free = roles.every((node) => node.cause && node.effect);
  const space = free ? { nodes: named("cause") } : { causes: named("cause"), effects: named("effect") };
  return { ...request, hypotheses: { ...space, ...rest } };
}

/** The relations that the hypotheses allow somewhere. */
export function relationsOf(request) {
  const { relations, structures } = record(request.hypotheses);
  const listed = list(structures).flatMap((structure) => list(structure?.links).map((link) => lone(link?.relation)));
  return [...list(relations), ...listed];
}
