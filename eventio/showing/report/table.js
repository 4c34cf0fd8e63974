// Sorting and filtering the table of runs.

const natural = new Intl.Collator("en", { numeric: true });
const numberIn = (cell) => Number(cell.dataset.number ?? NaN);

// Numbers, then text. What is missing or NaN comes last in either direction, and so does the result
// of a run that has diverged.
function sortBy(heading) {
  const table = heading.closest("table");
  const first = heading.dataset.role === "highest" ? "descending" : "ascending";
  const flipped = heading.ariaSort === "ascending" ? "descending" : "ascending";
  const order = heading.ariaSort ? flipped : first;
  for (const other of heading.parentNode.cells) other.ariaSort = other === heading ? order : null;

  const isText = (cell) => cell.textContent && !heading.dataset.role;
  const isLost = (cell) => heading.dataset.role && "diverged" in cell.parentNode.dataset;
  const rank = (cell) => (isNumber(numberIn(cell)) && !isLost(cell) ? 0 : isText(cell) ? 1 : 2);
  const compare = (a, b) => numberIn(a) - numberIn(b) || natural.compare(a.textContent, b.textContent);
  const rows = [...table.tBodies[0].rows].sort((one, other) => {
    const [a, b] = [one, other].map((row) => row.cells[heading.cellIndex]);
    return rank(a) - rank(b) || compare(a, b) * (order === "ascending" ? 1 : -1);
  });
  table.tBodies[0].append(...rows);
}

const SIGNS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

// What a condition may name: each column, and each setting that all runs share. A name gives a
// function from a row to its cell.
function fieldsOf(table) {
  const fields = new Map();
  const add = (name, cellOf) => fields.has(name.toLowerCase()) || fields.set(name.toLowerCase(), cellOf);
  for (const x of table.tHead.rows[0].cells) add(x.dataset.name, (row) => row.cells[x.cellIndex]);
  for (const x of document.querySelectorAll("#runs dt")) add(x.textContent, () => x.nextElementSibling);
  return fields;
}

const textOf = (cell) => (cell.querySelector(".run")?.title || cell.textContent).toLowerCase();

// Every part of the query must hold. A condition compares with a field, and any other word is looked
// for. Gives the test for a row, and a sentence on each part that cannot hold.
function rowFilter(table, query) {
  const [fields, rows] = [fieldsOf(table), [...table.tBodies[0].rows]];
  const longestFirst = (a, b) => b.length - a.length;
  const names = [...fields.keys()].sort(longestFirst);
  const [tests, troubles] = [[], []];
  let rest = query.toLowerCase();
  const take = (pattern) => {
    const match = rest.match(pattern);
    rest = rest.slice(match?.[0].length ?? 0);
    return match;
  };
  // A value with spaces needs no quotes if some run has it.
  const takeText = (known) => {
    const whole = known.find((x) => rest.startsWith(x) && /^($|[\s,])/.test(rest.slice(x.length)));
    if (whole) return (rest = rest.slice(whole.length)), whole;
    return take(/^(["'])(.*?)(\1|$)/)?.[2] ?? take(/^[^\s,]*/)[0];
  };

  while ((take(/^[\s,]*/), rest)) {
    const isCondition = (x, text = rest) => text.startsWith(x) && /^\s*([<>=]|!=)/.test(text.slice(x.length));
    const name = take(/^(["'])(.+?)\1(?=\s*([<>=]|!=))/)?.[2] ?? names.find((x) => isCondition(x));
    if (!fields.has(name)) {
      const word = name ?? takeText([]);
      const searched = [...fields.values()].filter((x) => !rows.some((row) => x(row).matches(".result")));
      const test = (row) => searched.some((cellOf) => textOf(cellOf(row)).includes(word));
      const unknown = name ?? word.match(/^(.+?)([<>=]|!=)/)?.[1];
      if (!rows.some(test)) troubles.push(unknown ? `No column or setting is named “${unknown}”.` : `No run has “${word}”.`);
      tests.push(test);
      continue;
    }
    if (isCondition(name)) rest = rest.slice(name.length);
    const [cellOf, sign] = [fields.get(name), take(/^\s*([<>!]?=|[<>])=?\s*/)[1]];
    const known = [...new Set(rows.map((row) => textOf(cellOf(row))))].filter(Boolean).sort(longestFirst);
    const wanted = [takeText(known)];
    // A comma is followed by a further value, unless another condition begins there.
    const beginsCondition = () => /^,\s*(["'].+?["']|[^\s,]+?)\s*([<>=]|!=)/.test(rest) || names.some((x) => isCondition(x, rest.replace(/^,\s*/, "")));
    while (!beginsCondition() && take(/^,\s*(?=\S)/)) wanted.push(takeText(known));
    if (!wanted[0]) continue; // it is still being typed
    if (sign in SIGNS && !isNumber(Number(wanted[0]))) troubles.push(`“${sign}” needs a number.`);
    tests.push((row) => meets(cellOf(row), sign, wanted));
  }
  return { passes: (row) => tests.every((test) => test(row)), troubles };
}

// This is `where` of queries/conditions.py, for a page that has no Python behind it.
function meets(cell, sign, wanted) {
  const text = textOf(cell);
  const value = Number(cell.dataset.number ?? (text || NaN));
  if (sign in SIGNS) return SIGNS[sign](value, Number(wanted[0]));
  const isSameNumber = (x) => [x, Math.fround(x)].includes(value) && Math.abs(value) < 2 ** 53;
  const equals = (x) => [text, cell.textContent.toLowerCase()].includes(x) || (x && isSameNumber(Number(x)));
  return wanted.some(equals) === (sign === "=");
}
