// For every page: a matrix's folding and arrow keys, and a log's scrolling.
// Listeners sit on the document, so a matrix can be swapped for a newer one.
"use strict";

function prepareMatrix(matrix) {
  const scroller = matrix.querySelector(".scroller");
  const folding = matrix.querySelector(".folding");
  if (folding && scroller.scrollWidth > scroller.clientWidth) folding.checked = true;
  // One tab stop for the whole grid; the arrows move within it.
  matrix.querySelectorAll("a.tile").forEach((tile, place) => (tile.tabIndex = place ? -1 : 0));
}

function neighbourOf(tile, key) {
  const [down, right] = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[key] ?? [];
  if (down === undefined) return null;
  const rows = tile.closest("table").rows;
  let row = tile.closest("tr").rowIndex;
  let column = tile.closest("td").cellIndex;
  for (let cell; (cell = rows[(row += down)]?.cells[(column += right)]); ) {
    const next = cell.querySelector("a.tile");
    if (next?.offsetParent) return next;
  }
  return null;
}

function makeTabStop(tile) {
  tile.closest("table").querySelectorAll("a.tile[tabindex='0']").forEach((stop) => (stop.tabIndex = -1));
  tile.tabIndex = 0;
}

function showCause(log) {
  const cause = log.querySelector("mark");
  log.scrollTop = cause ? cause.offsetTop - log.clientHeight / 3 : log.scrollHeight;
}

document.querySelectorAll(".matrix").forEach(prepareMatrix);

document.addEventListener("focusin", ({ target }) => target.matches("a.tile") && makeTabStop(target));

document.addEventListener("keydown", (event) => {
  const next = !event.altKey && event.target.matches("a.tile") && neighbourOf(event.target, event.key);
  if (!next) return;
  event.preventDefault();
  next.focus();
});

document.addEventListener("click", ({ target }) => {
  if (target.closest(".fold")) target.closest(".matrix").querySelector(".folding").click();
});

document.addEventListener("change", ({ target }) => {
  // Folding may have hidden the tab stop.
  if (target.matches(".folding")) makeTabStop(target.closest(".matrix").querySelector("td:not(.folded) a.tile"));
});
