// Which clip is on screen, which come next, and keeping the server in step. It never waits for the server to show a clip.
class Loop {
  static POLL_MS = 700;
  static AFTER_ANSWER_MS = 120;
  static RESERVE = 6;
  static TIMEOUT_MS = 15000;

  constructor({ call, outbox, stage, render }) {
    Object.assign(this, { call, outbox, stage, render });
    this.page = sessionStorage.spectroPage ??= randomId();
    this.state = null;
    this.current = null;
    this.interrupted = null; // The clip to return to after a look at the history.
    this.revisiting = false;
    this.queue = [];
    this.history = [];
    this.media = new Map();
    this.focus = {};
    this.view = {};
    this.picked = [];
    this.online = true;
  }

  // The server's history, with what it has not acknowledged yet.
  get answers() {
    const undone = this.outbox.events.map((event) => event.target);
    return this.history.filter((entry) => !undone.includes(entry.id));
  }

  // A class is the answer, or with several labels on a clip one part of it.
  choose(classId) {
    if (!this.several) return this.answer("label", [classId]);
    this.picked = this.picked.includes(classId) ? this.picked.filter((id) => id !== classId) : [...this.picked, classId];
    this.render();
  }

  answer(answer, classes = []) {
    const card = this.current;
    if (!card || !this.stage.card || (this.revisiting && answer === "skip")) return this.revisiting && this.resume();
    const event = this.outbox.add({
      clip: card.id,
      answer,
      classes,
      suggested: card.blind ? [] : card.suggested,
      confidence: card.blind ? null : card.confidence,
      reason: this.revisiting && card.reason !== "decision" ? "correction" : card.reason,
      took_s: Math.round(performance.now() - this.shownAt) / 1000,
    }, Object.fromEntries(this.state.classes.filter(({ id }) => classes.includes(id)).map(({ id, name }) => [id, name])));
    this.picked = [];
    this.history.push({ id: event.id, answer, classes: event.classes, card });
    this.resume();
    this.sync();
  }

  undo() {
    const last = this.answers.at(-1);
    if (!last) return;
    this.outbox.add({ target: last.id });
    const stillAnswered = this.answers.some((entry) => entry.card.id === last.card.id && entry.answer !== "skip");
    if (stillAnswered) this.revisit(last.card);
    else {
      const displaced = this.revisiting ? this.interrupted : this.current;
      if (displaced) this.queue.unshift(displaced);
      Object.assign(this, { revisiting: false, interrupted: null });
      this.show(last.card);
    }
    this.sync();
  }

  revisit(card) {
    if (!this.revisiting) this.interrupted = this.current;
    this.revisiting = true;
    this.show(card);
  }

  resume() {
    const { interrupted } = this;
    Object.assign(this, { revisiting: false, interrupted: null, current: null });
    this.show(interrupted ?? this.takeNext());
  }

  takeNext() {
    const waiting = this.outbox.events.map((event) => event.clip);
    const undone = this.outbox.events.some((event) => event.target);
    this.queue = this.queue.filter((card) => !waiting.includes(card.id) || (undone && !this.answers.some((entry) => entry.card.id === card.id)));
    // Draws keep their order. Otherwise a clip that is ready beats a slightly better one that is not.
    const ready = this.queue[0]?.reason === "audit" ? 0 : this.queue.findIndex((card) => this.media.get(card.id)?.ready);
    return this.queue.splice(Math.max(ready, 0), 1)[0] ?? null;
  }

  show(card) {
    if (card !== this.current) this.picked = [];
    this.current = card;
    const entry = card && this.fetch(card.id);
    this.shownAt = performance.now();
    if (entry?.ready || entry?.error) this.stage.show(card, entry.ready);
    else this.stage.show(null, null);
    this.render();
  }

  fetch(id) {
    if (!this.media.has(id)) {
      const entry = {};
      this.media.set(id, entry);
      this.call("media", { clip: id, view: this.view }).then(async (reply) => {
        if (this.media.get(id) !== entry) return;
        if (!reply) return this.media.delete(id);
        if (reply.error) entry.error = reply.error;
        else entry.ready = await this.stage.decode(reply).catch((error) => void (entry.error = String(error)));
        if (this.current?.id === id) this.show(this.current);
      });
    }
    return this.media.get(id);
  }

  setFocus(focus) {
    Object.assign(this, { focus, queue: [], revisiting: false, interrupted: null, current: null });
    this.sync();
    this.show(null);
  }

  setView(view) {
    this.view = view;
    this.media.clear();
    this.show(this.current);
    this.sync();
  }

  async sync() {
    if (this.syncing) return void (this.again = true);
    clearTimeout(this.timer);
    Object.assign(this, { syncing: true, again: false });
    const { focus } = this;
    const events = [...this.outbox.events];
    const showing = [this.current, this.interrupted].filter(Boolean).map((card) => card.id);
    const request = { page: this.page, events, classes: this.outbox.classes, showing, holding: this.queue.map((card) => card.id), focus };
    const timeout = new Promise((resolve) => setTimeout(resolve, Loop.TIMEOUT_MS));
    const reply = await Promise.race([this.call("exchange", request), timeout]);
    this.syncing = false;
    this.online = Boolean(reply?.saved);
    this.problem = reply ? (reply.error ?? reply.problem) : `${this.signedOut ? "Your sign-in has ended: reload the page." : "spectro does not answer."} Your answers are kept in this browser, and are sent later.`;
    if (!reply) fetch("gradio_api/app_id").then(({ status }) => (this.signedOut = status === 401), () => {});
    if (this.online) this.take(reply, focus === this.focus);
    this.render();
    const wait = !this.online ? Loop.POLL_MS : this.again || this.outbox.events.length ? 0 : events.length ? Loop.AFTER_ANSWER_MS : Loop.POLL_MS;
    this.timer = setTimeout(() => this.sync(), wait);
  }

  take(reply, sameFocus) {
    this.outbox.settle(reply);
    const unsent = this.outbox.events.map((event) => event.id);
    const settled = !unsent.length;
    this.history = [...reply.history, ...this.history.filter((entry) => unsent.includes(entry.id))];
    const changed = this.state && reply.standing.epoch !== this.state.standing.epoch;
    this.state = reply;
    if (!sameFocus) return;
    // Clips that are loaded stay on as a reserve, unless an audit has begun or ended since they were chosen.
    const answered = this.answers.filter((entry) => entry.answer !== "skip").map((entry) => entry.card.id);
    const reserve = changed || !reply.queue.length ? [] : this.queue.filter((card) => this.media.get(card.id)?.ready && !answered.includes(card.id));
    const seen = new Set([this.current?.id, this.interrupted?.id]);
    this.queue = [...reply.queue, ...reserve].filter((card) => !seen.has(card.id) && seen.add(card.id)).slice(0, 12);
    const finished = reply.standing.phase === "done" && !reply.queue.length && settled;
    if (finished) this.interrupted = null;
    if (finished && this.current && !["test", "second", "decision"].includes(this.current.reason) && !this.revisiting) this.show(null);
    else if (!this.current && this.queue.length) this.show(this.takeNext());
    // Each ranking has other favourites. Only the very best are worth loading while the reserve is full.
    const loaded = () => this.queue.filter((card) => this.media.has(card.id)).length;
    if (this.current) this.fetch(this.current.id);
    this.queue.slice(0, Loop.RESERVE).forEach((card, place) => (!place || card.reason === "audit" || loaded() < Loop.RESERVE) && this.fetch(card.id));
    const wanted = new Set([this.current, this.interrupted, ...this.queue, ...this.history.slice(-5).map((entry) => entry.card)].map((card) => card?.id));
    for (const id of this.media.keys()) if (this.media.size > 30 && !wanted.has(id)) this.media.delete(id);
  }
}
