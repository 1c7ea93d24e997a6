// Looks up a gene, probe or position in all the engines' tests. The index is unpacked when it is first needed.

const lookup = document.querySelector("#lookup"), answer = document.querySelector("#answer");
const MAX_LISTED = 1000, MAX_SUGGESTED = 12;
let index;

async function openIndex() {
  const { tables, browser } = JSON.parse(await unpack(lookup.dataset.index)), spelling = new Map();
  for (const table of tables) {
    let start = 0;
    table.start = table.step.map((step) => (start += step));
    table.label = (name, row) => table.labels[name].names[table.labels[name].codes[row]];
    table.genes = table.labels.gene.names.map((cell) => cell.toLowerCase().split(";")); // a probe may serve several
    for (const gene of table.labels.gene.names.flatMap((cell) => cell.split(";"))) spelling.set(gene.toLowerCase(), gene);
  }
  return { tables, browser, spelling };
}

const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const rowsWhere = (table, test) => table.start.map((_, row) => row).filter(test);
const tally = (table, rows) => rows.reduce((sum, row) => sum + table.n_tests[row], 0);
const nounOf = (table) => (table.labels.contrast.names.length > 1 ? `${table.noun} test` : table.noun);

function byGene(table, gene) {
  const matches = table.genes.map((genes) => genes.includes(gene));
  const rows = rowsWhere(table, (row) => matches[table.labels.gene.codes[row]]);
  const hits = rows.filter((row) => table.significant[row]), tested = counted(tally(table, rows), nounOf(table));
  if (hits.length) return { rows: hits, text: `Significant: ${number(tally(table, hits))} of ${tested}.` };
  if (rows.length) return { rows, text: `Tested and not significant: ${tested}. The best is shown.` };
  return { rows, text: table.complete ? `Not tested: no tested ${table.noun} has this as its nearest gene.` : "It reports no region at this gene." };
}

function hitsWhere(table, test) {
  const rows = rowsWhere(table, (row) => table.significant[row] && test(row));
  return { rows, text: rows.length ? `Significant: ${counted(rows.length, nounOf(table))}.` : `No significant ${table.noun}. ${table.file} has the other rows.` };
}

// Returns a heading, and what to ask each table. Without the latter, the heading is the whole answer.
function understand(typed, { tables, spelling }) {
  const query = typed.toLowerCase(), bare = (chrom) => chrom.toLowerCase().replace(/^chr/, "");
  if (spelling.has(query)) return [spelling.get(query), (table) => byGene(table, query)];
  const place = query.replaceAll(",", "").match(/^(\S+?)\s*:\s*(\d+)(?:\s*[-–]\s*(\d+))?$/);
  if (place) {
    const [, chrom, first, last = first] = place;
    const overlaps = (table, row) => table.start[row] < +last && table.start[row] + table.length[row] >= +first && bare(table.label("chrom", row)) === bare(chrom);
    return [typed, (table) => hitsWhere(table, (row) => overlaps(table, row))];
  }
  const isProbe = (probe = "") => [probe, probe.split("_")[0]].some((name) => name.toLowerCase() === query);
  if (/^cg\d{8}/.test(query) || tables.some((table) => table.probe.some(isProbe))) {
    if (!tables.some((table) => table.noun === "CpG")) return ["No engine tested single CpGs. Search for the probe’s gene or position."];
    return [typed, (table) => table.noun === "CpG" && hitsWhere(table, (row) => isProbe(table.probe[row]))];
  }
  if (!spelling.size) return ["These results have no gene names: the manifest has none, and no --gtf was given. Search for a position."];
  const untested = tables.some((table) => table.complete) ? "was not tested" : "has no result";
  return [`${typed} ${untested}, or has another name in the annotation: no region or CpG in the results has it as its nearest gene.`];
}

function listRows(found, browser) {
  const all = found.flatMap(({ table, rows }) => rows.map((row) => ({ table, row, q: table.q[row] ?? 0 })));
  const shown = all.sort((a, b) => a.q - b.q).slice(0, MAX_LISTED), several = (name) => found.some(({ table }) => table.labels[name].names.length > 1);
  const place = (table, row) => `${table.label("chrom", row)}:${table.start[row] + 1}-${table.start[row] + table.length[row]}`;
  const columns = Object.entries({
    Engine: (table) => table.engine,
    Position: place,
    Probe: (table, row) => table.probe[row] || null,
    "Nearest gene": (table, row) => table.label("gene", row),
    "Distance (bp)": (table, row) => (table.label("gene", row) ? table.distance[row] : null),
    Contrast: (table, row) => (several("contrast") ? table.label("contrast", row) : null),
    Class: (table, row) => table.label("class", row),
    Effect: (table, row) => table.effect[row],
    q: (table, row) => table.q[row],
    Significant: (table, row) => (table.significant[row] ? "yes" : "no"),
  })
    .map(([name, cell]) => [name, shown.map(({ table, row }) => cell(table, row))])
    .filter(([, cells]) => cells.some(known));
  const holder = add(answer, "div", { className: "table" });
  holder.dataset.page = 15;
  add(add(holder, "div", { className: "heading" }), "h4");
  const grid = add(add(holder, "div", { className: "scroll" }), "table"), head = grid.createTHead().insertRow(), body = grid.createTBody();
  shown.forEach(() => body.insertRow());
  for (const [name, cells] of columns) {
    const className = cells.some((cell) => typeof cell === "number") ? "n" : "";
    add(head, "th", { textContent: name, scope: "col", className });
    cells.forEach((cell, i) => {
      const td = add(body.rows[i], "td", { className }), textContent = !known(cell) ? "–" : className ? number(cell) : cell;
      if (name === "Position" && browser) add(td, "a", { textContent, href: browser + encodeURIComponent(cell), target: "_blank", rel: "noreferrer" });
      else td.textContent = textContent;
    });
  }
  if (all.length > shown.length) add(holder, "p", { className: "caption", textContent: `The best ${number(shown.length)} of ${number(all.length)}.` });
  enliven(holder);
}

async function lookUp() {
  const opened = await (index ??= openIndex()), typed = lookup.value.trim();
  answer.replaceChildren();
  if (!typed) return;
  const [heading, ask] = understand(typed, opened);
  add(answer, ask ? "h4" : "p", { textContent: heading });
  if (!ask) {
    const similar = [...opened.spelling].filter(([gene]) => gene.startsWith(typed.toLowerCase())).map(([, gene]) => gene);
    const offers = similar.length && add(answer, "p", { className: "similar", textContent: "Similar names: " });
    for (const gene of similar.sort(collator.compare).slice(0, MAX_SUGGESTED)) add(offers, "button", { textContent: gene, onclick: () => searchFor(gene) });
    return;
  }
  const found = opened.tables.map((table) => ({ table, ...ask(table) })).filter(({ rows }) => rows);
  const verdicts = add(answer, "dl", { className: "found" });
  for (const { table, text } of found) {
    add(verdicts, "dt", { textContent: table.noun === "CpG" ? `${table.engine}, CpGs` : table.engine });
    add(verdicts, "dd", { textContent: text });
  }
  if (found.some(({ rows }) => rows.length)) listRows(found, opened.browser);
  for (const { table } of found.filter(({ table }) => table.n_tests.some((count, row) => count > 1 && table.significant[row]))) {
    add(answer, "p", { className: "caption", textContent: `${table.file} has too many significant rows for this page. Its weakest are counted by gene, and not listed.` });
  }
}

function searchFor(text) {
  lookup.value = text;
  lookup.focus();
  lookUp();
}

if (lookup) {
  lookup.oninput = lookUp;
  // A table of top regions holds few of the results, so its own search leads here.
  for (const box of document.querySelectorAll(".opens input")) {
    const wider = add(box.parentNode, "button", { hidden: true, textContent: "Search all results", onclick: () => searchFor(box.value) });
    box.addEventListener("input", () => (wider.hidden = !box.value));
  }
}
