// Puts figures on the page. Only those on show are read and drawn, each at the width that it has.

const tooltip = add(document.body, "div", { className: "tooltip", hidden: true });

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
}

// What a figure is called away from the page: its chapter, its section and its own title.
function titleOf(holder, figure) {
  const chapter = holder.closest("article")?.querySelector("h2") ?? document.querySelector("h1");
  const parts = [chapter?.firstChild?.textContent, holder.closest("section")?.querySelector("h3")?.textContent, figure.title || figure.value_label];
  return [...new Set(parts.map((part) => part?.trim()).filter(Boolean))].join(": ");
}

function drawShown() {
  const widths = [...document.querySelectorAll(".drawing")].map((holder) => [holder, holder.clientWidth]);
  for (const [holder, width] of widths) {
    if (width && width !== holder.drawnAt) draw(holder, (holder.drawnAt = width));
  }
}

function draw(holder, width) {
  const figure = JSON.parse(holder.previousElementSibling.textContent), name = titleOf(holder, figure);
  holder.replaceChildren();
  const root = shape(holder, "svg", { role: "img", "aria-label": name, "font-family": FONT, "font-size": 12, fill: INK });
  const { height, tip } = KINDS[figure.kind](root, figure, width);
  for (const [key, value] of Object.entries({ width, height, viewBox: `0 0 ${width} ${height}` })) root.setAttribute(key, value);
  root.onpointermove = root.onpointerdown = (event) => {
    const { left, top } = root.getBoundingClientRect();
    tooltip.textContent = tip(event.clientX - left, event.clientY - top).filter(Boolean).join("\n");
    tooltip.hidden = !tooltip.textContent;
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20))}px`;
    tooltip.style.top = `${Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 8)}px`;
  };
  root.onpointerleave = (event) => (tooltip.hidden ||= event.pointerType !== "touch"); // a finger lifts before one can read
  const tools = add(holder, "div", { className: "save" });
  add(tools, "button", { textContent: "SVG", title: "Save as SVG", onclick: () => save(asSvg(root, name), name, "svg") });
  add(tools, "button", { textContent: "PNG", title: "Save as PNG", onclick: async () => save(await asPng(root, name), name, "png") });
}

function asSvg(root, title) {
  const copy = root.cloneNode(true), margin = 10, top = 36;
  const width = Math.max(root.viewBox.baseVal.width, Math.ceil(measure(title) * 1.3)) + 2 * margin, height = root.viewBox.baseVal.height + top + margin;
  for (const [key, value] of Object.entries({ width, height, viewBox: `${-margin} ${-top} ${width} ${height}` })) copy.setAttribute(key, value);
  copy.prepend(fill(copy, box(-margin, -top, width, height), "white"));
  write(copy, title, 0, -top / 2, "start", { "font-size": 14, "font-weight": "bold" });
  return new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" });
}

async function asPng(root, title) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(asSvg(root, title)) });
  await image.decode();
  const canvas = new OffscreenCanvas(3 * image.width, 3 * image.height), pen = canvas.getContext("2d");
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

function save(blob, name, ending) {
  const download = `${name.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 120).replace(/-$/, "")}.${ending}`;
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download }).click();
}

for (const select of document.querySelectorAll(".choice select")) {
  select.onchange = async () => {
    const [option] = select.selectedOptions, data = await unpack(option.dataset.figure);
    if (!option.selected) return;
    const figure = select.closest(".choice").querySelector("figure"), holder = figure.querySelector(".drawing");
    holder.previousElementSibling.textContent = data;
    (figure.querySelector(".caption") ?? add(figure, "p", { className: "caption" })).textContent = JSON.parse(data).caption;
    draw(holder, holder.drawnAt);
  };
}
// For print, figures are drawn again at the paper's width, so that their text keeps its size.
for (const [event, printing] of [["beforeprint", true], ["afterprint", false]]) {
  addEventListener(event, () => {
    document.body.classList.toggle("printing", printing);
    drawShown();
  });
}
addEventListener("resize", drawShown);
addEventListener("scroll", () => (tooltip.hidden = true), { passive: true });
drawShown();
