// The server renders every view from its URL. This script fetches the same URL again, to keep
// the page current without losing the focus or the scroll position, and adds the keys.

const interval = 1000;
let timer, request;

// refresh brings the page up to date with its URL, and goes on doing so if the view is live.
async function refresh(polling) {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  const began = performance.now();
  document.documentElement.classList.toggle("busy", !polling);
  try {
    // A hidden tab asks nothing of the store, and selected text must stay put to be copied.
    if (polling && (document.hidden || getSelection().type === "Range")) {
      document.body.dataset.status = "paused";
    } else {
      const response = await fetch(location.href, { signal });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (!page.querySelector("main")) throw new Error(response.statusText);
      morph(document.body, page.body, polling);
    }
  } catch {
    if (signal.aborted) return;
    document.body.dataset.status = "offline";
  }
  document.documentElement.classList.remove("busy");
  schedule(performance.now() - began);
}

// schedule asks less often for a view that is slow to make.
function schedule(took) {
  if (document.body.dataset.status !== "still") timer = setTimeout(refresh, Math.max(interval, 5 * took), true);
}

// morph makes a node like another, and keeps the children that have the same id or place.
// If mark is set, it highlights the items that are new or have changed.
function morph(node, want, mark) {
  if (node.isEqualNode(want)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = want.nodeValue;
    return;
  }
  if (mark && want.dataset.changed && want.dataset.changed !== node.dataset.changed) highlight(node);
  for (const name of node.getAttributeNames()) if (!want.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of want.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);

  const wanted = new Set([...want.children].map((child) => child.id));
  for (const child of [...node.children]) if (child.id && !wanted.has(child.id)) child.remove();
  const kept = new Map([...node.children].map((child) => [child.id, child]));
  let next = node.firstChild;
  for (const child of [...want.childNodes]) {
    const old = child.id ? kept.get(child.id) : !next?.id && next?.nodeName === child.nodeName && next;
    if (old && old === next) next = next.nextSibling;
    else node.insertBefore(old || child, next);
    if (old) morph(old, child, mark);
    else if (mark && child.id) highlight(child.matches("[data-changed]") ? child : child.querySelector("[data-changed]"));
  }
  while (next) {
    const extra = next;
    next = next.nextSibling;
    extra.remove();
  }
}

function highlight(item) {
  item?.animate([{ backgroundColor: "#f0b03033", offset: 0 }], { duration: 1500, easing: "ease-in" });
}

// amend changes the URL's parameters in place.
function amend(change) {
  const url = new URL(location.href);
  change(url.searchParams);
  history.replaceState(null, "", url);
  refresh(false);
}

function toggle(button) {
  const [from, to] = button.ariaExpanded === "true" ? ["open", "shut"] : ["shut", "open"];
  amend((query) => {
    if (query.has(from, button.value)) query.delete(from, button.value);
    else query.append(to, button.value);
  });
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[aria-expanded]");
  if (button) toggle(button);
});

document.addEventListener("input", ({ target }) => {
  if (target.type !== "search") return;
  amend((query) => {
    query.set(target.name, target.value);
    query.delete("after");
  });
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const typing = target.matches("input");
  if (event.ctrlKey || event.metaKey || event.altKey || (typing && key !== "Escape" && key !== "ArrowDown")) return;
  const items = [...document.querySelectorAll("[data-item]")];
  const item = target.closest("[data-item]");
  const at = items.indexOf(item);
  const focus = (other) => other?.querySelector("a").focus();
  const button = item?.querySelector("button[aria-expanded]");
  const shortcut = `[aria-keyshortcuts="${CSS.escape(key)}"]`;
  const control = item?.querySelector(shortcut) ?? document.querySelector(`${shortcut}:not([data-item] *)`);

  if (key === "Escape") target.blur();
  else if (key === "j" || (key === "ArrowDown" && (item || typing))) focus(items[at + 1]);
  else if (key === "k" || (key === "ArrowUp" && item)) focus(items[at - 1]);
  else if (key === "ArrowRight" && button?.ariaExpanded === "false") toggle(button);
  else if (key === "ArrowLeft" && button?.ariaExpanded === "true") toggle(button);
  else if (key === "ArrowLeft" && item) focus(item.closest("ul")?.previousElementSibling?.closest("[data-item]"));
  else if (control?.matches("input")) control.select();
  else if (control) control.click();
  else return;
  event.preventDefault();
});

schedule(0);
