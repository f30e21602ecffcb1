// Links, each {cause, effect, relation} and often its `chance`.

export const RELATIONS = ["generative", "preventative"];

export const keyOf = ({ cause, effect, relation }) => `${cause}\n${effect}\n${relation}`;
export const arrow = (relation) => (relation === "preventative" ? "⊣" : "→");
export const linkName = ({ cause, effect, relation }) => `${cause} ${arrow(relation)} ${effect}`;
export const byName = new Intl.Collator("en", { numeric: true }).compare;

/** A result's links as one record for each relation that has a chance, likeliest first. */
export const relationsIn = (links) =>
  links
    .flatMap(({ cause, effect, ...link }) =>
      RELATIONS.map((relation) => ({ cause, effect, relation, chance: link[relation] })),
    )
    .filter((link) => link.chance > 0)
    .sort((first, second) => second.chance - first.chance);

export const chancesIn = (links) => new Map(relationsIn(links).map((link) => [keyOf(link), link.chance]));

/** The likeliest few, sorted by name so that a row stays where it is as the evidence changes. */
export const inReadingOrder = (links, most) =>
  links
    .toSorted((first, second) => second.chance - first.chance)
    .slice(0, most)
    .sort((first, second) => byName(keyOf(first), keyOf(second)));
