// The static page's drawer: Escape closes it, and the left and right arrows walk along the row.

function followAddress() {
  const previous = document.querySelector("a.tile[aria-current]");
  previous?.removeAttribute("aria-current");
  const drawer = document.getElementById(location.hash.slice(1));
  if (!drawer?.matches(".drawer")) return previous?.focus();
  const tile = document.querySelector(`a.tile[href="#${drawer.id}"]`);
  tile?.setAttribute("aria-current", "true");
  tile?.scrollIntoView({ block: "nearest", inline: "nearest" });
  drawer.focus();
  const log = drawer.querySelector(".log");
  const cause = log?.querySelector("mark");
  if (log) log.scrollTop = cause ? cause.offsetTop - log.clientHeight / 3 : log.scrollHeight;
}

addEventListener("hashchange", followAddress);
addEventListener("load", followAddress);

document.addEventListener("keydown", (event) => {
  const drawer = document.querySelector(".drawer:target");
  if (!drawer || event.altKey) return;
  if (event.key === "Escape") return location.replace("#closed");
  const tile = document.querySelector("a.tile[aria-current]");
  const sideways = ["ArrowLeft", "ArrowRight"].includes(event.key);
  const next = sideways && tile && event.target === drawer && neighbourOf(tile, event.key);
  if (next) location.replace(next.hash);
});
