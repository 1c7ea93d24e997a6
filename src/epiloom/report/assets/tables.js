// Sorting, search and paging for the report's tables, and rows that open figures.

const PRINTED_ROWS = 100;
const narrow = matchMedia("screen and (max-width: 860px)");
const collator = new Intl.Collator("en", { numeric: true });

function enliven(holder) {
  const body = holder.querySelector("tbody"), all = [...body.rows], page = Number(holder.dataset.page);
  let rows = all, words = [], limit = page;
  const heading = holder.querySelector(".heading"), scroll = holder.querySelector(".scroll");
  const headers = [...holder.querySelectorAll("th")], names = headers.map((header) => header.textContent);
  const paged = all.length > page, status = paged && add(heading, "span", { className: "status", role: "status" });
  const more = paged && add(heading, "button", { textContent: "Show more", onclick: () => show((limit *= 5)) });

  function show() {
    const text = (row) => (row.words ??= [...row.cells].map((cell) => cell.textContent).join("\t").toLowerCase());
    const found = rows.filter((row) => words.every((word) => text(row).includes(word))), printing = document.body.classList.contains("printing");
    const shown = found.slice(0, printing ? Math.max(limit, PRINTED_ROWS) : limit);
    for (const row of shown) {
      row.hidden = false;
      names.forEach((name, i) => (row.cells[i].dataset.label = row.cells[i].textContent === "–" ? "" : name));
    }
    if (shown.length !== body.rows.length || shown.some((row, i) => row !== body.rows[i])) body.replaceChildren(...shown);
    // On a phone, a table that does not fit becomes a card for each row.
    holder.classList.remove("cards");
    holder.classList.toggle("cards", narrow.matches && !printing && scroll.scrollWidth > scroll.clientWidth);
    if (!paged) return;
    status.textContent = `${number(shown.length)} of ${number(found.length)} ${words.length ? "matching rows" : "rows"}`;
    more.hidden = shown.length === found.length;
  }

  function sort(header) {
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentNode.cells) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    const texts = all.map((row) => row.cells[header.cellIndex].textContent);
    const numbers = texts.map((text) => Number(text.replaceAll(",", "").replace("−", "-").replace("inf", "Infinity")));
    const missing = texts.map((text) => text === "–"), numeric = numbers.every((value, i) => missing[i] || !Number.isNaN(value));
    const compare = (a, b) => (numeric ? numbers[a] - numbers[b] : collator.compare(texts[a], texts[b]));
    rows = [...all.keys()].sort((a, b) => missing[a] - missing[b] || sign * compare(a, b)).map((i) => all[i]);
    show();
  }

  if (paged || (all.length > 5 && all[0].cells.length > 2)) {
    const search = add(heading, "input", { type: "search", placeholder: "Search", ariaLabel: "Search this table" });
    search.oninput = () => show((words = search.value.toLowerCase().split(/\s+/)));
  }
  for (const header of all.length > 1 ? headers : []) {
    const textContent = header.textContent;
    header.replaceChildren();
    add(header, "button", { textContent, onclick: () => sort(header) });
  }
  const details = holder.querySelectorAll(".detail");
  details.forEach((detail, i) => {
    function open(event) {
      if (event.target.closest("a") || (event.key && !["Enter", " "].includes(event.key))) return;
      event.preventDefault(); // Space would scroll
      all.forEach((row, j) => row.classList.toggle("open", j === i));
      details.forEach((each) => (each.hidden = each !== detail));
      drawShown();
      detail.scrollIntoView({ block: "nearest" });
    }
    Object.assign(all[i], { tabIndex: 0, onclick: open, onkeydown: open }).classList.toggle("open", i === 0);
  });
  holder.show = show;
  show();
}

document.querySelectorAll(".table:has(table)").forEach(enliven);
for (const event of ["beforeprint", "afterprint", "resize"]) {
  addEventListener(event, () => document.querySelectorAll(".table:has(table)").forEach((holder) => holder.show()));
}
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((each) => (each.open = true)));

// The navigation marks the chapter that is being read.
const chapters = [...document.querySelectorAll("nav > ul > li")].map((item) => [item, document.querySelector(item.firstChild.hash)]);
function markChapter() {
  const [current] = chapters.findLast(([, chapter]) => chapter.getBoundingClientRect().top < Math.min(innerHeight / 3, 300)) ?? chapters[0];
  for (const [item] of chapters) item.classList.toggle("current", item === current);
}
addEventListener("scroll", markChapter, { passive: true });
markChapter();
