// What is shown of the page, and when it is drawn.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function showStep(album) {
  const at = Number(album.querySelector("[type=range]").value);
  const label = album.querySelector(`template[data-at="${at}"]`)?.dataset.label ?? "";
  album.querySelector("output").textContent = label;
  for (const figure of all("figure:not([hidden])", album)) {
    const templates = all("template", figure);
    const latest = templates.findLast((x) => Number(x.dataset.at) <= at);
    const own = latest?.dataset.label ?? (templates.length ? "none shown yet" : "left out");
    figure.querySelector(".step").textContent = own === label ? "" : own;
    if (album.matches(".table")) {
      figure.querySelector(".frame").replaceChildren(...stepGrid(album, latest));
    } else if (figure.shown !== latest) {
      figure.querySelector(".frame").replaceChildren(latest?.content.cloneNode(true) ?? "");
      figure.shown = latest;
    }
  }
  if (album.matches(".table")) showFollowed(album);
}

function legendButton([, colour, rows, name], text) {
  const button = document.createElement("button");
  const swatch = Object.assign(document.createElement("i"), { className: "swatch" });
  swatch.style.background = colour;
  button.append(swatch, text);
  button.title = `${name}\nClick to hide or show; double-click to show alone`;
  return Object.assign(button, { rows });
}

(async () => {
  const data = await unpack(document.getElementById("numbers").textContent);
  const table = document.querySelector("#runs table");
  const [runFilter, tagFilter] = all("#run-filter, #tag-filter");
  const rows = all("tbody tr", table).sort((a, b) => a.dataset.row - b.dataset.row);
  const [cards, showAll] = [all(".card"), document.getElementById("show-all")];

  const legend = data.legend.map(([key, text]) => legendButton(data.keys[key], text));
  document.getElementById("legend").append(...legend);

  const [switchedOff, inView, stale] = [new Set(), new Set(), new Set()];
  const isShown = (row) => !rows[row].hidden && !switchedOff.has(Number(row));
  const rowsOf = (line) => data.keys[line.key][2];

  // A group's line is of all its runs. While some are hidden, the others are drawn in its place.
  function linesIn(card) {
    const whole = data.charts[card.dataset.chart].filter((line) => rowsOf(line).every(isShown));
    const drawn = new Set(whole.flatMap(rowsOf));
    const isAlone = (line) => rowsOf(line).every((row) => isShown(row) && !drawn.has(row));
    const members = data.members[card.dataset.chart].filter(isAlone);
    return [...whole, ...members.map((line) => ({ ...line, isMember: true }))];
  }

  function draw(card) {
    stale.delete(card);
    if (card.matches(".scatter")) return drawScatter(card, data.charts[card.dataset.chart], data, isShown);
    return card.matches(".chart") ? drawChart(card, linesIn(card), data) : showStep(card);
  }

  // One card at a time, so that the page answers meanwhile.
  let isDrawing = false;
  async function drawWhatIsInView() {
    if (isDrawing) return;
    isDrawing = true;
    try {
      for (let card; (card = cards.find((x) => inView.has(x) && stale.has(x))); ) {
        await draw(card);
        await new Promise((resolve) => setTimeout(resolve));
      }
    } finally {
      isDrawing = false;
    }
  }

  function filterCards() {
    const words = tagFilter.value.toLowerCase().split(/\s+/);
    for (const card of cards) {
      const matches = words.every((word) => (card.dataset.tag ?? card.dataset.setting).toLowerCase().includes(word));
      const inIt = () => (card.matches(".chart") ? linesIn(card) : all("figure:not([hidden])", card));
      const hasRuns = card.matches(".scatter") ? rows.some((_, row) => isShown(row)) : inIt().length;
      card.hidden = !(matches && hasRuns);
    }
    for (const folder of all(".folder")) {
      folder.hidden = !folder.querySelector(".card:not([hidden])");
      folder.open ||= Boolean(tagFilter.value);
    }
    document.getElementById("nothing").hidden = cards.some((card) => !card.hidden);
  }

  function filterRuns() {
    const { passes, troubles } = rowFilter(table, runFilter.value);
    rows.forEach((row, number) => {
      row.hidden = !passes(row);
      row.classList.toggle("off", switchedOff.has(number));
    });
    for (const figure of all("figure")) figure.hidden = !isShown(figure.dataset.row);
    for (const button of legend) {
      button.hidden = button.rows.every((row) => rows[row].hidden);
      button.ariaPressed = String(button.rows.some(isShown));
    }
    const shown = rows.filter((_, row) => isShown(row)).length;
    const total = `${rows.length} run${rows.length > 1 ? "s" : ""}`;
    document.getElementById("run-count").textContent = shown < rows.length ? `${shown} of ${total}` : total;
    const isEmpty = rows.every((row) => row.hidden) && !troubles.length;
    document.getElementById("filter-trouble").textContent = isEmpty ? "No run meets all of that." : troubles.join(" ");
    showAll.hidden = shown === rows.length;
    filterCards();
    redraw(cards);
  }

  function redraw(some) {
    for (const card of some) stale.add(card);
    drawWhatIsInView();
  }

  // Back returns to the list of findings, with the filters as they were.
  function rememberPlace() {
    const place = { runs: runFilter.value, tags: tagFilter.value, off: [...switchedOff], scrollY };
    try {
      history.replaceState(place, "");
      history.pushState(null, "");
    } catch {} // a notebook's frame has no history of its own
  }

  function returnTo(place) {
    [runFilter.value, tagFilter.value] = [place.runs, place.tags];
    switchedOff.clear();
    place.off.forEach((row) => switchedOff.add(row));
    for (const card of cards) card.finding = undefined;
    filterRuns();
    scrollTo(0, place.scrollY);
  }

  function reveal(card, { row, finding }) {
    rememberPlace();
    for (const other of cards) other.finding = other === card ? Number(finding) : undefined;
    card.zoom = {};
    if (!isShown(row)) switchedOff.clear(), (runFilter.value = "");
    if (card.hidden) tagFilter.value = "";
    filterRuns();
    card.closest(".folder").open = true;
    card.scrollIntoView({ block: "center" });
    card.animate({ boxShadow: ["0 0 0 3px #2563eb", "0 0 0 3px transparent"] }, 2500);
  }

  const on = (elements, event, action) =>
    elements.forEach((x) => x.addEventListener(event, (happening) => action(x, happening)));
  on([runFilter], "input", filterRuns);
  on([tagFilter], "input", filterCards);
  on(all("th", table), "click", sortBy);
  on(all(".album"), "input", showStep);
  for (const event of ["click", "keydown"]) on(all(".album.table"), event, chooseInTable);
  on(legend, "click", (button, { detail }) => {
    if (detail === 2) rows.forEach((_, row) => switchedOff.add(row));
    const wasOn = button.rows.some(isShown);
    for (const row of button.rows) wasOn ? switchedOff.add(row) : switchedOff.delete(row);
    if (switchedOff.size === rows.length) switchedOff.clear();
    filterRuns();
  });
  on(all("[data-switch]"), "click", (button) => {
    const [card, name] = [button.closest(".card"), button.dataset.switch];
    [button.ariaPressed, button.wasPressed] = [String(button.ariaPressed !== "true"), true];
    card.zoom = { ...card.zoom, [name === "x" ? "x" : "y"]: undefined };
    redraw([card]);
  });
  on(cards, "stale", (card) => redraw([card]));
  on([showAll], "click", () => {
    switchedOff.clear();
    runFilter.value = "";
    filterRuns();
  });
  on(all("#full-names"), "click", (button) => {
    const inFull = button.ariaPressed !== "true";
    button.ariaPressed = String(inFull);
    for (const x of all("#runs .run > span")) x.textContent = inFull ? x.parentNode.title : x.dataset.label;
  });
  on([window], "popstate", (_, { state }) => state && returnTo(state));
  on([matchMedia("(prefers-color-scheme: dark)")], "change", () => redraw(cards));
  on([window], "beforeprint", () => {
    document.documentElement.classList.add("printed");
    for (const card of cards.filter((x) => !x.hidden)) (card.isPrinted = true), draw(card);
  });
  on([window], "afterprint", () => {
    document.documentElement.classList.remove("printed");
    for (const card of cards) card.isPrinted = false;
    redraw(cards);
  });
  on(all(".findings a[href]"), "click", (link, click) => {
    click.preventDefault(); // in a notebook's frame, the link would lead to the notebook
    reveal(document.querySelector(link.getAttribute("href")), link.parentNode.dataset);
  });
  on(all(".figures"), "click", (_, { target }) => {
    if (target.tagName === "IMG") target.closest("figure").classList.toggle("large");
  });

  const watcher = new IntersectionObserver(
    (changes) => {
      for (const x of changes) x.isIntersecting ? inView.add(x.target) : inView.delete(x.target);
      drawWhatIsInView();
    },
    { rootMargin: "200px" },
  );
  cards.forEach((card) => watcher.observe(card));
  filterRuns();
})();
