// Keeps pages up to date, and spares the reader some clicks. Every page also works without it.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const parse = (text) => new DOMParser().parseFromString(text, "text/html");
const secondsOf = (page) => Number(page.querySelector("meta[name=refresh-seconds]")?.content ?? 0);
const served = new Map(all("[data-live]").map((part) => [part.id, pristine(part)]));

function pristine(part) {
  return part.innerHTML.replace(/ tabindex="-?\d"/g, "");
}

function showCause(root) {
  for (const log of all(".log", root)) {
    const cause = log.querySelector("mark");
    log.scrollTop = cause ? cause.offsetTop - log.clientHeight / 3 : log.scrollHeight;
  }
}

// Swaps a part for its newer self, and leaves the reader where they were.
function swap(old, fresh) {
  const nameOf = (element) => element.getAttribute("href") ?? element.form?.action ?? element.textContent;
  const active = old.contains(document.activeElement) ? document.activeElement : null;
  const scrolled = all(".scroller", old).map((one) => [one.scrollLeft, one.scrollTop]);
  const folded = old.querySelector(".folding[data-chosen]");
  const opened = all("details[id][open]", old).map((one) => one.id);
  old.replaceWith(fresh);
  all(".matrix", fresh).forEach(prepareMatrix);
  if (folded) fresh.querySelector(".folding")?.replaceWith(folded);
  opened.forEach((id) => document.getElementById(id)?.setAttribute("open", ""));
  all(".scroller", fresh).forEach((one, place) => one.scrollTo(...(scrolled[place] ?? [0, 0])));
  showCause(fresh);
  if (!active) return;
  const same = (one) => one.className === active.className || one.matches(".tile") && active.matches(".tile");
  all(active.tagName, fresh).find((one) => same(one) && nameOf(one) === nameOf(active))?.focus({ preventScroll: true });
}

function isInUse(part) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && part.contains(selection.anchorNode);
  return selected || part.matches(":active, :has(input:not([type=checkbox]):focus)");
}

async function refresh(seconds) {
  const began = performance.now();
  let next = seconds;
  if (!document.hidden) {
    const response = await fetch(location.href).catch(() => null);
    const page = response?.ok && !response.redirected && parse(await response.text().catch(() => ""));
    const parts = page ? all("[data-live]", page) : [];
    document.querySelector(".stale").hidden = parts.length > 0;
    if (parts.length) next = secondsOf(page);
    for (const fresh of parts) {
      const old = document.getElementById(fresh.id);
      if (served.get(fresh.id) === pristine(fresh)) continue;
      if (isInUse(old)) {
        next ||= seconds;
        continue;
      }
      served.set(fresh.id, pristine(fresh));
      swap(old, fresh);
    }
  }
  // A page that is slow to make is asked for less often.
  if (next) setTimeout(refresh, Math.max(next * 1000, 5 * (performance.now() - began)), next);
}

async function fetchLater(part) {
  const response = await fetch(part.dataset.fetch);
  if (response.ok) swap(part, parse(await response.text()).getElementById(part.id));
}

// A page cannot hand chosen files back to the form, so a mistake is shown without leaving it.
async function submitInPlace(form) {
  const button = form.querySelector("button");
  const place = document.getElementById("mistake");
  button.disabled = true;
  try {
    const response = await fetch(form.action, { method: "POST", body: new FormData(form), headers: { Accept: "text/html" } });
    if (response.redirected) return location.assign(response.url);
    place.replaceChildren(...parse(await response.text()).querySelector("[role=alert]").childNodes);
  } catch {
    place.textContent = "It could not be sent. If a file has changed since you chose it, choose it again.";
  } finally {
    button.disabled = false;
  }
  place.scrollIntoView({ block: "nearest" });
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) event.preventDefault();
  if (form.matches("[data-keep-files]")) {
    event.preventDefault();
    submitInPlace(form);
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches(".folding")) target.dataset.chosen = "";
  if (target.form?.matches("[data-instant]")) target.form.requestSubmit();
});

document.addEventListener("click", ({ target }) => {
  const folding = target.closest(".fold")?.closest(".matrix").querySelector(".folding");
  if (folding) folding.dataset.chosen = "";
  all(".menu[open]").forEach((menu) => (menu.open = menu.contains(target)));
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") all(".menu[open]").forEach((menu) => (menu.open = false));
  if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  document.querySelector(".bar input")?.focus();
});

showCause(document);
all(".jobs .scroller").forEach((grid) => (grid.scrollLeft = grid.scrollWidth)); // To the newest versions.
all("[data-fetch]").forEach(fetchLater);
if (secondsOf(document)) setTimeout(refresh, secondsOf(document) * 1000, secondsOf(document));
