// One chart's lines as Plotly's traces.

const MOST_RUNS_WITH_ALL_BANDS = 3;
const [TRIMMED_SHARE, BLOWN_UP] = [0.05, 1e6];
const isNumber = Number.isFinite;

// Plotly reads tags, entities and %{templates} in its labels.
const plain = (text) => text.replace(/[&<>%$]/g, (letter) => `&#${letter.charCodeAt(0)};`);
const number = (x) => (isNumber(x) ? String(Number(x.toPrecision(6))) : "none");

function drawChart(card, lines, data, isShown) {
  const toggle = (name) => card.querySelector(`[data-switch=${name}]`);
  const isOn = (name) => toggle(name).ariaPressed === "true";
  const log = { x: isOn("x"), y: isOn("y") };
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

  if (lines.some((line) => !data.keys[line.key][2].every(isShown))) {
    captions.add("⚠ a group's line is of all its runs, the filtered ones too");
  }

  const curves = lines.map((line) => curveOf(line, data, log));
  const [bulk, whole] = [extent(curves, TRIMMED_SHARE, log), extent(curves, 0, log)];
  const size = ([low, high]) => high - low;
  // One run that has blown up would flatten all the others.
  toggle("trim").ariaPressed ??= String(size(bulk) > 0 && size(whole) > BLOWN_UP * size(bulk));
  const isTrimmed = isOn("trim") && size(bulk) > 0 && size(bulk) < size(whole);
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
  if (isTrimmed) for (const trace of traces) trace.y = trace.y.map(tamed(bulk, trace, log));
  // Plotly would draw a constant rate of 0.0001 on an axis from -1 to 1.
  const around = !size(whole) && whole[0] && [0.5, 1.5].map((x) => x * whole[0]).sort((a, b) => a - b);
  const layout = layoutOf(log, isTrimmed ? bulk : around);
  // Only a new plot forgets the range that a reset goes back to.
  const plot = card.querySelector(".plot");
  const draw = plot.hadRange || layout.yaxis.range ? Plotly.newPlot : Plotly.react;
  plot.hadRange = layout.yaxis.range;
  return draw(plot, traces, layout, configOf(card));
}

// Plotly garbles a shape that reaches very far beyond the axis. Marks stay in sight.
function tamed([low, high], trace, log) {
  const reach = trace.marker?.symbol ? 0 : log.y ? Infinity : 1000 * (high - low);
  return (y) => Math.min(Math.max(y, low - reach), high + reach);
}

// The lowest and the highest value, without a share at either end of each line or edge.
function extent(curves, share, log) {
  let [low, high] = [Infinity, -Infinity];
  for (const values of curves.flatMap((curve) => [curve.y, ...curve.bands.flat()])) {
    const sorted = Float64Array.from(values.filter((y) => (log.y ? y > 0 : isNumber(y)))).sort();
    const cut = Math.floor(sorted.length * share);
    if (sorted.length) [low, high] = [Math.min(low, sorted[cut]), Math.max(high, sorted.at(-1 - cut))];
  }
  return [low, high];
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
    hovertemplate: `${name}<br><b>%{y:.6~g}</b> at %{x:,.10~g}${rest}<extra></extra>`,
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
  const marker = { symbol, size: 9, color: "white", line: { color: curve.colour, width: 1.6 } };
  const hovertemplate = "%{text}<extra></extra>";
  const hoverlabel = { bordercolor: curve.colour };
  return marks.length ? [{ x, y, text, mode: "markers", marker, hovertemplate, hoverlabel }] : [];
}

function layoutOf(log, yRange) {
  const [low, high] = (yRange || []).map((y) => (log.y ? Math.log10(y) : y));
  const range = yRange ? [low - 0.1 * (high - low), high + 0.1 * (high - low)] : undefined;
  const axis = (name) => ({
    type: log[name] ? "log" : "linear",
    uirevision: String(log[name]), // a zoom outlasts a filter, but not a change of scale
    automargin: true,
    gridcolor: "#eef0f4",
    zerolinecolor: "#d9dde5",
    minorloglabels: "complete",
    exponentformat: name === "x" ? "SI" : "e",
    minexponent: name === "x" ? 3 : 5,
  });
  return {
    xaxis: axis("x"),
    yaxis: { ...axis("y"), range },
    margin: { l: 46, r: 10, t: 24, b: 22 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: "#5b6472" },
    hovermode: "closest",
    hoverlabel: { bgcolor: "white", font: { color: "#1c2330" }, align: "left" },
    showlegend: false,
    // On a phone a swipe scrolls the page, until the zoom button is pressed.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    modebar: { uirevision: true },
  };
}

function configOf(card) {
  return {
    responsive: true,
    displaylogo: false,
    showTips: false,
    doubleClick: "reset",
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]], // none that sends data away
    toImageButtonOptions: { filename: card.dataset.tag.replace(/[^\p{L}\p{N}]+/gu, "-"), scale: 2 },
  };
}
