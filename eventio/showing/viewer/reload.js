// TensorBoard reloads every 30 seconds at best. This presses its button when the logs have changed.
(async () => {
  // The other dashboards lose their place in a reload.
  const keepsItsPlace = () => /^(#?$|#(timeseries|scalars|custom_scalars))/.test(location.hash);
  let shown = document.currentScript.dataset.edition;
  let wasLoading = document.currentScript.dataset.loading === "true";
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 400));
    const button = document.querySelector("app-header-reload button");
    if (document.hidden || !button || button.matches(".loading, :disabled")) continue;
    if (!(wasLoading || keepsItsPlace())) continue;
    try {
      const { edition, loading } = await (await fetch("eventio/edition")).json();
      if (String(edition) !== shown) button.click();
      [shown, wasLoading] = [String(edition), loading];
    } catch {
      await new Promise((resolve) => setTimeout(resolve, 5000)); // the server has gone
    }
  }
})();
