// Numbers and requests as people read them.

/** A chance is shown as 0 or 1 only if it is. */
export function chance(value) {
  if (value === 0) return "0";
  return value < 0.005 ? "<0.01" : value > 0.995 ? ">0.99" : value.toFixed(2);
}

/** In a large space every structure may be improbable, and they must still be told apart. */
export const share = (value) => (value > 0 && value < 0.005 ? value.toExponential(0) : chance(value));

export const rounded = (value, digits = 3) => String(Number(value.toPrecision(digits)));
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export const listing = (names, most = 3) =>
  names.length > most ? `${names.slice(0, most - 1).join(", ")} and ${names.length - most + 1} more` : names.join(", ");

/** JSON with short objects and lists of numbers on one line. `atom` writes keys and plain values. */
export function pretty(value, atom = (each) => JSON.stringify(each), indent = "") {
  if (value === null || typeof value !== "object") return atom(value);
  const inner = `${indent}  `;
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const parts = Array.isArray(value)
    ? value.map((each) => pretty(each, atom, inner))
    : Object.entries(value)
        .filter(([, each]) => each !== undefined)
        .map(([key, each]) => `${atom(key, true)}: ${pretty(each, atom, inner)}`);
  const line = parts.join(", ");
  if (typeof value[0] === "number" || (line.length < 90 && !line.includes("\n"))) return open + line + close;
  return `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${indent}${close}`;
}
