// Sorting and filtering the table of runs.

const natural = new Intl.Collator("en", { numeric: true });
const numberIn = (cell) => Number(cell.dataset.number ?? NaN);

// Numbers, then text. What is missing or NaN comes last in either direction.
function sortBy(heading) {
  const table = heading.closest("table");
  const first = heading.dataset.role === "highest" ? "descending" : "ascending";
  const flipped = heading.ariaSort === "ascending" ? "descending" : "ascending";
  const order = heading.ariaSort ? flipped : first;
  for (const other of heading.parentNode.cells) other.ariaSort = other === heading ? order : null;

  const isText = (cell) => cell.textContent && !heading.dataset.role;
  const rank = (cell) => (isNumber(numberIn(cell)) ? 0 : isText(cell) ? 1 : 2);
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

// Every word must hold. One that names a column compares with it; any other is looked for.
function rowFilter(table, query) {
  const headings = [...table.tHead.rows[0].cells];
  const tidy = query.toLowerCase().replace(/\s*([<>!]?=|[<>])=?\s*/g, "$1");
  const words = tidy.replace(/,\s+(?=[^\s<>=]+(\s|$))/g, ",").split(/,?\s+/);
  const tests = words.filter(Boolean).map((word) => {
    const [, name, sign, wanted] = word.match(/^(.+?)([<>!]?=|[<>])(.+)$/) ?? [];
    const column = headings.findIndex((x) => x.dataset.name.toLowerCase() === name);
    if (column < 0) {
      const searched = headings.filter((x) => !x.dataset.role).map((x) => x.cellIndex);
      return (row) => searched.some((n) => row.cells[n].textContent.toLowerCase().includes(word));
    }
    return (row) => {
      const text = row.cells[column].textContent.toLowerCase();
      const value = Number(row.cells[column].dataset.number ?? (text || NaN));
      if (sign in SIGNS) return SIGNS[sign](value, Number(wanted));
      // This is `where` of queries/conditions.py, for a page that has no Python behind it.
      const isSameNumber = (x) => [x, Math.fround(x)].includes(value) && Math.abs(value) < 2 ** 53;
      const equals = (x) => x === text || isSameNumber(Number(x));
      return wanted.split(",").filter(Boolean).some(equals) === (sign === "=");
    };
  });
  return (row) => tests.every((test) => test(row));
}
