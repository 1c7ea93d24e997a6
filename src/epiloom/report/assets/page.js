// Puts figures on the page. Only those on show are read and drawn, each at the width that it has.

const tooltip = add(document.body, "div", { className: "tooltip", hidden: true });

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function drawShown() {
  const widths = [...document.querySelectorAll(".drawing")].map((holder) => [holder, holder.clientWidth]);
  for (const [holder, width] of widths) {
    if (width && width !== holder.drawnAt) draw(holder, (holder.drawnAt = width));
  }
}

function draw(holder, width) {
  const figure = JSON.parse(holder.previousElementSibling.textContent), name = figure.title || "Figure";
  holder.replaceChildren();
  const root = shape(holder, "svg", { role: "img", "aria-label": name, "font-family": FONT, "font-size": 12, fill: INK });
  const { height, tip } = KINDS[figure.kind](root, figure, width);
  for (const [key, value] of Object.entries({ width, height, viewBox: `0 0 ${width} ${height}` })) root.setAttribute(key, value);
  root.onpointermove = (event) => {
    const { left, top } = root.getBoundingClientRect();
    tooltip.textContent = tip(event.clientX - left, event.clientY - top).filter(Boolean).join("\n");
    tooltip.hidden = !tooltip.textContent;
    tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20)}px`;
    tooltip.style.top = `${Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 8)}px`;
  };
  root.onpointerleave = () => (tooltip.hidden = true);
  const tools = add(holder, "div", { className: "save" });
  add(tools, "button", { textContent: "SVG", title: "Save as SVG", onclick: () => save(asSvg(root), name, "svg") });
  add(tools, "button", { textContent: "PNG", title: "Save as PNG", onclick: async () => save(await asPng(root), name, "png") });
}

const asSvg = (root) => new Blob([new XMLSerializer().serializeToString(root)], { type: "image/svg+xml" });

async function asPng(root) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(asSvg(root)) });
  await image.decode();
  const canvas = new OffscreenCanvas(3 * image.width, 3 * image.height), pen = canvas.getContext("2d");
  pen.fillStyle = "white";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

function save(blob, name, ending) {
  const download = `${name.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 80)}.${ending}`;
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download }).click();
}

function showOnly(elements, chosen) {
  elements.forEach((element, i) => (element.hidden = i !== chosen));
  drawShown();
}

for (const select of document.querySelectorAll(".choice select")) {
  select.onchange = () => showOnly(select.closest(".choice").querySelectorAll("figure"), select.selectedIndex);
}
// For print, figures are drawn again at the paper's width, so that their text keeps its size.
for (const [event, printing] of [["beforeprint", true], ["afterprint", false]]) {
  addEventListener(event, () => {
    document.body.classList.toggle("printing", printing);
    drawShown();
  });
}
addEventListener("resize", drawShown);
drawShown();
