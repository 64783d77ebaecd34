// The static page's drawer: Escape closes it, and the left and right arrows walk along the row.

const tileOf = (drawer) => document.querySelector(`a.tile[href="#${drawer.id}"]`);

function followAddress() {
  const previous = document.querySelector("a.tile[aria-current]");
  previous?.removeAttribute("aria-current");
  const drawer = document.getElementById(location.hash.slice(1));
  if (!drawer?.matches(".drawer")) return previous?.focus();
  const tile = tileOf(drawer);
  tile?.setAttribute("aria-current", "true");
  tile?.scrollIntoView({ block: "nearest", inline: "nearest" });
  drawer.focus();
  const log = drawer.querySelector(".log");
  if (log) showCause(log);
}

// `hashchange` comes later, and the next key may come before it.
function goTo(hash) {
  location.replace(hash);
  followAddress();
}

addEventListener("hashchange", followAddress);
addEventListener("load", followAddress);

document.addEventListener("keydown", (event) => {
  const drawer = document.querySelector(".drawer:target");
  if (!drawer || event.altKey) return;
  if (event.key === "Escape") return goTo("#closed");
  const tile = tileOf(drawer);
  const sideways = ["ArrowLeft", "ArrowRight"].includes(event.key);
  const next = sideways && tile && event.target === drawer && neighbourOf(tile, event.key);
  if (next) goTo(next.hash);
});
