// Which values a chart's y axis shows, when one run has blown up and would flatten the others.

const isNumber = Number.isFinite;
const TRIMMED_SHARE = 0.05;
// A loss has blown up at so many times the healthy values. Any other tag may well grow that much.
const [BLOWN_UP, BLOWN_UP_IF_NO_LOSS] = [30, 1e6];
const size = ([low, high]) => high - low;

function extentOf(values) {
  return values.reduce(([low, high], y) => [Math.min(low, y), Math.max(high, y)], [Infinity, -Infinity]);
}

// Gives the range of all values, that of the trimmed chart, and whether to trim unasked.
function rangesOf(curves, log, isLoss) {
  const drawable = (values) => values.filter((y) => (log.y ? y > 0 : true) && isNumber(y));
  const series = curves.map((x) => [x.y, ...x.bands.flat()].map(drawable)).filter(([y]) => y.length);
  const whole = extentOf(series.flat(2));
  const largest = (values) => values.reduce((most, y) => Math.max(most, Math.abs(y)), 0);

  // Healthy is where any line began, and what the tamest line did in its first quarter.
  const beginnings = series.map(([y]) => largest(y.slice(0, 1)));
  const tamest = Math.min(...series.map(([y]) => largest(y.slice(0, y.length / 4 + 1))));
  const usual = Math.max(largest(beginnings), tamest);
  const limit = usual * (isLoss ? BLOWN_UP : BLOWN_UP_IF_NO_LOSS);
  if (usual > 0 && largest(whole) > limit && (!log.y || largest(whole) > BLOWN_UP_IF_NO_LOSS * usual)) {
    const sound = series.filter((edges) => largest(edges.flat()) <= limit).flat(2);
    const most = Math.max(1.5 * usual, largest(sound));
    const trimmed = extentOf(series.flat(2).filter((y) => Math.abs(y) <= most));
    if (size(trimmed) > 0) return { whole, trimmed, hasBlownUp: true };
  }
  const bulk = (values) => {
    const [sorted, cut] = [Float64Array.from(values).sort(), Math.floor(values.length * TRIMMED_SHARE)];
    return sorted.length ? [sorted[cut], sorted.at(-1 - cut)] : [];
  };
  return { whole, trimmed: extentOf(series.flat().flatMap(bulk)), hasBlownUp: false };
}
