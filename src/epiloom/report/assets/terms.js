// Explains each abbreviation where a chapter first uses it, and keeps in the list only those that the page uses.

const terms = new Map([...document.querySelectorAll("#terms dt")].map((term) => [term.textContent, term]));
const anyTerm = new RegExp(`(?<![\\p{L}\\d_./-])(${[...terms.keys()].join("|")})(?:s|\\d+)?(?![\\p{L}\\d_])`, "gu");
const meaningOf = (term) => terms.get(term).nextElementSibling.textContent;
const used = new Set();

function explain(text, seen) {
  for (let match; (match = [...text.data.matchAll(anyTerm)].find(([, term]) => !seen.has(term))); ) {
    const word = text.splitText(match.index);
    text = word.splitText(match[0].length);
    add(word.parentNode.insertBefore(document.createElement("abbr"), word), "a", { href: "#terms", title: meaningOf(match[1]) }).append(word);
    seen.add(match[1]);
  }
}

for (const part of document.querySelectorAll("#overview, article:not(#terms)")) {
  const seen = new Set();
  for (const element of part.querySelectorAll("p, dt, dd, li, figcaption")) {
    for (const text of [...element.childNodes].filter((node) => node instanceof Text)) explain(text, seen);
  }
  for (const element of part.querySelectorAll("h3, th, option, svg text, td")) {
    const here = [...element.textContent.matchAll(anyTerm)].map(([, term]) => term);
    if (here.length && element.matches("th")) element.title = here.map(meaningOf).join("\n");
    for (const term of here) used.add(term);
  }
  for (const term of seen) used.add(term);
}
for (const [name, term] of terms) term.hidden = term.nextElementSibling.hidden = !used.has(name);
