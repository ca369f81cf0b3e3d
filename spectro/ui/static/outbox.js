// Events that are not safe yet. Each has a storage key of its own, so tabs cannot overwrite each other.
// One that the server has stored stays here until it is also where a lost disk cannot take it.
class Outbox {
  constructor(projectId, reviewer) {
    this.prefix = `spectro:${projectId}:${encodeURIComponent(reviewer)}:`;
    this.entries = Object.keys(localStorage)
      .filter((key) => key.startsWith(this.prefix))
      .map((key) => JSON.parse(localStorage.getItem(key)))
      .sort((a, b) => a.event.at - b.event.at);
  }

  // Those that the running server does not have.
  get events() {
    return this.entries.filter((entry) => !entry.revision).map((entry) => entry.event);
  }

  get classes() {
    return Object.assign({}, ...this.entries.filter((entry) => !entry.revision).map((entry) => entry.classes));
  }

  add(fields, classes = {}) {
    const at = Math.max(Date.now() / 1000, (this.entries.at(-1)?.event.at ?? 0) + 0.001);
    const event = { id: randomId(), ...fields, at };
    this.entries.push({ event, classes });
    localStorage.setItem(this.prefix + event.id, JSON.stringify({ event, classes }));
    return event;
  }

  settle({ saved, run, revision, safe }) {
    const stored = new Set(saved);
    this.entries = this.entries.filter((entry) => {
      if (stored.has(entry.event.id)) entry.revision = revision;
      else if (run !== this.run) entry.revision = 0; // Another server answers, which may never have heard of it.
      const isSafe = entry.revision && entry.revision <= safe;
      if (isSafe) localStorage.removeItem(this.prefix + entry.event.id);
      return !isSafe;
    });
    this.run = run;
  }
}
