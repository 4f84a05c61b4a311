// The browser's half of the Labeller's widget. Users' text is only ever set as text, never as HTML.

const SPARE = 40; // rows kept in hand, for someone who answers faster than the kernel can choose
const POLL = 1500; // ms between looks at the log
const STALLED = 10000; // ms for which an answer may be unsaved before the rows stop
const GLANCE = 600; // ms for which a row that came unasked must be on show to take an answer
const LONG = 60; // characters past which a cell takes the whole width
const KEYS = "1234567890abcdefghijklmnopqrstuvwxyz";
const NUMBER = /^[-+]?[\d.,]*\d(e[-+]?\d+)?$/i;

/** The rows and the answers on their way between the user and the kernel. It draws nothing. */
class Queue {
  constructor(model, changed) {
    this.model = model;
    this.changed = changed;
    this.view = Math.random().toString(36).slice(2); // one widget may be on show twice
    this.requests = new Map();
    this.sent = 0;
    this.state = null;
    this.row = null; // on show
    this.returning = []; // rows to show again before any other
    this.best = []; // chosen from all but the last answer
    this.spare = [];
    this.audit = [];
    this.saving = []; // sent, and not yet on the disk
    this.unconfirmed = []; // new classes
    this.unsaved = []; // refused, or typed with no row to take them
    this.notes = new Set();
    this.fault = "";
    this.search = "";
    this.asked = {};
    this.spareVersion = 0;
    this.unaskedAt = -Infinity;
    this.typing = false;
  }

  ask(ask, details = {}, then = () => {}) {
    const rows = [this.row, ...this.returning, ...this.best, ...this.spare, ...this.audit];
    const watching = rows.filter((row) => row && !row.opened).map((row) => row.position);
    const id = ++this.sent;
    this.requests.set(id, { ask, then });
    this.model.send({ view: this.view, id, ask, watching, search: this.search, ...details });
  }

  receive(reply) {
    const request = reply.view === this.view && this.requests.get(reply.id);
    if (!request) return;
    this.requests.delete(reply.id);
    this.state = reply.state;
    reply.notes.forEach((note) => this.notes.add(note));
    if (request.ask !== "answer" && (reply.fault || request.ask !== "look")) {
      this.fault = reply.fault ?? "";
    }
    request.then(reply);
    this.dropClosed(new Set(reply.state.closed));
    this.advance();
  }

  awaits(...asks) {
    return [...this.requests.values()].some((request) => asks.includes(request.ask));
  }

  /** The budget, with the answers that the kernel has yet to count. */
  get left() {
    const costly = [...this.saving, ...this.unconfirmed].filter(
      (a) => a.text && !a.row.answers.length,
    );
    const all = Math.max(0, this.state.toChoose + this.state.toAudit - costly.length);
    const chosen = costly.filter((answer) => !answer.row.audit).length;
    return { all, toChoose: Math.min(all, Math.max(0, this.state.toChoose - chosen)) };
  }

  get stalled() {
    return this.saving.length > 0 && performance.now() - this.saving[0].at > STALLED;
  }

  /** Follow the log: rows that someone else has answered, or exported, are no longer to come. */
  dropClosed(closed) {
    this.remove((row) => closed.has(row.position) && !row.opened);
    const { row, left } = this;
    if (!row || row.opened || this.typing) return;
    if (closed.has(row.position) || !left.all || row.audit !== !left.toChoose) {
      this.row = null;
      this.unaskedAt = performance.now();
      this.asked = {};
    }
  }

  remove(unwanted) {
    for (const list of ["returning", "best", "spare", "audit"]) {
      this[list] = this[list].filter((row) => !unwanted(row));
    }
  }

  show(row) {
    this.row = row;
    this.remove((other) => other.position === row.position);
    this.shownSinceAsking?.add(row.position);
  }

  advance() {
    if (!this.row && !this.stalled && !this.awaits("undo", "open")) {
      const { all, toChoose } = this.left;
      const back = this.returning.find((row) => row.opened || (all && row.audit === !toChoose));
      const fresh = toChoose ? (this.best[0] ?? this.spare[0]) : all && this.audit[0];
      if (back ?? fresh) this.show(back ?? fresh);
    }
    this.restock();
    this.changed();
  }

  /** Have the kernel choose while the user reads. One request at a time, and none twice. */
  restock() {
    if (this.awaits("rows", "undo", "open") || !this.left.all) return;
    const { version } = this.state;
    const low = this.spare.length < Math.min(SPARE, this.left.toChoose - 1) * 0.75;
    const stale = version - this.spareVersion > SPARE;
    const moment = `${version + this.saving.length} ${this.row?.position}`;
    const n = (low || stale || !this.row) && this.asked[SPARE] !== moment ? SPARE : 1;
    if (this.asked[n] === moment) return;
    this.asked[n] = moment;
    const held = [...this.saving, ...this.unconfirmed].map((answer) => answer.row);
    const holding = [this.row, ...this.returning, ...held].filter(Boolean).map((r) => r.position);
    const shown = (this.shownSinceAsking = new Set(holding));
    this.ask("rows", { n, holding }, (reply) => {
      if (reply.fault) return;
      const unseen = (rows) => rows.filter((row) => !shown.has(row.position));
      this.audit = unseen(reply.audit);
      this.best = unseen(reply.chosen).slice(0, 1);
      if (n === SPARE)
        [this.spare, this.spareVersion] = [unseen(reply.chosen), reply.state.version];
    });
  }

  get classes() {
    const coming = this.saving.filter((answer) => answer.isClass).map((answer) => answer.text);
    return [...new Set([...this.state.classes, ...coming])];
  }

  /** Answer the row on show. `text` is null for a skip. */
  answer(text) {
    const { row } = this;
    if (!row || performance.now() - this.unaskedAt < GLANCE) {
      const why = row ? "The row changed as you typed." : "No row was on show.";
      if (text) this.unsaved.push({ text, why });
      return this.changed();
    }
    const { classes } = this;
    const alike = classes.filter((name) => name.toLowerCase() === text?.toLowerCase());
    const known = classes.includes(text) ? text : alike.length === 1 ? alike[0] : null;
    const { numeric, declared } = this.state;
    const measured = !declared && NUMBER.test(text) && (numeric || classes.some(startsWithDigit));
    const first = !classes.length && !this.state.earlier.length && !this.saving.length;
    this.row = null;
    this.unsaved = this.unsaved.filter((other) => other.row?.position !== row.position);
    if (known || measured || text === null || text === "?") {
      this.save({ row, text: text === "?" && !known ? null : (known ?? text) });
    } else if (first) {
      this.save({ row, text, isClass: true });
    } else {
      // The next row shows meanwhile, so that whatever is typed next is not joined to this.
      this.hold({ row, text });
      this.propose(row, text);
    }
    this.advance();
  }

  hold({ row, text }) {
    this.unconfirmed.push({ row, text, nearest: completions(text, this.classes)[0] });
  }

  /** The log keeps a new class while it waits, so that it outlives the tab. */
  propose({ position, audit }, text) {
    this.ask("propose", { position, text, audit });
  }

  save(answer) {
    const { row, text } = answer;
    this.saving.push(Object.assign(answer, { at: performance.now() }));
    const details = { position: row.position, text, audit: row.audit };
    this.ask("answer", { ...details, correcting: row.answers.length > 0 }, (reply) => {
      this.saving = this.saving.filter((other) => other !== answer);
      if (reply.fault) {
        this.unsaved.push({ row, text, why: reply.fault });
        this.returning.push(row);
      }
    });
  }

  /** Save the waiting answers that were typed as `typed`, as the class `text`. */
  confirm(typed, text) {
    const same = this.unconfirmed.filter((answer) => answer.text === typed);
    this.unconfirmed = this.unconfirmed.filter((answer) => answer.text !== typed);
    same.forEach(({ row }) => this.save({ row, text, isClass: true }));
    this.advance();
  }

  withdraw(answer) {
    this.unconfirmed = this.unconfirmed.filter((other) => other !== answer);
    this.propose(answer.row, "");
    this.putAside();
    this.show(answer.row);
    this.advance();
  }

  undo() {
    if (this.unconfirmed.length) this.withdraw(this.unconfirmed.at(-1));
    else this.fetch("undo", {});
  }

  /** Show the row that the kernel names, and after it the one that was on show. */
  fetch(ask, details) {
    this.putAside();
    this.ask(ask, details, ({ row }) => {
      if (!row) return;
      this.putAside();
      const opened = ask === "open" || row.answers.length > 0;
      this.show({ ...row, opened, audit: !opened && !this.left.toChoose });
    });
    this.changed();
  }

  putAside() {
    if (this.row && !this.row.opened) this.returning.unshift(this.row);
    this.row = null;
  }
}

const startsWithDigit = (text) => /^[-+.]?\d/.test(text);

/** The classes that start with the text, then those that hold it, then those a slip away. */
function completions(text, classes) {
  const typed = text.toLowerCase();
  const rank = (name) => {
    const own = name.toLowerCase();
    if (own.includes(typed)) return own.startsWith(typed) ? 0 : 1;
    const slips = editDistance(typed, own);
    return slips <= Math.min(2, own.length / 3) ? 1 + slips : Infinity;
  };
  return classes.filter((name) => rank(name) < Infinity).sort((a, b) => rank(a) - rank(b));
}

function editDistance(a, b) {
  let above = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const line = [i];
    for (let j = 1; j <= b.length; j++) {
      line[j] = Math.min(above[j] + 1, line[j - 1] + 1, above[j - 1] + (a[i - 1] !== b[j - 1]));
    }
    above = line;
  }
  return above[b.length];
}

/** A key for each class. A bare digit serves only where no label could start with it. */
function assignKeys(classes, { declared }) {
  const ownDigits = declared && classes.every((name) => /^\d$/.test(name));
  const bare = classes.length > 1 && !classes.some(startsWithDigit);
  return classes.map((name, place) => {
    const key = ownDigits ? name : KEYS[place];
    return { name, key, alt: !ownDigits && !(bare && place < 10) };
  });
}

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

/** What the user sees. The text box is never redrawn, so it keeps its focus and its letters. */
class Screen {
  constructor(model, host) {
    this.queue = new Queue(model, () => this.draw());
    this.order = []; // classes keep their places, and so their keys
    this.hidden = new Set();
    this.drawn = {};
    const part = (name, attributes) =>
      (this[name] = element("div", { class: `fbal-${name}`, ...attributes }));
    this.box = element("input", {
      type: "text",
      "aria-label": "Label",
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
      oninput: () => this.draw(),
    });
    const search = element("input", {
      type: "search",
      placeholder: "Find a row or a label",
      "aria-label": "Find an earlier answer",
      oninput: () => {
        this.queue.search = search.value;
        this.queue.ask("look");
      },
    });
    const fold = (title, ...content) =>
      element("details", {}, element("summary", {}, title), ...content);
    const controls = element(
      "div",
      { class: "fbal-controls" },
      this.box,
      this.button(["Save", element("kbd", {}, "Enter")], () => this.submit()),
      this.button(["Skip", element("kbd", {}, "?")], () => this.queue.answer(null)),
      this.button(["Undo", element("kbd", {}, "Ctrl Z")], () => this.queue.undo()),
    );
    this.root = element(
      "div",
      // JupyterLab would take a digit for one of its own commands.
      { class: "fbal-labeller", tabindex: "-1", "data-lm-suppress-shortcuts": "true" },
      part("status", { role: "status" }),
      part("title"),
      part("cells", { tabindex: "0", role: "group", "aria-label": "The row's cells" }),
      controls,
      part("hint"),
      part("classes"),
      part("alerts", { role: "alert" }),
      fold("Earlier answers", search, part("earlier")),
      fold("Columns", part("columns")),
      part("notes"),
    );
    this.root.addEventListener("keydown", (event) => this.press(event));
    this.status.append("Waiting for the kernel…");
    host.append(this.root);
  }

  button(content, action, attributes = {}) {
    const onclick = (event) => {
      this.box.focus({ preventScroll: true });
      // The second half of a double click would answer a row that was not looked at.
      if (this.queue.state && event.detail < 2) action();
    };
    return element("button", { type: "button", onclick, ...attributes }, ...[content].flat());
  }

  submit() {
    const text = this.box.value.normalize("NFC").trim().replace(/\s+/g, " ");
    const [waiting] = this.queue.unconfirmed;
    if (text) this.give(text);
    else if (waiting) this.queue.confirm(waiting.text, waiting.text);
  }

  give(text) {
    this.box.value = "";
    this.queue.answer(text);
  }

  press(event) {
    event.stopPropagation();
    const { target } = event;
    if (!this.queue.state || event.isComposing || target.type === "search") return;
    if (target !== this.box) {
      if (!/^\S$/.test(event.key) || event.ctrlKey || event.metaKey) {
        return;
      }
      this.box.focus({ preventScroll: true });
    }
    const action = this.actionOf(event);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat) action(); // a key that is held down answers once
  }

  actionOf({ key, code, altKey, ctrlKey, metaKey, shiftKey }) {
    const { queue, box } = this;
    const empty = box.value === "";
    if (ctrlKey || metaKey) return empty && key === "z" && (() => queue.undo());
    if (key === "Enter") return () => this.submit();
    if (key === "Tab" && !shiftKey) {
      const [waiting] = queue.unconfirmed;
      if (empty) return waiting?.nearest && (() => queue.confirm(waiting.text, waiting.nearest));
      const [name] = this.matches;
      return name && name !== box.value && (() => ((box.value = name), this.draw()));
    }
    if (!empty) return null;
    if (key === "?") return () => queue.answer("?");
    // With Alt, a Mac gives another character.
    const pressed = altKey ? code.replace(/^(Digit|Key)/, "").toLowerCase() : key;
    const hit = this.keys.find((own) => own.key === pressed && (altKey || !own.alt));
    return hit && (() => this.give(hit.name));
  }

  /** Redraw a part only if what it shows has changed, so that no button goes from under a click. */
  fill(name, shown, children) {
    const signature = JSON.stringify(shown);
    if (this.drawn[name] === signature) return false;
    const focused = this[name].contains(this.root.getRootNode().activeElement);
    this.drawn[name] = signature;
    this[name].replaceChildren(...children());
    if (focused) this.box.focus({ preventScroll: true });
    return true;
  }

  draw() {
    const { queue } = this;
    if (!queue.state) return;
    queue.typing = this.box.value !== "";
    this.drawStatus();
    this.drawCells();
    this.drawClasses();
    this.drawAlerts();
    const { earlier } = queue.state;
    this.fill("earlier", earlier, () => earlier.map((answer) => this.listing(answer)));
    const notes = [...queue.notes].slice(-5);
    this.fill("notes", notes, () => notes.map((note) => element("p", {}, note)));
  }

  drawStatus() {
    const { state, row, left, saving, unconfirmed, stalled } = this.queue;
    const budget = `${left.all} of ${state.budget} labels left.`;
    const out = state.out ? ` ${state.out} more are out in batches.` : "";
    let saved = unconfirmed.length ? `${unconfirmed.length} to confirm` : "All saved";
    if (saving.length) saved = `${saving.length} not yet saved`;
    this.fill("status", [budget, out, saved], () => [
      element("span", {}, element("b", {}, budget), out),
      element("span", { class: "fbal-saved" }, saved),
    ]);
    let question = `What is its ${state.label}?${row?.audit ? " (A random audit row.)" : ""}`;
    if (row?.answers.length) question = `It has ${row.answers.join(" or ")}. What is right?`;
    if (!row && (stalled || this.queue.awaits("rows", "undo", "open"))) {
      question = "Waiting for the kernel…";
    } else if (!row) {
      question = !left.all ? "The budget is spent." : this.queue.fault ? "" : "No row is left.";
    }
    const leave = () => (this.queue.putAside(), this.queue.advance());
    this.fill("title", [row?.name, question], () => [
      element("span", { title: question }, row && element("b", {}, `${row.name}. `), question),
      ...(row?.opened ? [this.button("Leave it", leave)] : []),
    ]);
    this.root.dataset.position = row?.position ?? "";
  }

  drawCells() {
    const { row } = this.queue;
    const shown = (row?.cells ?? []).filter(([name]) => !this.hidden.has(name));
    const cell = ([name, text]) =>
      element(
        "div",
        text.length > LONG || text.includes("\n") ? { class: "fbal-long" } : {},
        element("dt", {}, name),
        element("dd", { dir: "auto" }, text),
      );
    const redrawn = this.fill("cells", [row?.position, [...this.hidden]], () => [
      element("dl", {}, ...shown.map(cell)),
    ]);
    if (redrawn) this.cells.scrollTo(0, 0);
    if (!row) return;
    if (!this.cells.style.height && this.cells.offsetHeight) {
      // Set once, so that the buttons stay put; with room to spare if any row to come has long text.
      const coming = [row, ...this.queue.spare].flatMap((own) => own.cells);
      const long = coming.some(([, text]) => text.length > 3 * LONG);
      const height = long ? Infinity : this.cells.firstChild.offsetHeight + 30;
      this.cells.style.height = `${Math.min(height, Math.max(200, window.screen.height * 0.42))}px`;
    }
    const names = row.cells.map(([name]) => name);
    this.fill("columns", names, () => names.map((name) => this.columnSwitch(name)));
  }

  columnSwitch(name) {
    const onchange = ({ target }) => {
      this.hidden[target.checked ? "delete" : "add"](name);
      this.draw();
    };
    return element(
      "label",
      {},
      element("input", { type: "checkbox", checked: "", onchange }),
      name,
    );
  }

  drawClasses() {
    const { classes, state } = this.queue;
    // A class that has lost its last answer keeps its place, unless it is at the end.
    this.order = [...new Set([...this.order, ...classes])];
    while (this.order.length && !classes.includes(this.order.at(-1))) this.order.pop();
    this.keys = assignKeys(this.order, state).filter(({ name }) => classes.includes(name));
    this.fill("classes", this.keys, () =>
      this.keys.map(({ name, key, alt }) =>
        this.button(
          [name, key && element("kbd", {}, alt ? `Alt ${key}` : key)],
          () => this.give(name),
          {
            "aria-label": name,
          },
        ),
      ),
    );
    const typed = this.box.value.trim();
    this.matches = typed && !classes.includes(typed) ? completions(typed, classes) : [];
    this.hint.textContent = this.matches.length ? `Tab completes: ${this.matches.join(", ")}` : "";
    this.box.placeholder = classes.length
      ? "Type a class, or press its key"
      : "A class, or a number";
  }

  drawAlerts() {
    const { queue } = this;
    const { conflicts, unmatched } = queue.state;
    const stuck = queue.stalled
      ? queue.saving.map((a) => `${a.row.name}: ${a.text ?? "skip"}`)
      : [];
    const brief = (answers) => answers.map(({ row, text, why }) => [row?.position, text, why]);
    const shown = [
      brief(queue.unconfirmed),
      brief(queue.unsaved),
      stuck,
      queue.fault,
      conflicts,
      unmatched,
    ];
    const alert = (...content) => element("p", {}, ...content);
    this.fill("alerts", shown, () =>
      [
        ...queue.unconfirmed.map((answer, place) =>
          alert(...this.confirmation(answer, place === 0)),
        ),
        ...queue.unsaved.map((answer) => alert(...this.refusal(answer))),
        stuck.length &&
          alert(`The kernel is busy, or has stopped. Not yet saved: ${stuck.join("; ")}.`),
        queue.fault && alert(queue.fault),
        conflicts.length &&
          alert(
            "These answers disagree. Choose one to settle it: ",
            ...conflicts.map((c) => this.listing(c)),
          ),
        unmatched &&
          alert(`${unmatched} saved answers meet no row. The Labeller's unmatched lists them.`),
      ].filter(Boolean),
    );
  }

  confirmation(answer, first) {
    const { queue } = this;
    const { row, text, nearest } = answer;
    const key = (name) => first && element("kbd", {}, name);
    return [
      `${row.name}: “${text}” is a new class. `,
      this.button([`Add “${text}”`, key("Enter")], () => queue.confirm(text, text)),
      nearest && this.button([`Use “${nearest}”`, key("Tab")], () => queue.confirm(text, nearest)),
      this.button("Go back", () => queue.withdraw(answer)),
    ];
  }

  refusal(answer) {
    const { queue } = this;
    const { row, text, why } = answer;
    const dismiss = () => (queue.unsaved = queue.unsaved.filter((other) => other !== answer));
    return [
      `${row ? `${row.name}: ` : ""}“${text ?? "skip"}” was not saved. ${why} `,
      !row && this.button("Use for the row on show", () => (dismiss(), queue.answer(text))),
      this.button("Dismiss", () => (dismiss(), this.draw())),
    ];
  }

  listing({ position, name, text }) {
    const content = [element("span", {}, `${name}: `), element("b", {}, text)];
    return this.button(content, () => this.queue.fetch("open", { position }));
  }
}

function render({ model, el }) {
  const screen = new Screen(model, el);
  const { queue } = screen;
  const receive = (reply) => queue.receive(reply);
  model.on("msg:custom", receive);
  queue.ask("start", {}, ({ proposals = [] }) => proposals.forEach((own) => queue.hold(own)));
  const warnOfUnsaved = (event) => {
    if (queue.saving.length || queue.unsaved.length || queue.awaits("propose")) {
      event.preventDefault();
    }
  };
  window.addEventListener("beforeunload", warnOfUnsaved);
  let inSight = true;
  const sight = new IntersectionObserver((all) => (inSight = all.at(-1).isIntersecting));
  sight.observe(screen.root);
  const timer = setInterval(() => {
    if (inSight && !document.hidden && !queue.requests.size) queue.ask("look");
    screen.draw();
  }, POLL);
  return () => {
    clearInterval(timer);
    sight.disconnect();
    window.removeEventListener("beforeunload", warnOfUnsaved);
    model.off("msg:custom", receive);
  };
}

export default { render };
