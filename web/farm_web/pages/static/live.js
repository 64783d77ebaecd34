// Keeps a page's [data-live] parts up to date. Idiomorph changes them in place, so the reader stays where they were.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const parse = (text) => new DOMParser().parseFromString(text, "text/html");
const secondsOf = (page) => Number(page.querySelector("meta[name=refresh-seconds]")?.content ?? 0);
const PATIENCE_MS = 20_000;
const placeholders = new WeakMap(); // Of the parts that were fetched after the page.

// Idiomorph reuses an element with no id for any other of its tag, so a focused button could come to do something else.
function nameControls(part) {
  const counts = new Map();
  for (const control of all("form, a[href]", part)) {
    const fields = all("input[type=hidden]", control).map((field) => field.value);
    const deed = encodeURIComponent([part.id, control.getAttribute("action") ?? control.getAttribute("href"), ...fields]);
    counts.set(deed, (counts.get(deed) ?? 0) + 1);
    if (!control.hasAttribute("id")) control.setAttribute("id", `${deed}:${counts.get(deed)}`);
  }
}

const keepWhatTheReaderDid = {
  beforeAttributeUpdated: (name, element) => !(name === "open" && element.matches("details")),
  beforeNodeMorphed(old, fresh) {
    if (!(old instanceof Element)) return true;
    if (old.matches("input:not([type=hidden]), textarea, select")) return false;
    return !(fresh.matches("[data-fetch]") && placeholders.get(old) === fresh.textContent);
  },
};

function update(part, fresh) {
  const focused = document.activeElement;
  const logs = new Map(all(".log", part).map((log) => [log, log.textContent]));
  const foldings = all(".folding[data-chosen]", part).map((box) => [box, box.checked]);
  [part, fresh].forEach(nameControls);
  Idiomorph.morph(part, fresh, { callbacks: keepWhatTheReaderDid });
  all(".matrix", part).forEach(prepareMatrix);
  foldings.forEach(([box, checked]) => (box.checked = checked));
  all(".log", part).filter((log) => logs.get(log) !== log.textContent).forEach(showCause);
  if (!part.contains(focused)) return;
  focused.focus({ preventScroll: true }); // A browser without `moveBefore` blurs what is moved.
  if (focused.matches("a.tile")) makeTabStop(focused);
}

// If something grows above the pointer, the page scrolls by as much.
function holdingStill(change) {
  const pointed = all("main :is(a, button, summary, input, .panel):hover").at(-1);
  const top = pointed?.getBoundingClientRect().top;
  change();
  if (pointed?.getClientRects().length) scrollBy(0, pointed.getBoundingClientRect().top - top);
}

async function fetchLater(part) {
  const placeholder = part.textContent;
  const response = await fetch(part.dataset.fetch).catch(() => null);
  if (!response?.ok) return;
  update(part, parse(await response.text()).getElementById(part.id));
  placeholders.set(part, placeholder);
}

// Gives the page as it is now, or else the notice that says why not.
async function fetchPage() {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const text = await response.text();
    const page = response.ok && parse(text);
    if (page && page.querySelector("[data-live]")) return { page };
    if (response.status === 401) return { notice: "logged-out" };
    if (response.status === 404) return { notice: "gone" };
  } catch {
    // No answer is told like a useless one.
  }
  return { notice: "out-of-touch" };
}

async function refresh(seconds) {
  const began = performance.now();
  let next = seconds;
  if (!document.hidden) {
    const { page, notice } = await fetchPage();
    all(".stale").forEach((one) => (one.hidden = one.id !== notice));
    if (page) {
      next = secondsOf(page);
      holdingStill(() => all("[data-live]", page).forEach((fresh) => update(document.getElementById(fresh.id), fresh)));
      all("[data-fetch]").forEach(fetchLater);
    }
  }
  // A page that is slow to make is asked for less often.
  const rest = Math.min(5 * (performance.now() - began), PATIENCE_MS);
  if (next) setTimeout(refresh, Math.max(next * 1000, rest), next);
}

all(".log").forEach(showCause);
all("[data-fetch]").forEach(fetchLater);
if (secondsOf(document)) setTimeout(refresh, secondsOf(document) * 1000, secondsOf(document));
