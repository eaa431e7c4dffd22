// Every page works without this. It adds the theme switch, copying, the / key, and live updates.
const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

addEventListener("click", ({ target }) => {
  if (target.closest("#theme")) {
    const dark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark";
    localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
  } else if (target.matches("[data-copy]")) {
    // Without https there is no clipboard, and selecting is the next best.
    getSelection().selectAllChildren(target.previousElementSibling);
    navigator.clipboard?.writeText(target.previousElementSibling.textContent).then(() => {
      getSelection().removeAllRanges();
      target.textContent = "Copied";
      setTimeout(() => (target.textContent = "Copy"), 1500);
    }, () => {});
  }
});

addEventListener("keydown", (event) => {
  const search = document.getElementById("q");
  if (event.key === "/" && search && !event.target.matches("input, textarea")) {
    event.preventDefault();
    search.focus();
  }
});

// Live updates change only what differs, and keep each node with its line, so that focus, selection, typed text,
// scrolling and open details stay as they are. A line is known by its id or its data-key.

const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;

// kindOf is the same for two nodes only if one may be changed into the other.
function kindOf(node) {
  if (!isElement(node)) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("id") ?? node.dataset.key ?? node.getAttribute("name") ?? ""}`;
}

function groupByKind(nodes) {
  const groups = new Map();
  for (const node of nodes) {
    const kind = kindOf(node);
    if (!groups.has(kind)) groups.set(kind, []);
    groups.get(kind).push(node);
  }
  return groups;
}

// pairByKey maps fresh elements to the old ones with the same keys, wherever they are: a run that ends changes lists.
function pairByKey(old, fresh) {
  const keyed = (tree) => groupByKind(tree.querySelectorAll("[id], [data-key]"));
  const olds = keyed(old);
  const pairs = new Map();
  for (const [kind, freshes] of keyed(fresh)) {
    if (freshes.length === 1 && olds.get(kind)?.length === 1) pairs.set(freshes[0], olds.get(kind)[0]);
  }
  return pairs;
}

// A Patch makes one tree like another.
class Patch {
  constructor(old, fresh) {
    this.pairs = pairByKey(old, fresh);
    this.taken = new Set(this.pairs.values());
  }

  apply(old, fresh) {
    if (old.isEqualNode(fresh)) return;
    if (!isElement(old)) {
      old.data = fresh.data;
      return;
    }
    copyAttributes(old, fresh);
    this.pairChildren(old, fresh);
    const freshes = [...fresh.childNodes];
    const children = freshes.map((node) => this.pairs.get(node) ?? document.importNode(node));
    setChildren(old, children);
    children.forEach((child, i) => this.apply(child, freshes[i]));
  }

  // pairChildren pairs the rest in order. Where some have come or gone, those that have not changed are paired first.
  pairChildren(old, fresh) {
    const oldGroups = groupByKind([...old.childNodes].filter((node) => !this.taken.has(node)));
    const freshGroups = groupByKind([...fresh.childNodes].filter((node) => !this.pairs.has(node)));
    for (const [kind, freshes] of freshGroups) {
      const olds = oldGroups.get(kind) ?? [];
      if (olds.length !== freshes.length) this.pairWhere(olds, freshes, (a, b) => a.isEqualNode(b));
      this.pairWhere(olds, freshes, () => true);
    }
  }

  // pairWhere removes from olds each node that it pairs.
  pairWhere(olds, freshes, fits) {
    for (const fresh of freshes.filter((node) => !this.pairs.has(node))) {
      const i = olds.findIndex((old) => fits(old, fresh));
      if (i >= 0) this.pairs.set(fresh, olds.splice(i, 1)[0]);
    }
  }
}

function copyAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

// setChildren moves few elements, and never the one with the focus, since a move resets scrolling and half-typed input.
function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.childNodes]) {
    if (!wanted.has(child)) child.remove();
  }
  let next = parent.firstElementChild;
  for (const element of children.filter(isElement)) {
    const stays = element === next || (element.parentNode === parent && element.contains(document.activeElement));
    if (stays) next = element.nextElementSibling;
    else parent.insertBefore(element, next);
  }
  let following = null;
  for (const node of [...children].reverse()) {
    const placed = isElement(node) || (node.parentNode === parent && node.nextSibling === following);
    if (!placed) parent.insertBefore(node, following);
    following = node;
  }
}

// keepingPlace gives the focus and the selection back to the nodes that had them, if a change has moved those.
function keepingPlace(change) {
  const focused = document.activeElement;
  const selection = getSelection();
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = selection;
  change();
  if (document.activeElement !== focused) focused.focus({ preventScroll: true });
  if (isCollapsed || focused.matches("input, textarea")) return;
  if (!anchorNode.isConnected || !focusNode.isConnected) return selection.removeAllRanges();
  const within = (node, offset) => Math.min(offset, node.length ?? node.childNodes.length);
  selection.setBaseAndExtent(anchorNode, within(anchorNode, anchorOffset), focusNode, within(focusNode, focusOffset));
}

// The banner shows once a request has gone unanswered for slowAfter. A slow answer is still used until giveUpAfter.
const slowAfter = 5_000;
const giveUpAfter = 30_000;

let request; // the AbortController of the newest refresh
let nextRefresh;

// load returns the page as it is now, or null if the server does not give it.
async function load(signal) {
  try {
    const reply = await fetch(location.href, { signal, cache: "no-store" });
    if (reply.status === 401) location.reload(); // to sign in again
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    return reply.status < 500 && page.getElementById("main") ? page : null;
  } catch {
    return null;
  }
}

// refresh updates the page, in place of any update that is under way.
async function refresh() {
  clearTimeout(nextRefresh);
  request?.abort();
  const own = new AbortController();
  request = own;
  const signInPage = !document.getElementById("q");
  if (document.hidden || signInPage) return;

  const banner = document.getElementById("stale");
  const slow = setTimeout(() => (banner.hidden = false), slowAfter);
  const late = setTimeout(() => own.abort(), giveUpAfter);
  const page = await load(own.signal);
  clearTimeout(slow);
  clearTimeout(late);
  if (request !== own) return;

  banner.hidden = page !== null;
  if (page) show(page);
  scheduleRefresh(page ? 0 : slowAfter);
}

function show(page) {
  const old = document.getElementById("main");
  const fresh = page.getElementById("main");
  document.title = page.title;
  keepingPlace(() => new Patch(old, fresh).apply(old, fresh));
}

// scheduleRefresh goes by the page's own interval. A page that has none waits for otherwise, unless that is 0.
function scheduleRefresh(otherwise = 0) {
  const delay = 1000 * document.getElementById("main").dataset.refresh || otherwise;
  if (delay) nextRefresh = setTimeout(refresh, delay);
}

// A browser that goes back fills the fields as they were left, with the day or the search that led away from the page.
function resetNavigationForms() {
  for (const form of document.forms) {
    if (form.method === "get") form.reset();
  }
}

addEventListener("pageshow", ({ persisted }) => {
  document.addEventListener("visibilitychange", refresh);
  const wentBack = persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (!wentBack) return scheduleRefresh();
  setTimeout(resetNavigationForms); // the browser may fill them after this event
  refresh();
});
