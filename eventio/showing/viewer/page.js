// What eventio adds to TensorBoard's page: visible spikes, whole downloads and quiet reloads.
(() => {
  const script = document.currentScript;
  const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

  // By default TensorBoard lets spikes run off the top of a chart. This unticks "Ignore outliers",
  // once for each browser, so that a later choice of the user's holds.
  try {
    if (!localStorage.eventioShowsOutliers) {
      const settings = JSON.parse(localStorage._tb_global_settings ?? "{}");
      localStorage._tb_global_settings = JSON.stringify({ ignoreOutliers: false, ...settings });
      localStorage._ignoreYOutliers = "false"; // for the older dashboards
      localStorage.eventioShowsOutliers = "true";
    }
  } catch {
    // A frame may have no storage.
  }

  // The JSON link is the address that the chart itself asks for, and would get its sample.
  for (const event of ["pointerdown", "click"]) {
    addEventListener(event, (happening) => {
      const link = happening.composedPath().find((x) => x.matches?.("a[href*='/scalars?']"));
      if (link && !link.search.includes("format=")) link.search += "&format=json";
    }, true);
  }

  // A reload builds the lists and cards anew, and a click whose target is replaced gets lost. So
  // none begins while a button is down or a menu is open, and no answer arrives while one is down.
  let isPressed = false;
  const release = () => setTimeout(() => (isPressed = false), 60); // once the click has been handled
  addEventListener("pointerdown", () => (isPressed = true), true);
  for (const event of ["pointerup", "pointercancel", "dragend"]) addEventListener(event, release, true);
  addEventListener("blur", release);
  addEventListener("pointermove", ({ buttons }) => buttons || !isPressed || release(), true);
  const isBusy = () => isPressed || document.querySelector(".cdk-overlay-backdrop");

  let isReloading = false;
  const send = XMLHttpRequest.prototype.send;
  XMLHttpRequest.prototype.send = function (...body) {
    if (isReloading) {
      const holdBack = async (happening) => {
        if (!isPressed || !happening.isTrusted) return;
        happening.stopImmediatePropagation();
        while (isPressed) await sleep(30);
        this.dispatchEvent(new ProgressEvent(happening.type));
      };
      this.addEventListener("load", holdBack, true);
    }
    return send.apply(this, body);
  };

  // The charts of the older dashboards fade while they load, and keep the axes of their first load.
  const steady = new CSSStyleSheet();
  steady.replaceSync(
    "vz-line-chart2[data-loading][data-loaded-once] { opacity: 1 }" +
      "[data-loaded-once] ~ #loading-spinner-container { display: none }",
  );
  const zoomed = new WeakSet();
  addEventListener("pointerup", (happening) => {
    const chart = happening.composedPath().find((x) => x.localName === "tf-line-chart-data-loader");
    if (chart) zoomed.add(chart);
  }, true);
  addEventListener("dblclick", (happening) => happening.composedPath().forEach((x) => zoomed.delete(x)), true);

  function* chartsIn(root) {
    for (const element of root.querySelectorAll("*")) {
      if (element.localName === "tf-line-chart-data-loader") yield element;
      else if (element.shadowRoot) yield* chartsIn(element.shadowRoot);
    }
  }

  function prepareCharts() {
    if (!/scalars/.test(location.hash)) return;
    for (const chart of chartsIn(document)) {
      chart.shadowRoot.adoptedStyleSheets = [steady];
      if (chart.getChart().isDataFitToDomain()) zoomed.delete(chart);
      chart._resetDomainOnNextLoad ||= !zoomed.has(chart);
    }
  }

  const quiet = new CSSStyleSheet();
  quiet.replaceSync("scalar-card .loading { display: none }");

  // TensorBoard reloads every 30 seconds at best. This presses its button when the logs have changed.
  (async () => {
    // The other dashboards lose their place in a reload.
    const keepsItsPlace = () => /^(#?$|#(timeseries|scalars|custom_scalars))/.test(location.hash);
    let shown = script.dataset.edition;
    let wasLoading = script.dataset.loading === "true";
    for (;;) {
      await sleep(400);
      const button = document.querySelector("app-header-reload button");
      if (document.hidden || !button || button.matches(".loading, :disabled")) continue;
      if (!(wasLoading || keepsItsPlace())) continue;
      try {
        const { edition, loading } = await (await fetch("eventio/edition")).json();
        if (isBusy()) continue;
        if (String(edition) !== shown) {
          isReloading = true;
          document.adoptedStyleSheets = [quiet];
          prepareCharts();
          button.dispatchEvent(new MouseEvent("click")); // a click that bubbles would close popups
        }
        [shown, wasLoading] = [String(edition), loading];
      } catch {
        await sleep(5000); // the server has gone
      }
    }
  })();
})();
