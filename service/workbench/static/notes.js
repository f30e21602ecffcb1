// Small things that the browser remembers. One that blocks a site's data throws at the very mention of its storage.

function notesIn(area) {
  const attempt = (use) => {
    try {
      return use(window[area]);
    } catch {
      return undefined;
    }
  };
  return {
    get: (name) => attempt((held) => held.getItem(name)) ?? "",
    set: (name, text) => attempt((held) => held.setItem(name, text)),
  };
}

export const [tabNotes, siteNotes] = ["sessionStorage", "localStorage"].map(notesIn);
