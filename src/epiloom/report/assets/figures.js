// A function for each kind of figure. Each returns its height, and what to say when the pointer is at x, y.

function drawPlot(root, figure, width) {
  const { series, x_spans: spans } = figure, names = series.map((each) => each.name);
  const colours = colouring(names, figure.colours), markOf = (name) => series[names.indexOf(name)].mark;
  const top = legend(root, names, colours, width, markOf);
  const height = Math.max(figure.wide ? 280 : 320, top + 230), bottom = height - AXIS, right = width - MARGIN;
  const xs = series.map((each) => each.x), ys = series.flatMap((each) => [each.y, each.y2]);
  const y = scale(extent([...ys, figure.y_guides], 0.04), bottom, top);
  const behind = shape(root, "g", {}), left = yAxis(root, y, right, figure.y_label, leastStep(ys));
  const x = scale(extent([...xs, figure.x_guides, ...spans.map(([, span]) => span)], spans.length ? 0.004 : 0.03), left, right);
  xAxis(root, x, top, bottom, figure.x_label, spans.length ? [] : xTicks(x, leastStep(xs)));
  let taken = -Infinity;
  spans.forEach(([name, [start, end]], i) => {
    if (i % 2) fill(behind, box(x(start), top, x(end) - x(start), bottom - top), SHADE);
    const middle = x((start + end) / 2), half = measure(name) / 2;
    if (middle - half < taken + 3) return;
    write(root, name, middle, bottom + 12, "middle", { fill: MUTED });
    taken = middle + half;
  });
  const guides = [
    ...figure.x_guides.filter(known).map((value) => `M${x(value)} ${top}V${bottom}`),
    ...figure.y_guides.filter(known).map((value) => `M${left} ${y(value)}H${right}`),
  ];
  stroke(root, guides.join(""), MUTED, 1, { "stroke-dasharray": "4 4" });

  const count = series.reduce((sum, each) => sum + (each.mark === "points" ? each.x.length : 0), 0);
  const size = count > 1500 ? 4 : count > 150 ? 5 : 7;
  const place = (each, i) => [x(each.x[i] + each.shift), y(each.y[i])];
  const curves = series.filter((each) => each.mark === "line");
  for (const mark of ["band", "points", "rings", "line"]) {
    for (const each of series.filter((one) => one.mark === mark)) {
      const colour = colours.get(each.name), runs = unbroken(each);
      const trace = (rows, edge) => rows.map((i) => at(x(each.x[i]), y(edge[i]))).join("L");
      if (mark === "points") {
        const faint = count > 150 && curves.some((curve) => curve.name === each.name);
        dots(root, runs.flat().map((i) => place(each, i)), colour, faint ? 3.5 : size, { opacity: faint ? 0.4 : 0.8 });
      } else if (mark === "rings") {
        rings(root, runs.flat().map((i) => place(each, i)), colour);
      } else if (mark === "band") {
        const outlines = runs.map((rows) => `M${trace(rows, each.y)}L${trace([...rows].reverse(), each.y2)}z`);
        fill(root, outlines.join(""), colour, { opacity: 0.16, stroke: colour, "stroke-width": each.x.length > 1 ? 0 : 12 });
      } else {
        const many = curves.length > 12 || runs.length > 12, round = { "stroke-linejoin": "round", "stroke-linecap": "round" };
        const d = runs.map((rows) => `M${trace(rows, each.y)}h.01`).join("");
        stroke(root, d, colour, each.x.length === 1 ? 9 : many ? 1 : 1.8, { ...round, opacity: many ? 0.7 : 1 });
      }
    }
  }

  function tip(px, py) {
    let nearest = null, least = 14;
    for (const each of series.filter((one) => one.mark !== "band")) {
      for (const i of unbroken(each).flat()) {
        const [cx, cy] = place(each, i), distance = Math.hypot(cx - px, cy - py);
        if (distance <= least) [nearest, least] = [[each, i], distance];
      }
    }
    if (!nearest) return [];
    const [each, i] = nearest, across = spans.length ? "" : `${figure.x_label}: ${number(each.x[i])}`;
    return [each.labels[i] ?? each.labels[0], each.name, across, `${figure.y_label}: ${number(each.y[i])}`];
  }
  return { height, tip };
}

// The runs of rows between missing values.
function unbroken({ mark, x, y, y2 }) {
  const runs = [[]];
  x.forEach((value, i) => (known(value) && known(y[i]) && (mark !== "band" || known(y2[i])) ? runs.at(-1).push(i) : runs.push([])));
  return runs.filter((rows) => rows.length);
}

function drawBars(root, figure, width) {
  const { series, categories, stacked } = figure, names = series.map(([name]) => name), lanes = stacked ? 1 : series.length;
  const colours = colouring(names, figure.colours), top = legend(root, series.length > 1 ? names : [], colours, width);
  const rows = lines(root, categories, top, width, 14 + 12 * lanes), thick = (rows.step * (rows.step > 6 ? 0.72 : 1)) / lanes;
  const bars = categories.flatMap((_, row) => {
    const ends = [0, 0]; // stacks grow away from zero on both sides
    return series.map(([name, values], lane) => {
      const value = values[row] ?? 0, side = Number(value > 0), from = stacked ? ends[side] : 0;
      ends[side] += value;
      return { name, from, to: from + value, y: rows.middle(row) + thick * ((stacked ? 0 : lane) - lanes / 2) };
    });
  });
  const x = scale(extent([0, bars.map((bar) => bar.to * 1.03)]), rows.left, width - MARGIN), gap = lanes > 1 && thick > 6 ? 1 : 0;
  xAxis(root, x, top, rows.bottom, figure.value_label, xTicks(x, leastStep(series.map(([, values]) => values))));
  fillAll(root, bars.map((bar) => [colours.get(bar.name), box(x(bar.from), bar.y, x(bar.to) - x(bar.from), thick - gap)]));
  const tell = (row) => [categories[row], ...series.map(([name, values]) => `${name}: ${number(values[row])}`)];
  return { height: rows.bottom + AXIS, tip: (_, py) => (rows.row(py) in categories ? tell(rows.row(py)) : []) };
}

function drawHeatmap(root, figure, width) {
  const { values, columns, limit } = figure, [least, most] = extent(values), signed = limit && least < 0;
  const [low, high] = limit ? [signed ? -limit : 0, limit] : [least, most];
  const stops = signed ? [[33, 102, 172], [247, 247, 247], [178, 24, 43]] : [[247, 251, 255], [107, 174, 214], [8, 48, 107]];
  const shades = Array.from({ length: 41 }, (_, i) => {
    const half = Number(i >= 20), share = i / 20 - half;
    return `rgb(${stops[half].map((from, c) => Math.round(from + (stops[half + 1][c] - from) * share))})`;
  });
  const shade = (value) => (known(value) ? shades[Math.max(0, Math.min(40, Math.round(((value - low) / (high - low)) * 40)))] : RULE);
  const key = measure(number(low)) + 6, gaps = values.some((row) => !row.every(known));
  write(root, shorten(figure.value_label, width), 0, 8);
  write(root, number(low), 0, 26, "start", { fill: MUTED });
  shades.forEach((colour, i) => fill(root, box(key + i * 3, 21, 3.5, 10), colour));
  write(root, number(high), key + 129, 26, "start", { fill: MUTED });
  if (gaps) {
    const start = key + 149 + measure(number(high));
    fill(root, box(start, 21, 10, 10), RULE);
    write(root, "no value", start + 15, 26, "start", { fill: MUTED });
  }
  const rows = lines(root, figure.rows, 42, width, 22), step = Math.min(70, (width - MARGIN - rows.left) / columns.length);
  const gap = Math.min(step, rows.step) > 8 ? 1 : -0.3;
  const cell = (row, column) => box(rows.left + column * step, 42 + row * rows.step, step - gap, rows.step - gap);
  fillAll(root, values.flatMap((cells, row) => cells.map((value, column) => [shade(value), cell(row, column)])));
  const level = widest(columns) < step - 4, room = level ? 12 : step < 6.5 ? 0 : Math.min(widest(columns), 170);
  (room ? columns : []).forEach((name, column) => {
    const middle = rows.left + (column + 0.5) * step;
    if (level) write(root, name, middle, rows.bottom + 12, "middle");
    else write(root, shorten(name, room), -rows.bottom - 6, middle, "end", { transform: "rotate(-90)", "font-size": Math.min(12, step + 1) });
  });

  function tip(px, py) {
    const row = rows.row(py), column = Math.floor((px - rows.left) / step);
    if (!(row in values && column in columns)) return [];
    return [figure.rows[row], columns[column], `${figure.value_label}: ${number(values[row][column])}`];
  }
  return { height: rows.bottom + room + 12, tip };
}

function drawTracks(root, figure, width) {
  const { track, start, end, state } = figure, names = [...new Set(track)], rowOf = new Map(names.map((name, row) => [name, row]));
  const colours = colouring(state, figure.colours), present = new Set(state);
  const top = legend(root, [...colours.keys()].filter((name) => present.has(name)), colours, width);
  const rows = lines(root, names, top, width, 24), thick = rows.step * (rows.step > 6 ? 0.74 : 1);
  const x = scale(extent([start, end]), rows.left, width - MARGIN);
  xAxis(root, x, top, rows.bottom, figure.x_label, xTicks(x));
  const piece = (i) => box(x(start[i]), rows.middle(rowOf.get(track[i])) - thick / 2, Math.max(0.3, x(end[i]) - x(start[i])), thick);
  fillAll(root, state.map((name, i) => [colours.get(name), piece(i)]));

  function tip(px, py) {
    const name = names[rows.row(py)], i = track.findIndex((each, j) => each === name && x(start[j]) <= px + 1 && px - 1 <= x(end[j]));
    return i < 0 ? [name] : [name, state[i], `${number(start[i])} to ${number(end[i])}`];
  }
  return { height: rows.bottom + AXIS, tip };
}

function drawRanges(root, figure, width) {
  const { labels, value, low, high, flagged } = figure, rows = lines(root, labels, 4, width, 20);
  const x = scale(extent([value, low, high], 0.04), rows.left, width - MARGIN), thick = Math.min(8, rows.step);
  xAxis(root, x, 4, rows.bottom, figure.value_label, xTicks(x));
  labels.forEach((_, row) => {
    const y = rows.middle(row);
    stroke(root, `M${x.from} ${y}H${x.to}`, SHADE);
    if (known(low[row]) && known(high[row])) fill(root, box(x(low[row]), y - thick / 2, x(high[row]) - x(low[row]), thick), "#b9c9d6");
    if (!known(value[row])) return;
    // A flagged value differs in shape too, for a black and white printer.
    if (flagged[row]) fill(root, `M${at(x(value[row]), y - 6)}l6 6-6 6-6-6z`, PALETTE[1]);
    else dots(root, [[x(value[row]), y]], INK, 6);
  });
  const tell = (row) => [labels[row], `${figure.value_label}: ${number(value[row])}`, `Range: ${number(low[row])} to ${number(high[row])}`];
  return { height: rows.bottom + AXIS, tip: (_, py) => (rows.row(py) in labels ? tell(rows.row(py)) : []) };
}

function drawUpset(root, figure, width) {
  const { sets, combinations, counts } = figure, floor = 200, rows = lines(root, sets, floor + 6, width, 22);
  const y = scale(extent([0, counts]), floor, 20), right = Math.min(width - MARGIN, Math.max(rows.left, 70) + 72 * counts.length);
  const left = yAxis(root, y, right, figure.value_label, 1, rows.left);
  const step = (right - left) / counts.length;
  combinations.forEach((members, column) => {
    const middle = left + (column + 0.5) * step, places = sets.map((_, row) => [middle, rows.middle(row)]);
    const joined = places.filter((_, row) => members.includes(sets[row]));
    fill(root, box(middle - step * 0.3, y(counts[column]), step * 0.6, floor - y(counts[column])), PALETTE[0]);
    write(root, number(counts[column]), middle, y(counts[column]) - 9, "middle");
    dots(root, places, GRID, 11);
    stroke(root, `M${joined.map((place) => at(...place)).join("L")}`, INK, 2);
    dots(root, joined, INK, 11);
  });
  return { height: rows.bottom + 6, tip: (px) => combinations[Math.floor((px - left) / step)] ?? [] };
}

const KINDS = { plot: drawPlot, bars: drawBars, heatmap: drawHeatmap, tracks: drawTracks, ranges: drawRanges, upset: drawUpset };
