// Spares the reader some clicks. Every page also works without it.

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) event.preventDefault();
});

document.addEventListener("change", ({ target }) => {
  if (target.matches(".folding")) target.dataset.chosen = "";
  if (target.form?.matches("[data-instant]")) target.form.requestSubmit();
});

document.addEventListener("click", ({ target }) => {
  all(".menu[open]").forEach((menu) => (menu.open = menu.contains(target)));
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") all(".menu[open]").forEach((menu) => (menu.open = false));
  if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  document.querySelector(".bar input")?.focus();
});

all(".jobs .scroller").forEach((grid) => (grid.scrollLeft = grid.scrollWidth)); // To the newest versions.
