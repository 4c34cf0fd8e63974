// What is shown of the page, and when it is drawn.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function showStep(album) {
  const at = Number(album.querySelector("input").value);
  const label = album.querySelector(`template[data-at="${at}"]`)?.dataset.label ?? "";
  album.querySelector("output").textContent = label;
  for (const figure of all("figure:not([hidden])", album)) {
    const templates = all("template", figure);
    const latest = templates.findLast((x) => Number(x.dataset.at) <= at);
    const own = latest?.dataset.label ?? (templates.length ? "none shown yet" : "left out");
    figure.querySelector(".step").textContent = own === label ? "" : own;
    if (figure.shown !== latest) {
      figure.querySelector(".frame").replaceChildren(latest?.content.cloneNode(true) ?? "");
      figure.shown = latest;
    }
  }
}

function legendButton([, colour, rows], text) {
  const button = document.createElement("button");
  const swatch = Object.assign(document.createElement("i"), { className: "swatch" });
  swatch.style.background = colour;
  button.append(swatch, text);
  button.title = "Click to hide or show; double-click to show alone";
  return Object.assign(button, { rows });
}

(async () => {
  const data = await unpack(document.getElementById("numbers").textContent);
  const table = document.querySelector("#runs table");
  const [runFilter, tagFilter] = all("#run-filter, #tag-filter");
  const [rows, cards] = [all("tbody tr", table), all(".card")];

  const legend = data.legend.map(([key, text]) => legendButton(data.keys[key], text));
  document.getElementById("legend").append(...legend);

  const [switchedOff, inView, stale] = [new Set(), new Set(), new Set()];
  const isShown = (row) => !rows[row].hidden && !switchedOff.has(Number(row));
  const linesIn = (card) => data.charts[card.dataset.chart].filter((x) => data.keys[x.key][2].some(isShown));

  // One card at a time, so that the page answers meanwhile.
  let isDrawing = false;
  async function drawWhatIsInView() {
    if (isDrawing) return;
    isDrawing = true;
    try {
      for (let card; (card = cards.find((x) => inView.has(x) && stale.has(x))); ) {
        stale.delete(card);
        await (card.dataset.chart ? drawChart(card, linesIn(card), data, isShown) : showStep(card));
        await new Promise((resolve) => setTimeout(resolve));
      }
    } finally {
      isDrawing = false;
    }
  }

  function filterCards() {
    const words = tagFilter.value.toLowerCase().split(/\s+/);
    for (const card of cards) {
      const matches = words.every((word) => card.dataset.tag.toLowerCase().includes(word));
      const hasRuns = card.dataset.chart ? linesIn(card).length : all("figure:not([hidden])", card).length;
      card.hidden = !(matches && hasRuns);
    }
    for (const folder of all(".folder")) {
      folder.hidden = !folder.querySelector(".card:not([hidden])");
      folder.open ||= Boolean(tagFilter.value);
    }
    document.getElementById("nothing").hidden = cards.some((card) => !card.hidden);
  }

  function filterRuns() {
    const passes = rowFilter(table, runFilter.value);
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
    filterCards();
    cards.forEach((card) => stale.add(card));
    drawWhatIsInView();
  }

  function reveal(card, row) {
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
  on(legend, "click", (button, { detail }) => {
    if (detail === 2) rows.forEach((_, row) => switchedOff.add(row));
    const wasOn = button.rows.some(isShown);
    for (const row of button.rows) wasOn ? switchedOff.add(row) : switchedOff.delete(row);
    if (switchedOff.size === rows.length) switchedOff.clear();
    filterRuns();
  });
  on(all(".toggle"), "click", (button) => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    stale.add(button.closest(".card"));
    drawWhatIsInView();
  });
  on(all(".findings a[href]"), "click", (link, click) => {
    click.preventDefault(); // in a notebook's frame, the link would lead to the notebook
    reveal(document.querySelector(link.getAttribute("href")), link.parentNode.dataset.row);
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
