// A chart is drawn when it nears the screen, so that a page with hundreds opens at once.
function draw(box) {
  if (box.dataset.drawn) return;
  box.dataset.drawn = "yes";
  const spec = JSON.parse(box.nextElementSibling.textContent);
  const buttons = [["zoom2d", "pan2d", "resetScale2d", "toImage"]];
  Plotly.newPlot(box, spec.data, spec.layout, { responsive: true, displaylogo: false, modeBarButtons: buttons });
}
const boxes = document.querySelectorAll(".chart");
const watcher = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "400px" },
);
boxes.forEach((box) => watcher.observe(box));
addEventListener("beforeprint", () => boxes.forEach(draw));
