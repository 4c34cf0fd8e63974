// One chart's lines or points as Plotly's traces.
// A card keeps its `zoom`, the `finding` that it singles out, and whether `isPrinted`.

const MOST_RUNS_WITH_ALL_BANDS = 3;
const PRINTED_WIDTH = 660; // pixels, which fit on A4 and on Letter

// Plotly reads tags, entities and %{templates} in its labels.
const plain = (text) => text.replace(/[&<>%$]/g, (letter) => `&#${letter.charCodeAt(0)};`);
const number = (x) => (isNumber(x) ? String(Number(x.toPrecision(6))) : "none");

const themeOf = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Whether a switch is on. Until the user has pressed it, it follows `byDefault`.
function isOn(card, name, byDefault = false) {
  const toggle = card.querySelector(`[data-switch=${name}]`);
  if (toggle && !toggle.wasPressed) toggle.ariaPressed = String(byDefault);
  return toggle?.ariaPressed === "true";
}

function drawChart(card, lines, data) {
  const log = { x: isOn(card, "x"), y: isOn(card, "y") };
  const isHistogram = lines.some((line) => line.bands?.length > 1);
  const crowded = isHistogram && lines.length > MOST_RUNS_WITH_ALL_BANDS;
  const captions = new Set();
  if (isHistogram) {
    captions.add(
      crowded
        ? `median and 90% of the values; show at most ${MOST_RUNS_WITH_ALL_BANDS} runs for 50% and all`
        : "median; 50%, 90% and all of the values",
    );
  }

  if (lines.some((line) => line.isMember)) captions.add("a group that is partly hidden is drawn as its runs");

  const curves = lines.map((line) => curveOf(line, data, log));
  const { whole, trimmed, hasBlownUp } = rangesOf(curves, log, "loss" in card.dataset);
  const isTrimmed = isOn(card, "trim", hasBlownUp) && size(trimmed) > 0 && size(trimmed) < size(whole);
  if (isTrimmed) captions.add(`trimmed: values reach from ${whole.map(number).join(" to ")}`);

  const floor = log.y ? whole[0] : -Infinity;
  const traces = [
    ...curves.flatMap((x) => (crowded ? [x.bands[1]] : x.bands).map((y) => bandOf(x, y, floor))),
    ...curves.flatMap((curve) => linesOf(curve, captions)),
    ...curves.flatMap((curve) => marksOf(curve, data, captions)),
  ];
  if (curves.some((curve) => curve.hasGaps)) {
    captions.add(`not drawn: NaN and infinity${log.x || log.y ? ", zero and below" : ""}`);
  }
  const caption = card.querySelector(".caption");
  const parts = [...(caption.firstChild === caption.lastChild ? [] : [""]), ...captions];
  caption.lastChild.textContent = parts.join(" · ");
  if (isTrimmed) for (const trace of traces) trace.y = trace.y.map(tamed(trimmed, trace, log));
  // Plotly would draw a constant rate of 0.0001 on an axis from -1 to 1.
  const around = !size(whole) && whole[0] && [0.5, 1.5].map((x) => x * whole[0]).sort((a, b) => a - b);
  const layout = layoutOf(card, log, isTrimmed ? trimmed : around);
  // With nothing to draw, as for a loss that is NaN throughout, the axis would not reach the steps.
  if (!isNumber(whole[0]) && !log.x) layout.xaxis.range ??= extentOf(curves.flatMap((x) => x.x)).map((x, end) => x + end - 0.5);
  return plot(card, traces, { ...layout, ...notesOf(curves, card.finding, data, log, isTrimmed && trimmed) });
}

function drawScatter(card, { points, categories, log: fitting, sign }, data, isShown) {
  const log = { x: isOn(card, "x", fitting.x), y: isOn(card, "y", fitting.y) };
  const shown = points.filter(([row]) => isShown(row));
  const [sound, lost] = [true, false].map((has) => shown.filter(([, , y]) => (y !== null) === has));
  const traceOf = (some, y, words, symbol) => ({
    x: some.map(([, x]) => x),
    y: some.map(y),
    text: some.map(([row, x, y]) => `<b>${words(y)}</b> at ${plain(categories[x] ?? number(x))}<br>${plain(data.keys[row][0])}`),
    mode: "markers",
    marker: { symbol, size: 8, opacity: 0.85, color: some.map(([row]) => data.keys[row][1]) },
    hovertemplate: "%{text}<extra></extra>",
  });
  const layout = layoutOf(card, log);
  const [lowest, highest] = extentOf(shown.map(([, x]) => x));
  const minorloglabels = highest > 100 * lowest ? "none" : "complete";
  Object.assign(layout.xaxis, { exponentformat: "e", minexponent: 5, minorloglabels, zeroline: false });
  const placeless = shown.filter(([, x, y]) => (log.x && x <= 0) || (log.y && y !== null && y <= 0)).length;
  const remarks = [shown.length < points.length && "the correlation is of all runs", placeless && `${placeless} not shown on a log axis`];
  card.querySelector(".caption").lastChild.textContent = ["", ...remarks.filter(Boolean)].join(" · ");
  if (categories.length) {
    const ticktext = categories.map((x) => plain(x.length > 16 ? `…${x.slice(-15)}` : x));
    Object.assign(layout.xaxis, { tickvals: [...categories.keys()], ticktext });
    layout.xaxis.range ??= [-0.5, categories.length - 0.5];
  }
  // Those that have diverged lie at the bad edge, on an axis of their own.
  layout.yaxis2 = { overlaying: "y", range: [0, 1], visible: false, fixedrange: true };
  const atEdge = { ...traceOf(lost, () => Number(sign >= 0), () => "diverged", "x"), yaxis: "y2", cliponaxis: false };
  return plot(card, [traceOf(sound, ([, , y]) => y, number, "circle"), atEdge], layout);
}

function plot(card, traces, layout) {
  const element = card.querySelector(".plot");
  const isNew = !element.data;
  const drawn = Plotly.react(element, traces, layout, configOf(card));
  if (isNew) {
    element.on("plotly_relayout", (change) => {
      for (const name of ["x", "y"]) {
        const range = [0, 1].map((end) => change[`${name}axis.range[${end}]`] ?? element.layout[`${name}axis`].range[end]);
        if (Object.keys(change).some((key) => key.startsWith(`${name}axis.range`))) card.zoom = { ...card.zoom, [name]: range };
      }
    });
    element.on("plotly_doubleclick", () => resetZoom(card));
  }
  return drawn;
}

function resetZoom(card) {
  card.zoom = {};
  card.dispatchEvent(new Event("stale"));
}

// What is written into a chart: how many of its runs a group's line is of, and the one finding.
function notesOf(curves, finding, data, log, trimmed) {
  const along = (name, value) => (log[name] ? Math.log10(value) : value);
  const [annotations, shapes] = [[], []];
  for (const { x, y, counts, runs, colour, marks } of curves) {
    const last = y.findLastIndex((value) => isNumber(value) && !(trimmed && (value < trimmed[0] || value > trimmed[1])));
    if (counts?.[last] < runs) {
      const place = { x: along("x", x[last]), y: along("y", y[last]), xanchor: "right", yanchor: "bottom" };
      annotations.push({ ...place, text: `${counts[last]} of ${runs}`, showarrow: false, font: { color: colour } });
    }
    for (const [at, what, row] of (marks ?? []).filter((mark) => mark[3] === finding)) {
      const line = { color: themeOf("bad"), width: 1.5, dash: "dash" };
      shapes.push({ type: "line", x0: at, x1: at, yref: "paper", y0: 0, y1: 1, line });
      const text = `<b>${what}</b> at ${at.toLocaleString("en")}: ${plain(data.keys[row][0])}`;
      const xanchor = at > (x[0] + x.at(-1)) / 2 ? "right" : "left";
      const look = { showarrow: false, font: { color: themeOf("bad") }, bgcolor: themeOf("bad-ground") };
      annotations.push({ x: along("x", at), yref: "paper", y: 1, yanchor: "bottom", xanchor, text, ...look });
    }
  }
  return { annotations, shapes };
}

// Plotly garbles a shape that reaches very far beyond the axis. Marks stay in sight.
function tamed([low, high], trace, log) {
  const reach = trace.marker?.symbol ? 0 : log.y ? Infinity : 1000 * (high - low);
  return (y) => Math.min(Math.max(y, low - reach), high + reach);
}

function curveOf(line, data, log) {
  const [label, colour] = data.keys[line.key];
  const drawable = (axis) => (value) => (log[axis] && value <= 0 ? NaN : value);
  const x = data.column(line.x).map(drawable("x"));
  const y = data.column(line.y).map((value, i) => (isNumber(x[i]) ? drawable("y")(value) : NaN));
  const bands = (line.bands ?? []).map((band) => band.map(data.column));
  const counts = line.counts && data.column(line.counts);
  return { ...line, name: plain(label), colour, x, y, bands, counts, hasGaps: !y.every(isNumber) };
}

// A closed outline for each stretch that has both edges. On a log scale it reaches down to `floor`.
function bandOf(curve, [low, high], floor) {
  const [x, y] = [[], []];
  let stretch = [];
  for (let i = 0; i <= low.length; i++) {
    if (isNumber(curve.x[i] + low[i]) && high[i] >= floor) {
      stretch.push(i);
    } else if (stretch.length) {
      for (const row of stretch) x.push(curve.x[row]), y.push(high[row]);
      for (const row of stretch.reverse()) x.push(curve.x[row]), y.push(Math.max(low[row], floor));
      x.push(NaN), y.push(NaN);
      stretch = [];
    }
  }
  const look = { mode: "lines", fill: "toself", fillcolor: `${curve.colour}26`, line: { width: 0 } };
  return { x, y, ...look, hoverinfo: "skip" };
}

function linesOf(curve, captions) {
  const { x, y, name, colour, counts, runs } = curve;
  const line = { color: colour, width: curve.faint ? 1 : 1.6 };
  const common = { x, name, mode: "lines", line, ...hoverOf(curve) };
  if (curve.faint) return [{ ...common, y, opacity: 0.25 }];

  const only = (wanted) => y.map((value, i) => (wanted(i) ? value : NaN));
  const isShort = (i) => counts?.[i] < runs && isNumber(y[i]);
  const traces = [{ ...common, y: only((i) => !isShort(i)) }];
  if (y.some((_, i) => isShort(i))) {
    const joined = only((i) => isShort(i - 1) || isShort(i) || isShort(i + 1));
    traces.push({ ...common, y: joined, line: { ...line, dash: "dot" } });
    captions.add("dotted: fewer runs");
  }
  const isApart = (i, other) => !isNumber(y[other]) || x[other] === x[i];
  const alone = only((i) => isApart(i, i - 1) && isApart(i, i + 1)); // no line shows these
  if (alone.some(isNumber)) {
    const [below, above] = (curve.bands[0] ?? []).map((edge) =>
      edge.map((value, i) => Math.abs(value - alone[i])),
    );
    const error_y = below && { array: above, arrayminus: below, color: colour, thickness: 1 };
    const marker = { color: colour, size: 6 };
    traces.push({ ...common, y: alone, mode: "markers", marker, error_y });
  }
  return traces;
}

function hoverOf({ name, y, bands, counts, runs, faint }) {
  const range = ([low, high], i) => `${number(low[i])} to ${number(high[i])}`;
  const shares = ["all", "90%", "50%"];
  const details = (_, i) =>
    counts
      ? `<br>${counts[i]} of ${runs} runs${counts[i] > 1 ? `, ${range(bands[0], i)}` : ""}`
      : bands.map((band, n) => `<br>${shares[n]}: ${range(band, i)}`).join("");
  const rest = bands.length ? "%{text}" : faint ? ", as logged" : "";
  return {
    text: bands.length ? y.map(details) : undefined,
    hovertemplate: `<b>%{y:.6~g}</b> at %{x:,.10~g}${rest}<br>${name}<extra></extra>`,
  };
}

// Restarts, findings and a divergence, each on the line's nearest point.
function marksOf(curve, data, captions) {
  const rows = curve.y.map((_, i) => i).filter((i) => isNumber(curve.y[i]));
  if (curve.faint || !rows.length) return [];
  const distance = (i, x) => Math.abs(curve.x[i] - x);
  const nearest = (x) => rows.reduce((a, b) => (distance(b, x) < distance(a, x) ? b : a));
  const marks = (curve.marks ?? []).map(([x, what, row]) => ({
    x: what === "non-finite" ? curve.x[nearest(x)] : x, // or it would pass for a value
    y: curve.y[nearest(x)],
    text: `${plain(data.keys[row][0])}<br><b>${what}</b> at ${x.toLocaleString("en")}`,
    symbol: { restart: "diamond", fork: "square" }[what] ?? "triangle-up",
  }));
  if (curve.diverged) {
    const [x, y] = [curve.x[rows.at(-1)], curve.y[rows.at(-1)]];
    marks.push({ x, y, text: `${curve.name}<br><b>diverged</b>`, symbol: "x" });
  }
  const meanings = {
    diamond: "◇ restart",
    square: "□ fork",
    "triangle-up": "△ finding",
    x: "✕ diverged",
  };
  for (const mark of marks) captions.add(meanings[mark.symbol]);
  const [x, y, text, symbol] = ["x", "y", "text", "symbol"].map((key) => marks.map((m) => m[key]));
  const marker = { symbol, size: 9, color: themeOf("card"), line: { color: curve.colour, width: 1.6 } };
  const hovertemplate = "%{text}<extra></extra>";
  const hoverlabel = { bordercolor: curve.colour };
  return marks.length ? [{ x, y, text, mode: "markers", marker, hovertemplate, hoverlabel }] : [];
}

function layoutOf(card, log, yRange) {
  const [low, high] = (yRange || []).map((y) => (log.y ? Math.log10(y) : y));
  const range = yRange ? [low - 0.1 * (high - low), high + 0.1 * (high - low)] : undefined;
  const axis = (name) => ({
    type: log[name] ? "log" : "linear",
    range: card.zoom?.[name]?.slice() ?? (name === "y" ? range : undefined),
    automargin: true,
    gridcolor: themeOf("grid"),
    zerolinecolor: themeOf("rule"),
    minorloglabels: "complete",
    exponentformat: name === "x" ? "SI" : "e",
    minexponent: name === "x" ? 3 : 5,
  });
  return {
    xaxis: axis("x"),
    yaxis: axis("y"),
    width: card.isPrinted ? PRINTED_WIDTH : undefined,
    paper_bgcolor: themeOf("card"),
    plot_bgcolor: themeOf("card"),
    margin: { l: 46, r: 10, t: 24, b: 22 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: themeOf("quiet") },
    hovermode: "closest",
    hoverlabel: { bgcolor: themeOf("card"), font: { color: themeOf("ink") }, align: "left" },
    showlegend: false,
    // On a phone a swipe scrolls the page, until the zoom button is pressed.
    dragmode: card.querySelector(".plot").layout?.dragmode ?? (matchMedia("(pointer: coarse)").matches ? false : "zoom"),
  };
}

function configOf(card) {
  const reset = { name: "Reset axes", icon: Plotly.Icons.home, click: () => resetZoom(card) };
  return {
    responsive: true,
    displaylogo: false,
    showTips: false,
    doubleClick: false,
    modeBarButtons: [["zoom2d", "pan2d", reset, "toImage"]], // none that sends data away
    toImageButtonOptions: { filename: (card.dataset.tag ?? card.dataset.setting).replace(/[^\p{L}\p{N}]+/gu, "-"), scale: 2 },
  };
}
