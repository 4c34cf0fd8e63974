// The card of a tag's tables: the rows of one step, or those of all steps that share a cell.

const ROWS_AT_FIRST = 200;

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// The rows of all tables in a step's template. Each maps its columns' names to its cells.
function rowsIn(template) {
  return (template.rows ??= all("table", template.content).flatMap((table) => {
    const names = all("th", table).map((heading) => heading.textContent);
    return [...table.tBodies[0].rows].map((row) => new Map(names.map((name, n) => [name, row.cells[n]])));
  }));
}

// A number that is shown rounded has all its digits in its title.
const exactText = (cell) => cell.title || cell.textContent;

function searchOf(card) {
  const words = card.querySelector("[type=search]").value.toLowerCase().split(/\s+/).filter(Boolean);
  return (row) => words.every((word) => [...row.values()].some((x) => x.textContent.toLowerCase().includes(word)));
}

// Each of `lines` has a `row`, and the cells that go `before` it, which `headings` name.
function gridOf(lines, total, headings = [], leftOut = undefined) {
  const names = [...new Set(lines.flatMap(({ row }) => [...row.keys()]))].filter((name) => name !== leftOut);
  const cellOf = (row, name, place) => {
    const cell = row.get(name)?.cloneNode(true) ?? element("td", { className: "none" });
    if (!cell.matches(".none")) Object.assign(cell, { column: name }, place ? {} : { tabIndex: 0 });
    return cell;
  };
  const lineOf = ({ row, before = () => [] }) => element("tr", {}, ...before(), ...names.map((name, n) => cellOf(row, name, n)));
  const isNumeric = (name) => lines.every(({ row }) => row.get(name)?.matches(".number, .none") ?? true);
  const head = [
    ...headings.map((name) => element("th", {}, name)),
    ...names.map((name) => element("th", { className: isNumeric(name) ? "number" : "" }, name)),
  ];
  const body = element("tbody", {}, ...lines.slice(0, ROWS_AT_FIRST).map(lineOf));
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...head)), body);

  const size = `${total.toLocaleString("en")} row${total === 1 ? "" : "s"}`;
  const tally = element("p", { className: "caption tally" }, lines.length < total ? `${lines.length.toLocaleString("en")} of ${size}` : size);
  if (lines.length > ROWS_AT_FIRST) {
    const more = element("button", { className: "toggle" }, `Show more than the first ${ROWS_AT_FIRST}`);
    more.addEventListener("click", () => {
      for (const line of lines.slice(ROWS_AT_FIRST)) body.append(lineOf(line));
      more.remove();
    });
    tally.append(more);
  }
  return [element("div", { className: "rows", hidden: !lines.length }, table), tally];
}

function stepGrid(card, template) {
  if (!template) return [];
  const rows = rowsIn(template);
  return gridOf(rows.filter(searchOf(card)).map((row) => ({ row })), rows.length);
}

// Shows the rows that have the followed cell, by step and then by run, in place of the one step.
function showFollowed(card) {
  const { followed } = card;
  card.classList.toggle("following", Boolean(followed));
  if (!followed) return card.querySelector(".followed .frame").replaceChildren();
  const hasIt = (row) => row.has(followed.column) && exactText(row.get(followed.column)) === followed.text;
  const lines = all("figure:not([hidden]) template", card)
    .sort((a, b) => a.dataset.at - b.dataset.at)
    .flatMap((template) => {
      const run = template.closest("figure").querySelector(".run");
      const step = template.dataset.label.replace("step ", "");
      const before = () => [step, run.cloneNode(true)].map((x) => element("td", { className: "place" }, x));
      return rowsIn(template).filter(hasIt).map((row) => ({ row, before }));
    });
  card.querySelector(".followed b").textContent = followed.column;
  card.querySelector(".followed q").textContent = followed.text;
  const matches = searchOf(card);
  const grid = gridOf(lines.filter(({ row }) => matches(row)), lines.length, ["step", "run"], followed.column);
  card.querySelector(".followed .frame").replaceChildren(...grid);
}

// Follows a cell, or with none goes back to the steps. The search that led to the cell is put aside.
function follow(card, cell) {
  const search = card.querySelector("[type=search]");
  const searched = card.followed?.searched ?? search.value;
  card.followed = cell && { column: cell.column, text: exactText(cell), searched };
  search.value = cell ? "" : searched;
  showStep(card);
  (cell ? card.querySelector(".back") : search).focus();
}

function chooseInTable(card, event) {
  const { type, key, target } = event;
  if (type === "keydown" && key === "Escape" && card.followed && !target.value) return follow(card);
  if (type === "click" && target.matches(".back")) return follow(card);
  const isChosen = type === "click" ? getSelection().isCollapsed : key === "Enter"; // a drag selects text
  if (!isChosen || target.column === undefined) return;
  event.preventDefault(); // or Enter would also press the button that gets the focus
  follow(card, target);
}
